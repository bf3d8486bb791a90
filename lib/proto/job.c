#include "proto/job.h"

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
	return roundup(size, alignof(struct job));
}

static struct amounts
limits_in(const weft_spec *spec)
{
	return (struct amounts){ { spec->resident_bytes, cpu_limit(spec->cpu_seconds, spec->cpu_ms),
	    spec->pids } };
}

static int
lay_out(struct job *job, const weft_spec *spec)
{
	uint64_t text = spec->directory != NULL ? strlen(spec->directory) + 1 : 0;
	size_t input = spec->input.size, head = sizeof(*job);
	struct amounts limits = limits_in(spec);

	if (spec->grants != NULL) {
		job->error = (uint16_t)spec->grants->error;
		job->flags |= JOB_GRANTS;
		text += spec->grants->grants_size + 1;
	}
	job->argument_count = measure(spec->argv, &text);
	job->variable_count = measure(spec->environment, &text);
	if (text > WEFT_MAX_INPUT_BYTES || input > WEFT_MAX_INPUT_BYTES - text)
		return fail(E2BIG);
	if (has_limits(&limits)) {
		job->flags |= JOB_LIMITS;
		head += sizeof(limits);
	}
	job->descriptor_count = (uint8_t)spec->descriptor_count;
	job->input_offset = (uint32_t)aligned(
	    head + spec->descriptor_count * sizeof(weft_descriptor) + (size_t)text);
	job->input_size = (uint32_t)input;
	job->size = job->input_offset + (uint32_t)aligned(input > 0 ? input + 1 : 0);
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
fill_head(struct job *job, const weft_spec *spec)
{
	char *start = (char *)job, *end = (char *)job_descriptors(job);

	if (job->flags & JOB_LIMITS)
		*(struct amounts *)(job + 1) = limits_in(spec);
	if (spec->descriptor_count > 0)
		end = mempcpy(
		    end, spec->descriptors, job->descriptor_count * sizeof(weft_descriptor));
	end = put_strings(end, &spec->directory, spec->directory != NULL);
	if (spec->grants != NULL)
		end = put_grants(end, spec->grants);
	end = put_strings(end, spec->argv, job->argument_count);
	end = put_strings(end, spec->environment, job->variable_count);
	memset(end, 0, (size_t)(start + job->input_offset - end));
}

static struct job *
pack(struct buffer *buffer, const weft_spec *spec, size_t index, bool with_input)
{
	struct job header = { .index = index }, *job;
	size_t size;

	if (check_spec(spec) == -1 || lay_out(&header, spec) == -1)
		return NULL;
	header.fn = spec->fn;
	header.arg = spec->arg;
	header.tag = spec->tag;
	header.timeout = clock_span(spec->timeout_ms);
	if (spec->directory != NULL)
		header.flags |= JOB_DIRECTORY;
	if (spec->environment != NULL)
		header.flags |= JOB_ENVIRONMENT;

	size = with_input ? header.size : header.input_offset;
	if ((job = buffer_reserve(buffer, size)) == NULL)
		return NULL;
	*job = header;
	fill_head(job, spec);
	if (size > job->input_offset)
		memset(mempcpy((char *)job + job->input_offset, spec->input.data, job->input_size),
		    0, size - job->input_offset - job->input_size);
	buffer_commit(buffer, size);
	return job;
}

struct job *
job_pack(struct buffer *buffer, const weft_spec *spec, size_t index)
{
	return pack(buffer, spec, index, true);
}

struct job *
job_pack_head(struct buffer *buffer, const weft_spec *spec, size_t index)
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
take_paths(const struct job *job, struct job_strings *strings)
{
	char *text = (char *)(job_descriptors(job) + job->descriptor_count);

	if (job->flags & JOB_DIRECTORY) {
		strings->directory = text;
		text += strlen(text) + 1;
	}
	if (job->flags & JOB_GRANTS) {
		for (strings->grants = text; *text != '\0';)
			text += strlen(text) + 1;
		text++;
	}
	return text;
}

struct job_strings
job_paths(const struct job *job)
{
	struct job_strings strings = { 0 };

	take_paths(job, &strings);
	return strings;
}

struct job_strings
job_unpack(const struct job *job, char **pointers)
{
	struct job_strings strings = { .argv = pointers };
	char *text = take_paths(job, &strings);

	text = take_strings(text, strings.argv, job->argument_count);
	if (job->flags & JOB_ENVIRONMENT) {
		strings.environment = pointers + job->argument_count + 1;
		take_strings(text, strings.environment, job->variable_count);
	}
	return strings;
}

weft_bytes
job_input(const struct job *job)
{
	if (job->input_size == 0)
		return no_bytes;
	return (weft_bytes){ (const char *)job + job->input_offset, job->input_size };
}
