/* The parts of a module that are not loaded: the list of its sections, and its symbols. */
#ifndef BASE_MODULE_FILE_H
#define BASE_MODULE_FILE_H

#include <link.h>

#include "base/module.h"

typedef ElfW(Shdr) elf_section;
typedef ElfW(Sym) elf_symbol;

struct strings {
	char *text;
	size_t size;
};

struct module_file {
	int fd;
	uint64_t size;
	elf_section *sections;
	elf_symbol *symbols; /* none until they are read, or if the file has been stripped */
	size_t section_count, symbol_count;
	struct strings section_names, symbol_names;
};

/*
 * build_id is what the file must have, or NULL for anything; ENOEXEC if it has another, or is
 * damaged.  Call module_file_close afterwards in either case.
 */
int module_file_open(struct module_file *file, const char *path, const char *build_id);
int module_file_read_symbols(struct module_file *file);
/*
 * The first string of the dynamic section that has this tag, such as DT_NEEDED, and begins with any
 * of the prefixes, which end with a NULL.  It is from malloc.  ENOENT if there is none.
 */
char *module_file_find_dynamic(
    const struct module_file *file, int tag, const char *const *prefixes);
void module_file_close(struct module_file *file);
/* Whether those failed for a reason that will last, and not for want of memory or the like. */
bool module_file_is_out_of_reach(int error);

/* Or NULL. */
const elf_section *module_file_section(const struct module_file *file, const char *name);
const char *module_file_name(const struct module_file *file, const elf_symbol *symbol);
/* The first function after the symbol given, which may be NULL, that holds the address; or NULL. */
const elf_symbol *module_file_function(
    const struct module_file *file, uint64_t offset, const elf_symbol *after);

#endif
