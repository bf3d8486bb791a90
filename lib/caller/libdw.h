/*
 * The part of elfutils that symbols.c uses, found at run time.  It is declared here so that the
 * library builds the same with or without elfutils; the soname fixes these types.
 */
#ifndef CALLER_LIBDW_H
#define CALLER_LIBDW_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct Elf Elf;
typedef struct Dwfl Dwfl;
typedef struct Dwfl_Module Dwfl_Module;
typedef struct Dwarf_Line Dwarf_Line;
typedef struct Dwarf_Files Dwarf_Files;

typedef struct {
	void *address, *unit, *abbreviation;
	long padding;
} Dwarf_Die;

typedef struct {
	unsigned code, form;
	void *value, *unit;
} Dwarf_Attribute;

typedef int find_debuginfo_fn(Dwfl_Module *module, void **context, const char *name, uint64_t base,
    const char *path, const char *link, uint32_t checksum, char **found);

typedef struct {
	void (*find_elf)(void);
	find_debuginfo_fn *find_debuginfo;
	void (*section_address)(void);
	char **debuginfo_path;
} Dwfl_Callbacks;

enum { ELF_C_READ = 1 };
enum { DW_TAG_inlined_subroutine = 0x1d, DW_TAG_subprogram = 0x2e, DW_TAG_namespace = 0x39 };
enum { DW_AT_call_file = 0x58, DW_AT_call_line = 0x59, DW_AT_linkage_name = 0x6e };

/* clang-format off */
#define LIBDW_CALLS(X) \
	X(Elf *, elf_begin, (int, int, Elf *)) \
	X(int, elf_end, (Elf *)) \
	X(ssize_t, dwelf_elf_gnu_build_id, (Elf *, const void **)) \
	X(Dwfl *, dwfl_begin, (const Dwfl_Callbacks *)) \
	X(void, dwfl_end, (Dwfl *)) \
	X(Dwfl_Module *, dwfl_report_elf, \
	    (Dwfl *, const char *, const char *, int, uint64_t, bool)) \
	X(int, dwfl_report_end, (Dwfl *, void *, void *)) \
	X(int, dwfl_build_id_find_debuginfo, (Dwfl_Module *, void **, const char *, uint64_t, \
	    const char *, const char *, uint32_t, char **)) \
	X(const char *, dwfl_module_info, (Dwfl_Module *, void ***, uint64_t *, uint64_t *, \
	    uint64_t *, uint64_t *, const char **, const char **)) \
	X(const char *, dwfl_module_addrname, (Dwfl_Module *, uint64_t)) \
	X(Dwarf_Die *, dwfl_module_addrdie, (Dwfl_Module *, uint64_t, uint64_t *)) \
	X(Dwarf_Die *, dwfl_module_nextcu, (Dwfl_Module *, Dwarf_Die *, uint64_t *)) \
	X(int, dwarf_haspc, (Dwarf_Die *, uint64_t)) \
	X(int, dwarf_child, (Dwarf_Die *, Dwarf_Die *)) \
	X(int, dwarf_siblingof, (Dwarf_Die *, Dwarf_Die *)) \
	X(int, dwarf_tag, (Dwarf_Die *)) \
	X(const char *, dwarf_diename, (Dwarf_Die *)) \
	X(Dwarf_Attribute *, dwarf_attr_integrate, (Dwarf_Die *, unsigned, Dwarf_Attribute *)) \
	X(const char *, dwarf_formstring, (Dwarf_Attribute *)) \
	X(int, dwarf_formudata, (Dwarf_Attribute *, uint64_t *)) \
	X(Dwarf_Line *, dwarf_getsrc_die, (Dwarf_Die *, uint64_t)) \
	X(const char *, dwarf_linesrc, (Dwarf_Line *, uint64_t *, uint64_t *)) \
	X(int, dwarf_lineno, (Dwarf_Line *, int *)) \
	X(int, dwarf_getsrcfiles, (Dwarf_Die *, Dwarf_Files **, size_t *)) \
	X(const char *, dwarf_filesrc, (Dwarf_Files *, size_t, uint64_t *, uint64_t *))
/* clang-format on */

struct libdw {
	void *handle; /* NULL if libdw is not installed */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it takes a type and a list of parameters */
#define X(type, name, parameters) type(*name) parameters;
	LIBDW_CALLS(X)
#undef X
};

#endif
