/*
 * Where a function crashed, was stuck, or was caught by a sanitizer.  Its worker writes the trace,
 * so any byte may be false.  trace_vet makes a copy that is safe to use.  No path to open ever
 * comes from a worker.
 */
#ifndef PROTO_TRACE_H
#define PROTO_TRACE_H

#include <limits.h>

#include "base/module.h"
#include "proto/frame.h"

enum { TRACE_FRAMES = 64, TRACE_MODULES = 12, FINDING_SIZE = 48, RUNTIME_STACK_SIZE = 4096 };
enum { TRACE_CUT = 1 << 0, TRACE_OVERFLOW = 1 << 1 };

struct trace {
	int32_t signal, reason; /* both 0 for a task that was stuck, or a finding */
	uint64_t address;
	char finding[FINDING_SIZE]; /* a sanitizer's word for what it found, or empty */
	uint8_t flags, frame_count, module_count;
	uint8_t module_of[TRACE_FRAMES]; /* counted from 1; 0 for none */
	uint64_t frames[TRACE_FRAMES];
	struct module modules[TRACE_MODULES];
	char runtime_stack[RUNTIME_STACK_SIZE];
};

/* The body of FRAME_TRACE, up to the end of the paths. */
struct vetted_trace {
	struct trace trace;
	size_t paths_size;
	char paths[TRACE_MODULES * PATH_MAX]; /* of the first modules, each with its NUL */
};

/* Says that a frame lies in the module, if there is room.  Returns whether the module is new. */
bool trace_place(struct trace *trace, size_t frame, const struct module *module);

/* Whether an outcome with this verdict is one that the trace could explain. */
bool trace_explains(const struct trace *trace, struct verdict verdict);

/* A module gets a path only if this process has it too, at the same place.  Returns the size. */
size_t trace_vet(struct vetted_trace *vetted, const struct trace *claimed);

#endif
