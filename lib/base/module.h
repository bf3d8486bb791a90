/* The program and the libraries that are mapped into this process. */
#ifndef BASE_MODULE_H
#define BASE_MODULE_H

#include "base/procfs.h"

/* Linkers keep the build ID in the first page, so that a core dump has it. */
enum { MODULE_HEAD_SIZE = 4096, BUILD_ID_MAX = 32, BUILD_ID_SIZE = 2 * BUILD_ID_MAX + 1 };

struct module {
	uint64_t bias;                /* an address in memory, less the same in the file */
	char build_id[BUILD_ID_SIZE]; /* in hex; empty if it has none */
	char name[63];
};

/* A mapping of executable memory.  Start a walk with all zeros. */
struct code_range {
	uintptr_t start, end;
	uintptr_t base;   /* where its file begins */
	const char *path; /* empty for code without a name, such as a JIT compiler makes */
	struct mapping mapping;
};

/* Steps to the next one in a list from procfs_open_maps.  Returns 1, 0 at the end, or -1. */
int module_next_range(FILE *maps, struct code_range *range);

/* head holds the first MODULE_HEAD_SIZE bytes at base.  False unless ELF.  Safe in a handler. */
bool module_identify(struct module *module, const void *head, uintptr_t base, const char *path);
/* The same, and safe even if the file has been truncated since it was mapped. */
bool module_at(struct module *module, uintptr_t base, const char *path);
/* The one in which the address lies.  Unlike the others, this asks the dynamic linker. */
bool module_holding(struct module *module, uintptr_t address);
bool module_is_same(const struct module *a, const struct module *b);

/* text must have room for 2 * size + 1 bytes. */
void build_id_format(char *text, const unsigned char *bytes, size_t size);

#endif
