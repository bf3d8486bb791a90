#include "proto/trace.h"

#include <string.h>
#include <sys/param.h>

bool
trace_place(struct trace *trace, size_t frame, const struct module *module)
{
	size_t count = trace->module_count, i = 0;

	while (i < count && !module_is_same(&trace->modules[i], module))
		i++;
	if (i >= TRACE_MODULES)
		return false;
	if (i == count)
		trace->modules[trace->module_count++] = *module;
	trace->module_of[frame] = (uint8_t)(i + 1);
	return i == count;
}

bool
trace_explains(const struct trace *trace, struct verdict verdict)
{
	if (trace->finding[0] != '\0')
		return verdict.cause == WEFT_CAUSE_SANITIZER;
	if (trace->signal == 0)
		return trace->frame_count > 0 &&
		    (verdict.cause == WEFT_CAUSE_TIMEOUT || verdict.cause == WEFT_CAUSE_QUOTA);
	return verdict.cause == WEFT_CAUSE_SIGNAL && verdict.code == trace->signal;
}

static const struct module *
claim_for(const struct trace *claimed, size_t frame)
{
	size_t number = claimed->module_of[frame];

	return number > 0 && number <= TRACE_MODULES ? &claimed->modules[number - 1] : NULL;
}

static void
add_path(struct vetted_trace *vetted, const char *path)
{
	size_t length = path[0] == '/' ? strnlen(path, PATH_MAX - 1) : 0;

	*(char *)mempcpy(vetted->paths + vetted->paths_size, path, length) = '\0';
	vetted->paths_size += length + 1;
}

/* The task may have loaded another library at the same address, so its claim has to agree. */
static void
place_in_range(
    struct vetted_trace *vetted, const struct trace *claimed, const struct code_range *range)
{
	struct trace *trace = &vetted->trace;
	bool is_known = false;
	struct module own;

	for (size_t i = 0; i < trace->frame_count; i++) {
		const struct module *claim = claim_for(claimed, i);

		if (trace->frames[i] < range->start || trace->frames[i] >= range->end)
			continue;
		if (!is_known && !(is_known = module_at(&own, range->base, range->path)))
			return;
		if ((claim == NULL || module_is_same(claim, &own)) && trace_place(trace, i, &own))
			add_path(vetted, range->path);
	}
}

/* Both have that size.  text must be all zeros, and claim need not have a NUL. */
static void
copy_printable(char *text, const char *claim, size_t size)
{
	for (size_t i = 0; i + 1 < size && claim[i] != '\0'; i++)
		text[i] = claim[i] <= ' ' || claim[i] > '~' || claim[i] == '/' ? '?' : claim[i];
}

/* The same for lines of text. */
static void
copy_lines(char *text, const char *claim, size_t size)
{
	for (size_t i = 0; i + 1 < size && claim[i] != '\0'; i++)
		text[i] = (claim[i] < ' ' && claim[i] != '\n') || claim[i] > '~' ? '?' : claim[i];
}

static void
place_as_claimed(struct trace *trace, size_t frame, const struct module *claim)
{
	struct module clean = { .bias = claim->bias };

	copy_printable(clean.name, claim->name, sizeof(clean.name));
	copy_printable(clean.build_id, claim->build_id, sizeof(clean.build_id));
	clean.build_id[strspn(clean.build_id, "0123456789abcdef")] = '\0';
	trace_place(trace, frame, &clean);
}

size_t
trace_vet(struct vetted_trace *vetted, const struct trace *claimed)
{
	struct trace *trace = &vetted->trace;
	FILE *maps = procfs_open_maps();
	struct code_range range = { 0 };

	memset(vetted, 0, offsetof(struct vetted_trace, paths));
	trace->signal = claimed->signal;
	trace->reason = claimed->reason;
	trace->address = claimed->address;
	trace->flags = claimed->flags;
	copy_printable(trace->finding, claimed->finding, sizeof(trace->finding));
	copy_lines(trace->runtime_stack, claimed->runtime_stack, sizeof(trace->runtime_stack));
	trace->frame_count = MIN(claimed->frame_count, TRACE_FRAMES);
	memcpy(trace->frames, claimed->frames, trace->frame_count * sizeof(*trace->frames));
	while (module_next_range(maps, &range) == 1)
		if (range.path[0] != '\0')
			place_in_range(vetted, claimed, &range);
	procfs_close_maps(maps);
	for (size_t i = 0; i < trace->frame_count; i++)
		if (trace->module_of[i] == 0 && claim_for(claimed, i) != NULL)
			place_as_claimed(trace, i, claim_for(claimed, i));
	return offsetof(struct vetted_trace, paths) + vetted->paths_size;
}
