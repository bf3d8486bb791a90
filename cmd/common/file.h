/* Whole reads and writes at an offset.  Those that return an int fail with -1 and errno. */
#ifndef CMD_FILE_H
#define CMD_FILE_H

#include <sys/stat.h>

#include "common/text.h"

int read_at(int fd, void *data, size_t size, uint64_t offset); /* EIO if the file ends first */
int write_at(int fd, const void *data, size_t size, uint64_t offset);
bool is_same_file(int fd, int other);

#endif
