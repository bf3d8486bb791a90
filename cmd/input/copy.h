/* Temporary copies of input that has to be read twice, or on another machine. */
#ifndef CMD_COPY_H
#define CMD_COPY_H

#include "input/list.h"

/*
 * Copies at most so many bytes from fd, and has the list read from that copy from now on.  Returns
 * the size, or exits with a message.
 */
uint64_t list_copy(struct list_origin *origin, int fd, uint64_t most);

#endif
