/* Files in memory that one process fills and seals, so that another can map and trust them. */
#ifndef BASE_SEALED_H
#define BASE_SEALED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most that this process may put in any file, even one in memory, short of SIGXFSZ. */
uint64_t sealed_most_bytes(void);

/* A new file of zeros that cannot grow, and takes memory only where it is written to; or -1. */
int sealed_create(const char *name, uint64_t size);
/* Forbids any change.  It fails while a process has the file mapped shared and writable. */
int sealed_finish(int fd);
/* The file's size if it can never change again; otherwise -1. */
int64_t sealed_size(int fd);

/* A private mapping, which may be written to; or NULL. */
void *sealed_map(int fd, size_t size);
/* Whether a value is better copied, since a process may have only so many mappings. */
bool sealed_has_many_mappings(void);
void sealed_unmap(const void *memory, size_t size);
/* What this process has mapped so, and thus what its forks inherit. */
size_t sealed_mapped_bytes(void);

#endif
