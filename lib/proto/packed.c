#include "proto/packed.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "proto/grants.h"

static const max_align_t nothing;
const weft_bytes no_bytes = { &nothing, 0 };

static int
check_descriptors(const weft_descriptor *descriptors, size_t count)
{
	if (count > WEFT_MAX_DESCRIPTORS || (count > 0 && descriptors == NULL))
		return fail(EINVAL);
	for (size_t i = 0; i < count; i++) {
		if (descriptors[i].as < 0)
			return fail(EINVAL);
		for (size_t j = 0; j < i; j++)
			if (descriptors[j].as == descriptors[i].as)
				return fail(EINVAL);
		if (fcntl(descriptors[i].fd, F_GETFD) == -1)
			return -1;
	}
	return 0;
}

/*
 * A kept worker is one process in one slot for all its tasks, so none can have surroundings or more
 * slots of its own.
 */
static bool
suits_kept_worker(const weft_spec *spec)
{
	return spec->fn != NULL && spec->environment == NULL && spec->directory == NULL &&
	    spec->descriptor_count == 0 && spec->grants == NULL && spec->weight <= 1 &&
	    (spec->resident_bytes | spec->cpu_seconds | spec->cpu_ms | spec->pids) == 0;
}

static int
check_spec(const weft_spec *spec)
{
	static const weft_spec blank;

	if (spec == NULL || (spec->fn == NULL) == (spec->argv == NULL))
		return fail(EINVAL);
	if (spec->argv != NULL && (spec->argv[0] == NULL || spec->arg != NULL))
		return fail(EINVAL);
	if ((spec->input.size > 0 && spec->input.data == NULL) || spec->timeout_ms < 0)
		return fail(EINVAL);
	if ((spec->arg_size > 0 && spec->arg == NULL) ||
	    (spec->worker != NULL && !suits_kept_worker(spec)))
		return fail(EINVAL);
	if (spec->grants != NULL && spec->grants->permissions != 0)
		return fail(EINVAL);
	if (memcmp(spec->reserved, blank.reserved, sizeof(blank.reserved)) != 0)
		return fail(EINVAL);
	return check_descriptors(spec->descriptors, spec->descriptor_count);
}

/* Stops counting once the limit is passed. */
static uint32_t
measure(const char *const *strings, uint64_t *size)
{
	uint32_t count = 0;

	while (strings != NULL && strings[count] != NULL && *size <= WEFT_MAX_INPUT_BYTES)
		*size += strlen(strings[count++]) + 1;
	return count;
}

static size_t
aligned(size_t size)
{
	return roundup(size, alignof(struct packed));
}

static struct amounts
limits_in(const weft_spec *spec)
{
	return (struct amounts){ { spec->resident_bytes, cpu_limit(spec->cpu_seconds, spec->cpu_ms),
	    spec->pids } };
}

static int
lay_out(struct packed *packed, const weft_spec *spec)
{
	uint64_t text = spec->directory != NULL ? strlen(spec->directory) + 1 : 0;
	size_t input = spec->input.size, head = sizeof(*packed);
	struct amounts limits = limits_in(spec);

	if (spec->grants != NULL) {
		packed->error = (uint8_t)spec->grants->error;
		packed->flags |= PACKED_GRANTS;
		text += spec->grants->grants_size + 1;
	}
	packed->argument_count = measure(spec->argv, &text);
	packed->variable_count = measure(spec->environment, &text);
	if (text > WEFT_MAX_INPUT_BYTES || input > WEFT_MAX_INPUT_BYTES - text ||
	    spec->arg_size > WEFT_MAX_INPUT_BYTES - text - input)
		return fail(E2BIG);
	if (has_limits(&limits) || spec->worker != NULL) {
		if (spec->worker != NULL)
			packed->flags |= PACKED_TURN;
		else
			packed->flags |= PACKED_LIMITS;
		head += sizeof(limits);
	}
	if (spec->weight > 1) {
		packed->flags |= PACKED_WEIGHT;
		head += sizeof(spec->weight);
	}
	packed->descriptor_count = (uint8_t)spec->descriptor_count;
	packed->input_offset =
	    (uint32_t)aligned(head + spec->descriptor_count * sizeof(weft_descriptor) +
	        (size_t)text + aligned(spec->arg_size));
	packed->input_size = (uint32_t)input;
	packed->size = packed->input_offset + (uint32_t)aligned(input > 0 ? input + 1 : 0);
	return 0;
}

static char *
put_strings(char *end, const char *const *strings, size_t count)
{
	for (size_t i = 0; strings != NULL && i < count; i++)
		end = mempcpy(end, strings[i], strlen(strings[i]) + 1);
	return end;
}

static char *
put_grants(char *end, const weft_sandbox *sandbox)
{
	if (sandbox->grants_size > 0)
		end = mempcpy(end, sandbox->grants, sandbox->grants_size);
	*end = '\0';
	return end + 1;
}

/*
 * The padding is zeroed, or it would carry pieces of earlier tasks to this one's worker.  Nothing
 * is read back from the block, which may be in memory that a kept worker can write to.
 */
static void
fill_head(struct packed *packed, const struct packed *header, const weft_spec *spec)
{
	char *end = (char *)(packed + 1), *input = (char *)packed + header->input_offset;
	const struct amounts limits = limits_in(spec);

	if (header->flags & (PACKED_LIMITS | PACKED_TURN))
		end = mempcpy(end, &limits, sizeof(limits));
	if (header->flags & PACKED_WEIGHT)
		end = mempcpy(end, &spec->weight, sizeof(spec->weight));
	if (spec->descriptor_count > 0)
		end = mempcpy(
		    end, spec->descriptors, spec->descriptor_count * sizeof(weft_descriptor));
	end = put_strings(end, &spec->directory, spec->directory != NULL);
	if (spec->grants != NULL)
		end = put_grants(end, spec->grants);
	end = put_strings(end, spec->argv, header->argument_count);
	end = put_strings(end, spec->environment, header->variable_count);
	memset(end, 0, (size_t)(input - end));
	if (spec->arg_size > 0)
		memcpy(input - aligned(spec->arg_size), spec->arg, spec->arg_size);
}

static int
plan(struct packed *header, const weft_spec *spec, size_t index)
{
	*header = (struct packed){ .index = index };
	if (check_spec(spec) == -1 || lay_out(header, spec) == -1)
		return -1;
	header->fn = spec->fn;
	header->arg = spec->arg;
	header->tag = spec->tag;
	header->timeout = clock_span(spec->timeout_ms);
	if (spec->arg_size > 0) {
		header->flags |= PACKED_ARG;
		header->arg_size = spec->arg_size;
	}
	if (spec->directory != NULL)
		header->flags |= PACKED_DIRECTORY;
	if (spec->environment != NULL)
		header->flags |= PACKED_ENVIRONMENT;
	return 0;
}

/* size is that of the head or of the whole block. */
static void
fill(struct packed *packed, const struct packed *header, size_t size, const weft_spec *spec)
{
	*packed = *header;
	fill_head(packed, header, spec);
	if (size > header->input_offset)
		memset(mempcpy((char *)packed + header->input_offset, spec->input.data,
		           header->input_size),
		    0, size - header->input_offset - header->input_size);
}

static struct packed *
pack(struct buffer *buffer, const weft_spec *spec, size_t index, bool with_input)
{
	struct packed header, *packed;
	size_t size;

	if (plan(&header, spec, index) == -1)
		return NULL;
	size = with_input ? header.size : header.input_offset;
	if ((packed = buffer_reserve(buffer, size)) == NULL)
		return NULL;
	fill(packed, &header, size, spec);
	buffer_commit(buffer, size);
	return packed;
}

int
spec_pack_into(struct packed *room, size_t size, const weft_spec *spec, size_t index)
{
	struct packed header;

	if (plan(&header, spec, index) == -1)
		return -1;
	if (header.size > size)
		return fail(E2BIG);
	fill(room, &header, header.size, spec);
	return 0;
}

struct packed *
spec_pack(struct buffer *buffer, const weft_spec *spec, size_t index)
{
	return pack(buffer, spec, index, true);
}

struct packed *
spec_pack_head(struct buffer *buffer, const weft_spec *spec, size_t index)
{
	return pack(buffer, spec, index, false);
}

static char *
take_strings(char *text, char **pointers, size_t count)
{
	for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
		pointers[i] = text;
	pointers[count] = NULL;
	return text;
}

/* Returns what follows them. */
static char *
take_paths(const struct packed *packed, struct packed_strings *strings)
{
	char *text = (char *)(packed_descriptors(packed) + packed->descriptor_count);

	if (packed->flags & PACKED_DIRECTORY) {
		strings->directory = text;
		text += strlen(text) + 1;
	}
	if (packed->flags & PACKED_GRANTS) {
		for (strings->grants = text; *text != '\0';)
			text += strlen(text) + 1;
		text++;
	}
	return text;
}

struct packed_strings
packed_paths(const struct packed *packed)
{
	struct packed_strings strings = { 0 };

	take_paths(packed, &strings);
	return strings;
}

struct packed_strings
packed_unpack(const struct packed *packed, char **pointers)
{
	struct packed_strings strings = { .argv = pointers };
	char *text = take_paths(packed, &strings);

	text = take_strings(text, strings.argv, packed->argument_count);
	if (packed->flags & PACKED_ENVIRONMENT) {
		strings.environment = pointers + packed->argument_count + 1;
		take_strings(text, strings.environment, packed->variable_count);
	}
	return strings;
}

weft_bytes
packed_input(const struct packed *packed)
{
	if (packed->input_size == 0)
		return no_bytes;
	return (weft_bytes){ (const char *)packed + packed->input_offset, packed->input_size };
}

void *
packed_arg(const struct packed *packed)
{
	if (!(packed->flags & PACKED_ARG))
		return packed->arg;
	return (char *)packed + packed->input_offset - aligned(packed->arg_size);
}
