/* What a job log's header says of the run, and a resume must repeat. */
#ifndef CMD_SIGNATURE_H
#define CMD_SIGNATURE_H

#include "options/options.h"
#include "template/template.h"

/* Only the owner's signature depends on the values of variables, which may be secrets. */
enum audience { FOR_ANYONE, FOR_OWNER };

/*
 * The command, with all else that decides what an item is or what a job makes of it, as a log of
 * the given version has it.
 */
void signature_make(struct text *signature, const struct options *options,
    const struct template *template, int version, enum audience audience);
bool signature_has_shard(const char *signature);
bool signature_has_blocks(const char *signature);

#endif
