/* Small operations on open files.  Those that return an int fail with -1 and errno. */
#ifndef CMD_FILE_H
#define CMD_FILE_H

#include <sys/stat.h>

#include "common/text.h"

int read_at(int fd, void *data, size_t size, uint64_t offset); /* EIO if the file ends first */
int read_whole(int fd, struct text *text);                     /* the text must be empty */
int write_at(int fd, const void *data, size_t size, uint64_t offset);
bool is_same_inode(const struct stat *a, const struct stat *b);
bool is_same_file(int fd, int other);
bool is_pipe(int fd);       /* or a socket, of which some shells make their pipelines */
char *name_of_file(int fd); /* to be freed; NULL unless it is a regular file with a name */
off_t next_write_offset(int fd);
int copy_access(int from, int to); /* the owner, group and mode, as far as that is allowed */
int close_keeping_errno(int fd, int result);  /* returns result, or -1 if the close fails */
int open_directory(int at, const char *name); /* for reading, without following a link */
void flush_stdout(void); /* exits with a message if anything could not be written */

#endif
