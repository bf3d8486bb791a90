#include "worker/counters.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/module_file.h"

/* Of gcc's and clang's --coverage, these are not hidden.  test/coverage renames the first. */
/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
extern char __gcov_master[] __attribute__((weak));
extern void __gcov_dump(void) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

/* How libgcov's __gcov_root has begun since gcc 5. */
struct gcov_root {
	void *list;
	unsigned has_dumped : 1;
};

/* Counters are found by the start of their symbols' names, or by the name of their section. */
struct naming {
	char prefix[16], section[16];
};

static const struct tool {
	char writer[32];
	struct naming counts, bitmaps;
	/* gcc's -fprofile-generate also keeps lists of values, which must agree with its counts. */
	char unless[32];
	bool needs_lock;
} tools[] = {
	{ "__gcov_exit", { .prefix = "__gcov0." }, { .prefix = "__gcov8." },
	    .unless = "__gcov_time_profiler_counter" },
	{ "llvm_writeout_files", .counts.prefix = "__llvm_gcov_ctr" },
	{ "__llvm_profile_write_file", .counts.section = "__llvm_prf_cnts",
	    .bitmaps.section = "__llvm_prf_bits", .needs_lock = true },
};

static bool is_expected;

/*
 * clang's -fprofile-instr-generate exports nothing, but sets this variable as it starts.  The
 * answer is kept for the runs that tasks start, which may have another environment.
 */
bool
counters_are_expected(void)
{
	if (__gcov_master != NULL || __gcov_dump != NULL ||
	    getenv("__LLVM_PROFILE_RT_INIT_ONCE") != NULL)
		is_expected = true;
	return is_expected;
}

void
counters_expect_in_modules(void)
{
	if (dlsym(RTLD_DEFAULT, "__gcov_master") != NULL ||
	    dlsym(RTLD_DEFAULT, "__gcov_dump") != NULL)
		is_expected = true;
}

static const elf_symbol *
find_symbol(const struct module_file *file, const char *name)
{
	for (size_t i = 0; name[0] != '\0' && i < file->symbol_count; i++)
		if (file->symbols[i].st_shndx != SHN_UNDEF &&
		    strcmp(module_file_name(file, &file->symbols[i]), name) == 0)
			return &file->symbols[i];
	return NULL;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): a module's file gives addresses as numbers */
static void
add_range(struct counter_set *set, uint64_t offset, uint64_t size, bool is_bitmap)
{
	set->ranges[set->range_count++] =
	    (struct counter_range){ (void *)(uintptr_t)(set->module.bias + offset), (size_t)size,
		    is_bitmap };
}

static void
add_ranges(struct counter_set *set, const struct module_file *file, const struct naming *naming,
    bool is_bitmap)
{
	const elf_section *section;

	if (naming->section[0] != '\0' &&
	    (section = module_file_section(file, naming->section)) != NULL)
		add_range(set, section->sh_addr, section->sh_size, is_bitmap);
	for (size_t i = 0, length = strlen(naming->prefix); length > 0 && i < file->symbol_count;
	     i++) {
		const elf_symbol *symbol = &file->symbols[i];

		if (strncmp(module_file_name(file, symbol), naming->prefix, length) == 0)
			add_range(set, symbol->st_value, symbol->st_size, is_bitmap);
	}
}

static int
add_set(struct counter_set **sets, const struct counter_set *found, const struct module_file *file,
    const struct tool *tool)
{
	const elf_symbol *writer = find_symbol(file, tool->writer);
	const elf_symbol *root = find_symbol(file, "__gcov_root");
	struct counter_set *set;

	if (writer == NULL || find_symbol(file, tool->unless) != NULL)
		return 0;
	if ((set = malloc(sizeof(*set) + (file->symbol_count + 2) * sizeof(*set->ranges))) == NULL)
		return -1;
	*set = *found;
	set->write = (void (*)(void))(uintptr_t)(set->module.bias + writer->st_value);
	if (root != NULL)
		set->root = (void *)(uintptr_t)(set->module.bias + root->st_value);
	set->needs_lock = tool->needs_lock;
	set->next = *sets;
	*sets = set;
	add_ranges(set, file, &tool->counts, false);
	add_ranges(set, file, &tool->bitmaps, true);
	return 0;
}

bool
counters_are_loaded(const struct counter_set *set)
{
	struct module found;

	return set->is_program ||
	    (module_holding(&found, (uintptr_t)set->write) && module_is_same(&found, &set->module));
}
/* NOLINTEND(performance-no-int-to-ptr) */

bool
counters_were_written(const struct counter_set *set)
{
	return set->root != NULL && set->root->has_dumped;
}

/* A module whose file is gone, or may not be read, goes uncounted. */
static int
search_module(struct counter_set **sets, const struct code_range *range)
{
	struct counter_set found = { 0 };
	const char *build_id = found.module.build_id;
	struct module_file file;
	int result;

	if (!module_at(&found.module, range->base, range->path))
		return 0;
	found.is_program = getauxval(AT_ENTRY) - range->start < range->end - range->start;
	result = module_file_open(&file, range->path, build_id[0] != '\0' ? build_id : NULL);
	if (result == 0)
		result = module_file_read_symbols(&file);
	for (size_t i = 0; result == 0 && i < sizeof(tools) / sizeof(*tools); i++)
		result = add_set(sets, &found, &file, &tools[i]);
	module_file_close(&file);
	return module_file_is_out_of_reach(errno) ? 0 : result;
}

int
counters_find(struct counter_set **sets)
{
	FILE *maps = procfs_open_maps();
	struct code_range range = { 0 };
	uintptr_t searched = 0;
	int result;

	while ((result = module_next_range(maps, &range)) == 1) {
		if (range.path[0] == '/' && range.base != searched &&
		    (result = search_module(sets, &range)) == -1)
			break;
		searched = range.base;
	}
	procfs_close_maps(maps);
	return result;
}

void
counters_free(struct counter_set **sets)
{
	for (struct counter_set *set; (set = *sets) != NULL; free(set))
		*sets = set->next;
}
