/* Puts the options into the library's terms.  Exits with a message on failure. */
#ifndef CMD_SETTINGS_H
#define CMD_SETTINGS_H

#include <weft.h>

#include "options/options.h"

weft_scope *settings_open_scope(
    const struct options *options, int buffer, weft_watcher *watcher, void *context);

#endif
