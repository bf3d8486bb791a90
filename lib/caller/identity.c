/*
 * weft_crash_id: a hash of where a task crashed, from which all that varies between two crashes of
 * one bug is left out: load addresses, the kind of damage, the depth of a recursion, and the frames
 * of whatever noticed the fault or called the task.  Functions are named from symbol tables alone,
 * which is quick, and gives the same answer with or without libdw and separate debug files.
 */
#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "base/module_file.h"
#include "proto/trace.h"

#define LENGTH(array) (sizeof(array) / sizeof(*(array)))

/* With fewer, all bugs that end in one helper of the program's would be the same. */
enum { FUNCTIONS_THAT_COUNT = 3 };

typedef char pattern[24];

/* How the names of the C, C++ and sanitizer runtimes' modules begin. */
static const pattern runtime_modules[] = { "libc.so", "libc-2.", "libpthread", "ld-", "[vdso]",
	"linux-vdso", "libgcc_s.", "libstdc++.", "libc++", "libasan.", "liblsan.", "libtsan.",
	"libubsan.", "libclang_rt." };

/* For those that are linked into the program: how their functions begin, or what they contain. */
static const pattern runtime_prefixes[] = { "__assert", "__libc_", "__pthread_kill", "__cxa_",
	"__stack_chk_fail", "__fortify_fail", "__chk_fail", "_Znw", "_Zna", "_Zdl", "_Zda" };
static const pattern runtime_parts[] = { "__asan", "__lsan", "__msan", "__tsan", "__ubsan",
	"__sanitizer", "__interceptor_", "__cxxabiv1", "__verbose_terminate" };
static const pattern runtime_functions[] = { "abort", "raise", "malloc_printerr", "_int_free",
	"_ZSt9terminatev" };

/* What the identity needs to know of a frame. */
struct place {
	uint64_t function; /* a hash of its name or, if it has none, of the frame's address */
	uint64_t offset;   /* within that function */
	bool is_runtime, is_interceptor, is_weft, may_call_tasks;
};

/* FNV-1a. */
static uint64_t
add_byte(uint64_t hash, unsigned char byte)
{
	return (hash ^ byte) * UINT64_C(0x100000001b3);
}

static uint64_t
add_number(uint64_t hash, uint64_t number)
{
	for (int shift = 0; shift < 64; shift += 8)
		hash = add_byte(hash, (unsigned char)(number >> shift));
	return hash;
}

/* Up to a dot, which begins a library's version or a compiler's note, as in "parse.part.0". */
static uint64_t
hash_name(const char *name)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (; *name != '\0' && *name != '.'; name++)
		hash = add_byte(hash, (unsigned char)*name);
	return hash;
}

static bool
begins_with_any(const char *name, const pattern *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strncmp(name, patterns[i], strlen(patterns[i])) == 0)
			return true;
	return false;
}

static bool
is_runtime_function(const char *name)
{
	for (size_t i = 0; i < LENGTH(runtime_parts); i++)
		if (strstr(name, runtime_parts[i]) != NULL)
			return true;
	for (size_t i = 0; i < LENGTH(runtime_functions); i++)
		if (hash_name(name) == hash_name(runtime_functions[i]))
			return true;
	return begins_with_any(name, runtime_prefixes, LENGTH(runtime_prefixes));
}

/* A function may have several names, as a sanitizer's malloc has. */
static void
name_place(struct place *place, const struct module_file *file, uint64_t offset)
{
	for (const elf_symbol *symbol = NULL;
	     (symbol = module_file_function(file, offset, symbol)) != NULL;) {
		const char *name = module_file_name(file, symbol);

		place->function = hash_name(name);
		place->offset = offset - symbol->st_value;
		place->is_runtime |= is_runtime_function(name);
		place->is_interceptor |= strstr(name, "__interceptor_") != NULL;
		place->may_call_tasks |= place->function == hash_name("function_call");
	}
}

static bool
needs_symbols(const weft_trace *trace, const struct place *places, size_t position)
{
	for (size_t i = 0; i < position; i++)
		if (trace->frames[i].path == trace->frames[position].path)
			return false;
	return trace->frames[position].path != NULL && !places[position].is_runtime &&
	    !places[position].is_weft;
}

/* Names all frames in the module of the one given.  Without its file, offsets have to do. */
static int
name_places(const weft_trace *trace, struct place *places, const weft_frame *first)
{
	struct module_file file;
	int result = module_file_open(&file, first->path, first->build_id);

	if (result == 0)
		result = module_file_read_symbols(&file);
	for (size_t i = 0; result == 0 && i < trace->count; i++)
		if (trace->frames[i].path == first->path)
			name_place(&places[i], &file, trace->frames[i].offset);
	module_file_close(&file);
	return module_file_is_out_of_reach(errno) ? 0 : result;
}

static int
find_places(const weft_trace *trace, struct place *places)
{
	for (size_t i = 0; i < trace->count; i++) {
		const char *module = trace->frames[i].module != NULL ? trace->frames[i].module : "";

		places[i] = (struct place){
			.function = add_number(hash_name(module), trace->frames[i].offset),
			.is_runtime =
			    begins_with_any(module, runtime_modules, LENGTH(runtime_modules)),
			.is_weft = hash_name(module) == hash_name("libweft"),
		};
	}
	for (size_t i = 0; i < trace->count; i++)
		if (needs_symbols(trace, places, i) &&
		    name_places(trace, places, &trace->frames[i]) == -1)
			return -1;
	/* Linked statically, weft is known by a name, which a function further in may have too. */
	for (size_t i = trace->count; i-- > 0 && !places[i].is_weft;)
		if ((places[i].is_weft = places[i].may_call_tasks))
			break;
	return 0;
}

/* An address in no module differs from run to run.  An interceptor's helpers have plain names. */
static bool
is_own(const weft_trace *trace, const struct place *places, size_t position)
{
	return trace->frames[position].module != NULL && !places[position].is_runtime &&
	    !places[position].is_weft &&
	    !(position + 1 < trace->count && places[position + 1].is_interceptor);
}

static bool
is_among(uint64_t function, const uint64_t *functions, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (functions[i] == function)
			return true;
	return false;
}

/* The very instruction counts only in the innermost function.  0 if no frame is of use. */
static uint64_t
hash_innermost(const weft_trace *trace, const struct place *places)
{
	uint64_t functions[FUNCTIONS_THAT_COUNT], hash = 0;
	size_t count = 0;

	for (size_t i = 0; i < trace->count && count < FUNCTIONS_THAT_COUNT; i++) {
		if (count > 0 && (places[i].is_weft || trace->frames[i].module == NULL))
			break;
		if (!is_own(trace, places, i) || is_among(places[i].function, functions, count))
			continue;
		if (count == 0 && !trace->is_overflow)
			hash = add_number(hash, places[i].offset);
		hash = add_number(hash, functions[count++] = places[i].function);
	}
	return hash;
}

/* A stack can run out at any point of a cycle, so one of its functions stands for all.  Or 0. */
static uint64_t
hash_recursion(const weft_trace *trace, const struct place *places)
{
	uint64_t chosen = 0;

	for (size_t i = 0; i < trace->count; i++)
		for (size_t j = i + 1; j < trace->count && is_own(trace, places, i); j++)
			if (trace->frames[j].address == trace->frames[i].address &&
			    places[i].function > chosen)
				chosen = places[i].function;
	return chosen;
}

static int
hash_trace(const weft_trace *trace, uint64_t *hash)
{
	struct place places[TRACE_FRAMES];
	int cancellable, result;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	result = find_places(trace, places);
	pthread_setcancelstate(cancellable, NULL);
	if (result == 0 && (!trace->is_overflow || (*hash = hash_recursion(trace, places)) == 0))
		*hash = hash_innermost(trace, places);
	return result;
}

uint64_t
weft_crash_id(const weft_outcome *outcome)
{
	uint64_t hash = 0;

	if (outcome == NULL || outcome->kind != WEFT_CRASHED) {
		errno = EINVAL;
		return 0;
	}
	if (outcome->trace != NULL && hash_trace(outcome->trace, &hash) == -1)
		return 0;
	if (hash == 0)
		hash =
		    add_number(hash_name(weft_cause_name(outcome->cause)), (uint64_t)outcome->code);
	return hash != 0 ? hash : 1;
}
