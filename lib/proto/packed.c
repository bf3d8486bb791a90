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
	if (spec->grants != NULL && spec->grants->permissions != 0)
		return fail(EINVAL);
	if (spec->reserved_half != 0 ||
	    memcmp(spec->reserved, blank.reserved, sizeof(blank.reserved)) != 0)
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
		packed->error = (uint16_t)spec->grants->error;
		packed->flags |= PACKED_GRANTS;
		text += spec->grants->grants_size + 1;
	}
	packed->argument_count = measure(spec->argv, &text);
	packed->variable_count = measure(spec->environment, &text);
	if (text > WEFT_MAX_INPUT_BYTES || input > WEFT_MAX_INPUT_BYTES - text)
		return fail(E2BIG);
	if (has_limits(&limits)) {
		packed->flags |= PACKED_LIMITS;
		head += sizeof(limits);
	}
	packed->descriptor_count = (uint8_t)spec->descriptor_count;
	packed->input_offset = (uint32_t)aligned(
	    head + spec->descriptor_count * sizeof(weft_descriptor) + (size_t)text);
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

/* The padding is zeroed, or it would carry pieces of earlier tasks to this one's worker. */
static void
fill_head(struct packed *packed, const weft_spec *spec)
{
	char *start = (char *)packed, *end = (char *)packed_descriptors(packed);

	if (packed->flags & PACKED_LIMITS)
		*(struct amounts *)(packed + 1) = limits_in(spec);
	if (spec->descriptor_count > 0)
		end = mempcpy(
		    end, spec->descriptors, packed->descriptor_count * sizeof(weft_descriptor));
	end = put_strings(end, &spec->directory, spec->directory != NULL);
	if (spec->grants != NULL)
		end = put_grants(end, spec->grants);
	end = put_strings(end, spec->argv, packed->argument_count);
	end = put_strings(end, spec->environment, packed->variable_count);
	memset(end, 0, (size_t)(start + packed->input_offset - end));
}

static struct packed *
pack(struct buffer *buffer, const weft_spec *spec, size_t index, bool with_input)
{
	struct packed header = { .index = index }, *packed;
	size_t size;

	if (check_spec(spec) == -1 || lay_out(&header, spec) == -1)
		return NULL;
	header.fn = spec->fn;
	header.arg = spec->arg;
	header.tag = spec->tag;
	header.timeout = clock_span(spec->timeout_ms);
	if (spec->directory != NULL)
		header.flags |= PACKED_DIRECTORY;
	if (spec->environment != NULL)
		header.flags |= PACKED_ENVIRONMENT;

	size = with_input ? header.size : header.input_offset;
	if ((packed = buffer_reserve(buffer, size)) == NULL)
		return NULL;
	*packed = header;
	fill_head(packed, spec);
	if (size > packed->input_offset)
		memset(mempcpy((char *)packed + packed->input_offset, spec->input.data,
		           packed->input_size),
		    0, size - packed->input_offset - packed->input_size);
	buffer_commit(buffer, size);
	return packed;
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
