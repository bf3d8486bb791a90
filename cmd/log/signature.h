/* What a job log's header says of the run, and a resume must repeat. */
#ifndef CMD_SIGNATURE_H
#define CMD_SIGNATURE_H

#include "options/options.h"

/* The command, with the options that decide what it does with an item or what an item is. */
void signature_make(struct text *signature, const struct options *options);

#endif
