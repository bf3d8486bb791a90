/* Puts the options into the library's terms.  Exits with a message on failure. */
#ifndef CMD_SETTINGS_H
#define CMD_SETTINGS_H

#include <weft.h>

#include "options/options.h"

/* For a batch, whose jobs' output goes to the watcher. */
weft_scope *settings_open_scope(
    const struct options *options, int buffer, weft_watcher *watcher, void *context);
/* The same in two steps, for a caller that routes the output itself.  The second frees the run. */
weft_run *settings_new_run(const struct options *options);
weft_scope *settings_open(weft_run *run);

#endif
