#include "caller/frames.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The modules, their paths and the runtime's stack follow the frames. */
struct block {
	weft_trace trace;
	char finding[FINDING_SIZE];
	weft_frame frames[];
};

static void
place_frame(weft_frame *frame, const struct module *module, const char *path)
{
	frame->offset = frame->address - module->bias;
	frame->module = module->name;
	frame->build_id = module->build_id[0] != '\0' ? module->build_id : NULL;
	frame->path = path != NULL && path[0] != '\0' ? path : NULL;
}

static void
fill(struct block *block, const struct trace *trace, weft_bytes paths)
{
	struct module *modules = (struct module *)(block->frames + trace->frame_count);
	char *path = mempcpy(modules, trace->modules, trace->module_count * sizeof(*modules));
	char *end = mempcpy(path, paths.data, paths.size);
	const char *path_of[TRACE_MODULES] = { 0 };
	bool is_finding = trace->finding[0] != '\0';

	for (size_t i = 0; path < end; path += strlen(path) + 1)
		path_of[i++] = path;
	for (size_t i = 0; i < trace->frame_count; i++) {
		size_t number = trace->module_of[i];

		block->frames[i] = (weft_frame){ .address = trace->frames[i] };
		if (number > 0)
			place_frame(&block->frames[i], &modules[number - 1], path_of[number - 1]);
	}
	memcpy(block->finding, trace->finding, sizeof(block->finding));
	memcpy(end, trace->runtime_stack, strlen(trace->runtime_stack) + 1);
	block->trace = (weft_trace){
		.signal = trace->signal,
		.reason = trace->reason,
		.address = trace->address,
		.has_address = is_finding ? trace->address != 0 :
		                            trace->reason > 0 && trace->reason != SI_KERNEL,
		.is_overflow = (trace->flags & TRACE_OVERFLOW) != 0,
		.is_cut = (trace->flags & TRACE_CUT) != 0,
		.count = trace->frame_count,
		.frames = block->frames,
		.finding = is_finding ? block->finding : NULL,
		.runtime_stack = end[0] != '\0' ? end : NULL,
	};
}

weft_trace *
frames_unpack(const void *vetted)
{
	weft_bytes paths = { (const char *)vetted + offsetof(struct vetted_trace, paths), 0 };
	struct block *block;
	struct trace trace;

	memcpy(&trace, vetted, sizeof(trace));
	memcpy(&paths.size, (const char *)vetted + offsetof(struct vetted_trace, paths_size),
	    sizeof(paths.size));
	block = malloc(sizeof(*block) + trace.frame_count * sizeof(weft_frame) +
	    trace.module_count * sizeof(struct module) + paths.size + strlen(trace.runtime_stack) +
	    1);
	if (block == NULL)
		return NULL;
	fill(block, &trace, paths);
	return &block->trace;
}

weft_trace *
frames_unpack_claimed(const void *bytes, struct verdict verdict)
{
	struct vetted_trace *vetted;
	struct trace claimed;
	weft_trace *trace;

	memcpy(&claimed, bytes, sizeof(claimed));
	if (!trace_explains(&claimed, verdict))
		return NULL;
	if ((vetted = malloc(sizeof(*vetted))) == NULL)
		return NULL;
	trace_vet(vetted, &claimed);
	trace = frames_unpack(vetted);
	free(vetted);
	return trace;
}

static void
pack_module(struct trace *packed, size_t position, const weft_frame *frame)
{
	struct module module = { .bias = frame->address - frame->offset };

	snprintf(module.name, sizeof(module.name), "%s", frame->module);
	if (frame->build_id != NULL)
		snprintf(module.build_id, sizeof(module.build_id), "%s", frame->build_id);
	trace_place(packed, position, &module);
}

void
frames_pack(struct trace *packed, const weft_trace *trace)
{
	memset(packed, 0, sizeof(*packed));
	packed->signal = trace->signal;
	packed->reason = trace->reason;
	packed->address = trace->address;
	if (trace->finding != NULL)
		snprintf(packed->finding, sizeof(packed->finding), "%s", trace->finding);
	if (trace->runtime_stack != NULL)
		snprintf(packed->runtime_stack, sizeof(packed->runtime_stack), "%s",
		    trace->runtime_stack);
	packed->flags =
	    (uint8_t)((trace->is_cut ? TRACE_CUT : 0) | (trace->is_overflow ? TRACE_OVERFLOW : 0));
	packed->frame_count = (uint8_t)trace->count;
	for (size_t i = 0; i < trace->count; i++) {
		packed->frames[i] = trace->frames[i].address;
		if (trace->frames[i].module != NULL)
			pack_module(packed, i, &trace->frames[i]);
	}
}
