/* Going on with a job log that is a directory of shares, however the runs before divided it. */
#ifndef CMD_TAKEOVER_H
#define CMD_TAKEOVER_H

#include "log/shares.h"

/*
 * Makes the directory, or checks that this run may add to it.  Then repairs the output of the
 * earlier shares that fall to this weft, and prints what they kept.  It exits on any trouble.
 * Returns what all the shares say, for the caller to free; or NULL if there is nothing to resume.
 */
struct history *takeover(const struct options *options, struct template *template);
/* Opens the log of this weft, whether that is a plain file or a share's.  Exits if it cannot. */
void takeover_open_log(
    struct joblog *log, const struct options *options, struct template *template);

#endif
