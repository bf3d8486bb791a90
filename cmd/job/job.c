#include "job/job.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { VALUES_IN_NAME = 4, ALLOCATION_OVERHEAD = 16 };

struct item *
item_new(struct span values, const char *refusal)
{
	size_t extra = refusal != NULL ? strlen(refusal) + 1 : 0;
	struct item *item = allocate(sizeof(*item) + values.size + extra);

	item->size = values.size;
	memcpy(item->values, values.data, values.size);
	if (refusal != NULL)
		item->refusal = memcpy(item->values + values.size, refusal, extra);
	return item;
}

struct span
item_values(const struct item *item)
{
	return (struct span){ item->values, item->size };
}

struct job *
job_new(uint64_t number)
{
	struct job *job = allocate(sizeof(*job));

	job->number = number;
	job->slot = 1;
	job->needs[NEED_SLOTS] = 1;
	STAILQ_INIT(&job->items);
	return job;
}

void
job_add_item(struct job *job, struct item *item)
{
	STAILQ_INSERT_TAIL(&job->items, item, link);
	job->item_bytes += sizeof(*item) + item->size + ALLOCATION_OVERHEAD;
	job->value_count += count_strings(item_values(item));
}

void
job_refuse(struct job *job, const char *why)
{
	if (job->refusal == NULL && why != NULL)
		job->refusal = checked(strdup(why));
}

void
job_refuse_about(struct job *job, const char *lead, const char *path, const char *format, ...)
{
	struct text why = { 0 };
	va_list arguments;

	text_printf(&why, "%s %s: ", lead, quoted(path));
	va_start(arguments, format);
	text_vprintf(&why, format, arguments);
	va_end(arguments);
	job_refuse(job, why.data);
	text_free(&why);
}

void
job_lose_output(struct job *job, int *first_error)
{
	job->unwritten.error = errno;
	if (*first_error == 0)
		*first_error = errno;
}

static void
free_items(struct job *job)
{
	struct item *item, *next;

	STAILQ_FOREACH_SAFE(item, &job->items, link, next)
		free(item);
	STAILQ_INIT(&job->items);
}

bool
job_park(struct job *job)
{
	struct text packed = { 0 };
	const struct item *item;

	STAILQ_FOREACH(item, &job->items, link)
		text_add(&packed, item, sizeof(*item) + item->size);
	if (spool_add(&job->parked, text_span(&packed), SPOOL_FOR_LATER) == 0)
		free_items(job);
	else
		spool_clear(&job->parked);
	text_free(&packed);
	return job->parked.size > 0;
}

void
job_unpark(struct job *job)
{
	struct text packed = { 0 };
	struct span bytes;

	for (; job->parked.size > 0; spool_drop(&job->parked, bytes.size)) {
		if (spool_peek(&job->parked, &bytes) == -1)
			err(EXIT_TROUBLE, "temporary file");
		text_add(&packed, bytes.data, bytes.size);
	}
	for (size_t at = 0; at < packed.size;) {
		struct item head, *item;

		memcpy(&head, packed.data + at, sizeof(head));
		item = item_new((struct span){ packed.data + at + sizeof(head), head.size }, NULL);
		item->occurrence = head.occurrence;
		STAILQ_INSERT_TAIL(&job->items, item, link);
		at += sizeof(head) + head.size;
	}
	text_free(&packed);
}

const char *const *
job_values(const struct job *job)
{
	static const char **values;
	const struct item *item;
	size_t count = 0;

	STAILQ_FOREACH(item, &job->items, link)
		for (const char *value = NULL; next_string(item_values(item), &value);) {
			APPEND(values, count, value);
		}
	return values;
}

struct substitution
job_substitution(const struct job *job)
{
	return (struct substitution){ .values = job_values(job),
		.count = job->value_count,
		.number = job->number,
		.slot = job->slot,
		.output = job->draft_path.size > 0 ? job->draft_path.data : job->output_name };
}

const char *const *
job_command(const struct job *job, struct template *template)
{
	struct substitution with = job_substitution(job);

	return template_expand(template, &with);
}

void
job_word(const struct job *job, const struct template *template, const char *word, struct text *out,
    struct text *from_item)
{
	struct substitution with = job_substitution(job);

	template_expand_word(template, word, &with, out, from_item);
}

void
job_show(const struct job *job, struct template *template, enum quoting quoting, struct text *out)
{
	struct substitution with = job_substitution(job);

	with.output = job->output_name;
	template_show(template, &with, quoting, out);
}

const char *
job_name(const struct job *job)
{
	static struct text name;
	const char *const *values = job_values(job);

	text_resize(&name, 0);
	if (job->input_size > 0) {
		text_printf(&name, "block %" PRIu64, job->number);
		return name.data;
	}
	if (job->value_count == 0)
		return "the job";
	for (size_t i = 0; i < MIN(job->value_count, VALUES_IN_NAME); i++)
		text_printf(&name, "%s%s", i > 0 ? " " : "", quoted(values[i]));
	if (job->value_count > VALUES_IN_NAME)
		text_printf(&name, " and %zu more", job->value_count - VALUES_IN_NAME);
	return name.data;
}

void
job_free(struct job *job)
{
	free_items(job);
	for (int i = 0; i < STREAMS; i++) {
		spool_clear(&job->streams[i].held);
		spool_clear(&job->streams[i].for_table);
		spool_clear(&job->unwritten.spools[i]);
	}
	spool_clear(&job->parked);
	text_free(&job->input);
	free(job->refusal);
	free(job->output_name);
	free(job->output_path);
	text_free(&job->failure);
	text_free(&job->last_errors);
	free(job->results_place);
	free(job->explanation);
	free(job->given_row);
	free(job);
}
