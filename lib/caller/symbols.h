/* Finds the functions, source files and lines that a frame of a trace stands for. */
#ifndef CALLER_SYMBOLS_H
#define CALLER_SYMBOLS_H

#include "base/module_file.h"
#include "caller/libdw.h"
#include "proto/trace.h"

enum { MOST_NESTED = 32 };

/* What is not known is NULL or 0. */
struct source {
	const char *function, *file;
	uint64_t line;
};

struct symbol_file {
	const struct libdw *dw;
	const weft_frame *frame; /* the first that lay in it */
	Dwfl *session;
	Dwfl_Module *module;      /* NULL if libdw could not read it */
	struct module_file plain; /* which then has its symbols */
};

/* All zeros is one that has read nothing yet. */
struct symbols {
	struct libdw dw;
	size_t count;
	struct symbol_file files[TRACE_MODULES];
};

/*
 * Fills in from 1 to MOST_NESTED sources, and returns how many: first any functions that were
 * inlined there, then the one that holds them.  The strings last until symbols_free.
 */
size_t symbols_find(struct symbols *symbols, const weft_frame *frame, struct source *sources);
void symbols_free(struct symbols *symbols);

#endif
