#include "job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/quote.h"

enum { VALUES_IN_NAME = 4, ALLOCATION_OVERHEAD = 16 };

struct item *
item_new(struct span values)
{
	struct item *item = allocate(sizeof(*item) + values.size);

	item->size = values.size;
	memcpy(item->values, values.data, values.size);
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
	job->weight = sizeof(*job) + ALLOCATION_OVERHEAD;
	job->slot = 1;
	STAILQ_INIT(&job->items);
	return job;
}

void
job_add_item(struct job *job, struct item *item)
{
	STAILQ_INSERT_TAIL(&job->items, item, link);
	job->weight += sizeof(*item) + item->size + ALLOCATION_OVERHEAD;
	for (const char *value = NULL; next_string(item_values(item), &value);)
		job->value_count++;
}

const char *const *
job_values(const struct job *job)
{
	static const char **values;
	const struct item *item;
	size_t count = 0;

	STAILQ_FOREACH(item, &job->items, link)
		for (const char *value = NULL; next_string(item_values(item), &value);) {
			values = grow(values, count, sizeof(*values));
			values[count++] = value;
		}
	return values;
}

const char *const *
job_command(const struct job *job, struct template *template)
{
	struct substitution with = { job_values(job), job->value_count, job->number, job->slot };

	return template_expand(template, &with);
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
	for (size_t i = 0; i < MIN(job->value_count, VALUES_IN_NAME); i++)
		text_printf(&name, "%s%s", i > 0 ? " " : "", quoted(values[i]));
	if (job->value_count > VALUES_IN_NAME)
		text_printf(&name, " and %zu more", job->value_count - VALUES_IN_NAME);
	return name.data;
}

void
job_free(struct job *job)
{
	struct item *item, *next;

	STAILQ_FOREACH_SAFE(item, &job->items, link, next)
		free(item);
	for (int i = 0; i < STREAMS; i++)
		spool_clear(&job->streams[i].held);
	text_free(&job->input);
	free(job);
}
