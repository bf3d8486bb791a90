/*
 * Finds the counters that a compiler has put into this process for measuring coverage.  Each module
 * has its own, and its own copy of the function that writes them to files.  All of these are hidden
 * from other modules, so they are looked up in the symbol table of the module's file.
 */
#ifndef WORKER_COUNTERS_H
#define WORKER_COUNTERS_H

#include "base/module.h"

struct counter_range {
	void *start;
	size_t size;
	bool is_bitmap; /* of the conditions that have been seen; otherwise 64-bit counts */
};

/* What one tool counts in one module. */
struct counter_set {
	struct counter_set *next;
	struct module module;
	bool is_program;
	void (*write)(void);          /* may be called only once */
	bool needs_lock;              /* or two that write at once could mix their bytes */
	const struct gcov_root *root; /* only with gcc */
	size_t range_count;
	struct counter_range ranges[];
};

/* Whether the program has counters.  It makes no system call. */
bool counters_are_expected(void);
/* Looks at every module too, for a program that does nothing but load them. */
void counters_expect_in_modules(void);

/* Adds to the list, which starts as NULL, and must be freed even after a failure. */
int counters_find(struct counter_set **sets);
void counters_free(struct counter_set **sets);
/* A task may have unloaded the module. */
bool counters_are_loaded(const struct counter_set *set);
/* By the task, with __gcov_dump, which leaves the files' totals in them.  They must be loaded. */
bool counters_were_written(const struct counter_set *set);

#endif
