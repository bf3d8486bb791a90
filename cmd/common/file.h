/* Small jobs on open files.  Those that return an int fail with -1 and errno. */
#ifndef CMD_FILE_H
#define CMD_FILE_H

#include <dirent.h>
#include <sys/stat.h>

#include "common/text.h"

int read_at(int fd, void *data, size_t size, uint64_t offset); /* EIO if the file ends first */
int read_whole(int fd, struct text *text);                     /* into one that is empty */
int write_at(int fd, const void *data, size_t size, uint64_t offset);
bool is_same_file(int fd, int other);
char *name_of_file(int fd); /* to be freed; NULL unless it is a regular one that has a name */
off_t next_write_offset(int fd);
int copy_access(int from, int to); /* the owner, group and mode, as far as that is allowed */
int close_keeping_errno(int fd, int result); /* returns that, or -1 if only the close failed */
/* Raises and returns weft's limit on open files.  The scope is forked, so jobs keep the old one. */
size_t allow_descriptors(void);

bool is_dot(const char *name); /* or ".." */
bool is_empty_directory(int fd);
/* None of these follows a link. */
int open_directory(int at, const char *name);
DIR *list_directory(int at, const char *name);

#endif
