/* What a job log's header says of the run, and a resume must repeat. */
#ifndef CMD_SIGNATURE_H
#define CMD_SIGNATURE_H

#include "log/history.h"
#include "options/options.h"

/* Adds the command, with all else that decides what an item is or what a job makes of it. */
void signature_make(
    struct text *signature, const struct options *options, const struct template *template);
/* Exits with a message unless the old log is of the same command and settings. */
void signature_check(const char *log, const struct options *options,
    const struct template *template, const struct history *old);
/* Writes or removes LOG.signature, which also covers the values of --env.  log may be NULL. */
void signature_save_private(
    const struct options *options, const struct template *template, const char *log);
bool signature_has_shard(const char *signature);
bool signature_has_blocks(const char *signature);

#endif
