/* Descriptors: closing, moving, listing and writing to them.  -1 stands for none. */
#ifndef BASE_FD_H
#define BASE_FD_H

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "weft.h"

/*
 * Marks an open as a supervisor's, which the filter lets by even where it holds up those of tasks.
 * The flags mean nothing for the files in question, and a task that copies them only goes
 * unreported.
 */
#define O_OWN (O_CLOEXEC | O_NOCTTY | O_DSYNC)

enum { FD_LINK_SIZE = 32 };

/* Distinct numbers in rising order.  All zeros is an empty list. */
struct fd_list {
	int *fds;
	size_t count;
};

int fd_list_add(struct fd_list *list, int fd);
bool fd_list_has(const struct fd_list *list, int fd);
/* Adds every descriptor that is open in this process. */
int fd_list_open(struct fd_list *list);
void fd_list_free(struct fd_list *list);

/* These leave errno alone, and -1 in place of the number. */
void fd_close(int *fd);
void fd_close_all(int *fds, size_t count);

/* These two go on until all of it is done.  A file that ends too soon gives EIO. */
int fd_read_at(int fd, void *room, size_t size, uint64_t offset);
int fd_write_at(int fd, const void *data, size_t size, uint64_t offset);

/* Takes size bytes off the front, and moves past the parts that are then empty. */
void parts_consume(struct iovec **parts, size_t *count, size_t size);
/* Waits for room even if someone has made fd non-blocking.  It uses up parts. */
int fd_write_all(int fd, struct iovec *parts, size_t count);

/* The start of a file, with a NUL after it.  Returns its length.  Safe after vfork. */
ssize_t fd_read_text(int directory, const char *path, char *text, size_t size);

int fd_write_text(int directory, const char *path, const char *text); /* to a file that exists */

/* Its name in /proc, for calls that take no O_PATH descriptor.  Returns link. */
char *fd_link(char link[FD_LINK_SIZE], int fd);

int fd_close_except(const struct fd_list *keep);

/* Raises the soft limit on open files to the hard one.  Returns whether that changed it. */
bool fd_raise_limit(struct rlimit *old);

/* A close-on-exec copy under the lowest free number above 2. */
int fd_copy(int fd);
/* Moves a new descriptor off 0, 1 and 2, where a caller that closed those would print into it. */
int fd_lift(int fd);
int fd_socket_pair(int type, int ends[2]);

/*
 * Moves each descriptor to its number, open across exec.  Any of the spared that is in the way
 * is renumbered.  Safe after vfork, where it changes the arrays that it is given.
 */
int fd_place(weft_descriptor *moves, size_t count, int *spared, size_t spared_count);

#endif
