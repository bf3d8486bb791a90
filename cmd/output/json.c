#include "output/json.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "job/reason.h"
#include "output/writer.h"

/* JSON has no way to write bytes that are not UTF-8. */
static json_t *
readable(const char *string, bool *is_exact)
{
	json_t *json = json_string(string);
	struct text text = { 0 };

	if (json != NULL)
		return json;
	*is_exact = false;
	for (; *string != '\0'; string++)
		if ((unsigned char)*string < 0x80)
			text_putc(&text, *string);
		else
			text_puts(&text, "\xef\xbf\xbd");
	json = json_string(text.data);
	text_free(&text);
	return json;
}

static json_t *
in_hex(const char *string)
{
	struct text text = { 0 };
	json_t *json;

	for (; *string != '\0'; string++)
		text_printf(&text, "%02x", (unsigned char)*string);
	json = json_string(text_string(&text));
	text_free(&text);
	return json;
}

static void
stored(int result)
{
	if (result == -1)
		checked(NULL);
}

static void
set_strings(
    json_t *line, const char *key, const char *hex_key, const char *const *strings, size_t count)
{
	json_t *array = json_array();
	bool is_exact = true;

	for (size_t i = 0; i < count; i++)
		stored(json_array_append_new(array, readable(strings[i], &is_exact)));
	stored(json_object_set_new(line, key, array));
	if (is_exact)
		return;
	array = json_array();
	for (size_t i = 0; i < count; i++)
		stored(json_array_append_new(array, in_hex(strings[i])));
	stored(json_object_set_new(line, hex_key, array));
}

static void
set_text(json_t *line, const char *key, const char *string)
{
	bool is_exact;

	if (*string != '\0')
		stored(json_object_set_new(line, key, readable(string, &is_exact)));
}

static bool
has_groups(const struct options *o)
{
	return o->input.fill || o->input.max_items > 1;
}

/* Where a job can have several rows, each name has an array. */
static void
set_named(json_t *line, const struct record_file *file, const struct job *job)
{
	const char *const *values = job_values(job);
	json_t *named = checked(json_object());
	bool is_exact;

	for (size_t i = 0; i < file->name_count; i++) {
		json_t *name = checked(readable(file->names[i], &is_exact)), *all = json_array();

		for (size_t at = i; at < job->value_count; at += file->name_count)
			stored(json_array_append_new(all, readable(values[at], &is_exact)));
		if (json_array_size(all) > 0)
			stored(json_object_set(named, json_string_value(name),
			    has_groups(file->options) ? all : json_array_get(all, 0)));
		json_decref(all);
		json_decref(name);
	}
	stored(json_object_set_new(line, "named", named));
}

static void
set_occurrence(json_t *line, const struct record_file *file, const struct job *job)
{
	json_t *all = json_array();
	const struct item *item;

	STAILQ_FOREACH(item, &job->items, link)
		stored(json_array_append_new(all, json_integer((json_int_t)item->occurrence)));
	stored(json_object_set(
	    line, "occurrence", file->options->input.fill ? all : json_array_get(all, 0)));
	json_decref(all);
}

static void
set_command(json_t *line, const struct record_file *file, const struct job *job)
{
	const char *const *argv = job_command(job, file->template);
	struct text shown = { 0 };
	size_t count = 0;

	while (argv[count] != NULL)
		count++;
	set_strings(line, "command", "command_hex", argv, count);
	job_show(job, file->template, QUOTE_PORTABLE, &shown);
	set_text(line, "command_line", text_string(&shown));
	text_free(&shown);
}

/* All but the members that put_numbers writes. */
static json_t *
describe(const struct record_file *file, const struct job *job)
{
	json_t *line = checked(json_object());
	struct text reason = { 0 };

	reason_put(&reason, job, file->options, file->template);
	set_text(line, "limit", reason_limit(&job->result));
	set_text(line, "reason", text_string(&reason));
	text_free(&reason);
	set_strings(line, "values", "values_hex", job_values(job), job->value_count);
	if (file->names != NULL)
		set_named(line, file, job);
	if (STAILQ_FIRST(&job->items)->occurrence != 0)
		set_occurrence(line, file, job);
	if (job->output_name != NULL)
		set_text(line, "output", job->output_name);
	set_command(line, file, job);
	return line;
}

/* The digits are written directly, since a double would print as 0.07052899999999999. */
static void
put_seconds(struct text *line, const char *key, int64_t ns)
{
	text_printf(
	    line, "\"%s\":%" PRId64 ".%06" PRId64 ",", key, ns / 1000000000, ns / 1000 % 1000000);
}

static void
put_numbers(struct text *line, const struct job *job)
{
	const weft_outcome *result = &job->result;

	text_printf(line,
	    "\"seq\":%" PRIu64 ",\"kind\":\"%s\",\"cause\":\"%s\",\"code\":%d,\"tries\":%d,",
	    job->number, weft_kind_name(result->kind), weft_cause_name(result->cause), result->code,
	    job->tries);
	put_seconds(line, "start", result->started_ns);
	put_seconds(line, "runtime", result->wall_ns);
	put_seconds(line, "cpu_time", result->cpu_ns);
	text_printf(line, "\"peak_memory\":%" PRIu64 ",", result->peak_memory);
}

static void
put_line(struct text *line, const struct record_file *file, const struct job *job)
{
	json_t *rest = describe(file, job);
	char *members = checked(json_dumps(rest, JSON_COMPACT | JSON_EMBED));

	text_putc(line, '{');
	put_numbers(line, job);
	text_printf(line, "%s}\n", members);
	free(members);
	json_decref(rest);
}

/*
 * A line for weft's own stdout or stderr normally joins the writer's queue.  With a log it must be
 * known to be written before the job's row is, and a pipe can lose it, so it is written directly.
 */
static bool
goes_through_writer(const struct record_file *file)
{
	return file->is_shared && !(file->log->path != NULL && writer_is_pipe(file->stream));
}

struct appended
json_add(struct record_file *file, const struct job *job)
{
	struct spool record = { 0 };
	struct text line = { 0 };

	if (file->path == NULL)
		return (struct appended){ 0 };
	if (file->is_shared && !goes_through_writer(file) && writer_yield_line(file->stream))
		text_putc(&line, '\n');
	put_line(&line, file, job);
	if (goes_through_writer(file))
		writer_write_line(file->stream, text_span(&line));
	else if (spool_add(&record, text_span(&line), SPOOL_FOR_NOW) == -1)
		outlet_break(&file->outlet, errno);
	text_free(&line);
	return record_file_add(file, &record);
}
