/* weft_backtrace and weft_frame_names: an outcome's trace as text. */
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "caller/symbols.h"

/* It counts what does not fit, as snprintf does. */
struct text {
	char *buffer;
	size_t size, length;
};

static __attribute__((format(printf, 2, 3))) void
add(struct text *text, const char *format, ...)
{
	size_t room = text->length < text->size ? text->size - text->length : 0;
	va_list arguments;

	va_start(arguments, format);
	text->length += (size_t)vsnprintf(
	    room > 0 ? text->buffer + text->length : NULL, room, format, arguments);
	va_end(arguments);
}

/* A name must not be able to forge a line of a log. */
static void
add_name(struct text *text, const char *name)
{
	for (; *name != '\0'; name++)
		add(text, "%c", (unsigned char)*name < ' ' || *name == '\177' ? '?' : *name);
}

/* A program with C++ in it has the demangler. */
static void
add_function(struct text *text, const char *name)
{
	void *found = strncmp(name, "_Z", 2) == 0 ? dlsym(RTLD_DEFAULT, "__cxa_demangle") : NULL;
	char *(*demangle)(const char *, char *, size_t *, int *), *plain = NULL;

	memcpy(&demangle, &found, sizeof(demangle));
	if (demangle != NULL)
		plain = demangle(name, NULL, NULL, NULL);
	add_name(text, plain != NULL ? plain : name);
	free(plain);
}

static const char *
reason_for(const weft_trace *trace)
{
	static const struct {
		int signal, reason; /* 0 for any signal */
		char phrase[32];
	} reasons[] = {
		{ SIGSEGV, SEGV_MAPERR, "address not mapped" },
		{ SIGSEGV, SEGV_ACCERR, "access not permitted" },
		{ SIGBUS, BUS_ADRALN, "misaligned address" },
		{ SIGBUS, BUS_ADRERR, "no page behind the address" },
		{ SIGBUS, BUS_OBJERR, "hardware error" },
		{ SIGBUS, BUS_MCEERR_AR, "hardware memory error" },
		{ SIGFPE, FPE_INTDIV, "integer division by zero" },
		{ SIGFPE, FPE_INTOVF, "integer overflow" },
		{ SIGFPE, FPE_FLTDIV, "floating-point division by zero" },
		{ SIGFPE, FPE_FLTOVF, "floating-point overflow" },
		{ SIGFPE, FPE_FLTUND, "floating-point underflow" },
		{ SIGFPE, FPE_FLTRES, "inexact result" },
		{ SIGFPE, FPE_FLTINV, "invalid operation" },
		{ SIGILL, ILL_ILLOPC, "illegal opcode" },
		{ SIGILL, ILL_ILLOPN, "illegal operand" },
		{ SIGILL, ILL_PRVOPC, "privileged opcode" },
		{ SIGTRAP, TRAP_BRKPT, "breakpoint" },
		{ 0, SI_KERNEL, "sent by the kernel" },
		{ 0, SI_USER, "sent by kill" },
		{ 0, SI_QUEUE, "sent by sigqueue" },
		{ 0, SI_TKILL, "sent by raise or abort" },
	};

	if (trace->is_overflow)
		return "stack overflow";
	for (size_t i = 0; i < sizeof(reasons) / sizeof(*reasons); i++)
		if (reasons[i].reason == trace->reason &&
		    (reasons[i].signal == 0 || reasons[i].signal == trace->signal))
			return reasons[i].phrase;
	return NULL;
}

static void
add_reason(struct text *text, const weft_trace *trace)
{
	const char *phrase = reason_for(trace);

	if (phrase != NULL)
		add(text, ": %s", phrase);
	else
		add(text, ": code %d", trace->reason);
}

static void
add_module(struct text *text, const weft_frame *frame)
{
	if (frame->module == NULL) {
		add(text, "0x%" PRIx64, frame->address);
		return;
	}
	add_name(text, frame->path != NULL ? frame->path : frame->module);
	add(text, "+0x%" PRIx64, frame->offset);
	if (frame->build_id != NULL)
		add(text, " (build ID %s)", frame->build_id);
}

static void
add_source(struct text *text, const weft_frame *frame, const struct source *source)
{
	bool has_line = source->file != NULL && source->line > 0;

	if (source->function != NULL) {
		add_function(text, source->function);
		add(text, has_line ? " at " : " in ");
	}
	if (has_line) {
		add_name(text, source->file);
		add(text, ":%" PRIu64, source->line);
	} else {
		add_module(text, frame);
	}
}

static void
add_frame(struct text *text, struct symbols *symbols, const weft_trace *trace, size_t position)
{
	struct source sources[MOST_NESTED];
	size_t count = symbols_find(symbols, &trace->frames[position], sources);

	for (size_t i = 0; i < count; i++) {
		add(text, "  #%zu ", position);
		add_source(text, &trace->frames[position], &sources[i]);
		add(text, i + 1 < count ? " (inlined)\n" : "\n");
	}
}

static size_t
count_repeats(const weft_trace *trace, size_t position)
{
	size_t last = position;

	while (last + 1 < trace->count &&
	    trace->frames[last + 1].address == trace->frames[position].address)
		last++;
	return last - position;
}

static void
add_frames(struct text *text, const weft_trace *trace)
{
	struct symbols symbols = { 0 };
	int cancellable;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	for (size_t i = 0; i < trace->count; i++) {
		size_t repeats = count_repeats(trace, i);

		add_frame(text, &symbols, trace, i);
		if (repeats > 1) {
			add(text, "  #%zu to #%zu are the same\n", i + 1, i + repeats);
			i += repeats;
		}
	}
	if (trace->is_cut)
		add(text, "  and more\n");
	symbols_free(&symbols);
	pthread_setcancelstate(cancellable, NULL);
}

int
weft_backtrace(const weft_outcome *outcome, char *buffer, size_t size)
{
	int length = weft_describe(outcome, buffer, size);
	struct text text = { buffer, size, (size_t)length };

	if (length == -1)
		return -1;
	if (outcome->trace != NULL && outcome->trace->signal != 0)
		add_reason(&text, outcome->trace);
	if (outcome->trace != NULL && outcome->trace->has_address)
		add(&text, " at 0x%" PRIx64, outcome->trace->address);
	add(&text, "\n");
	if (outcome->trace != NULL)
		add_frames(&text, outcome->trace);
	return (int)text.length;
}

/* Each with its NUL.  Unless starts is NULL, it is told where those that are known begin. */
static void
add_names(struct text *text, struct symbols *symbols, const weft_trace *trace, char **starts)
{
	for (size_t i = 0; i < trace->count; i++) {
		struct source sources[MOST_NESTED];

		symbols_find(symbols, &trace->frames[i], sources);
		if (starts != NULL && sources->function != NULL && text->length < text->size)
			starts[i] = text->buffer + text->length;
		if (sources->function != NULL)
			add_function(text, sources->function);
		add(text, "%c", '\0');
	}
}

char **
weft_frame_names(const weft_trace *trace)
{
	struct symbols symbols = { 0 };
	struct text measured = { 0 };
	int cancellable;
	char **names;

	if (trace == NULL)
		return fail_null(EINVAL);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	add_names(&measured, &symbols, trace, NULL);
	if ((names = calloc(1, trace->count * sizeof(*names) + measured.length + 1)) != NULL)
		add_names(&(struct text){ (char *)(names + trace->count), measured.length + 1, 0 },
		    &symbols, trace, names);
	symbols_free(&symbols);
	pthread_setcancelstate(cancellable, NULL);
	return names != NULL ? names : fail_null(ENOMEM);
}
