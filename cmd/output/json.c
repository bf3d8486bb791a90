#include "output/json.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/quote.h"
#include "output/writer.h"

/* Seconds since the Epoch, to the microsecond. */
enum { DIGITS = 16 };

static bool
is_at(const struct stat *status, const char *path)
{
	struct stat other;

	return path != NULL && stat(path, &other) == 0 && S_ISREG(other.st_mode) &&
	    other.st_dev == status->st_dev && other.st_ino == status->st_ino;
}

static bool
is_input(int fd, const struct stat *status, const struct options *o)
{
	for (size_t i = 0; i < o->input.source_count; i++) {
		const char *path = o->input.sources[i].path;

		if (path != NULL && strcmp(path, "-") == 0 ?
		        S_ISREG(status->st_mode) && is_same_file(fd, STDIN_FILENO) :
		        is_at(status, path))
			return true;
	}
	return is_at(status, o->control.slots_file);
}

/* A kill may have cut the last line short, and it must not spoil the next. */
static int
end_last_line(int fd, const char *path, off_t size)
{
	int reader = size > 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	char last = '\n';

	if (reader != -1) {
		read_at(reader, &last, 1, (uint64_t)size - 1);
		close(reader);
	}
	return last == '\n' || write(fd, "\n", 1) == 1 ? 0 : -1;
}

void
json_lines_open(struct json_lines *lines, const struct options *o, struct template *template)
{
	const char *path = o->output.json;
	struct stat status;

	*lines = (struct json_lines){ .template = template, .fd = -1 };
	if (path == NULL)
		return;
	lines->fd = strcmp(path, "-") == 0 ?
	    fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) :
	    open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0666);
	if (lines->fd == -1 || fstat(lines->fd, &status) == -1)
		err(EXIT_TROUBLE, "%s", quoted(path));
	lines->stream = is_same_file(lines->fd, STDOUT_FILENO) ? STREAM_OUT : STREAM_ERR;
	lines->is_shared = lines->stream == STREAM_OUT || is_same_file(lines->fd, STDERR_FILENO);
	if (o->output.joblog != NULL && S_ISREG(status.st_mode) &&
	    (lines->is_shared || is_at(&status, o->output.joblog)))
		errx(EXIT_TROUBLE, "with --joblog, --json needs a file of its own");
	if (is_input(lines->fd, &status, o))
		errx(EXIT_TROUBLE, "--json %s would overwrite the input", quoted(path));
}

int
json_lines_start(struct json_lines *lines, const struct options *o)
{
	struct stat status;

	if (lines->fd == -1 || fstat(lines->fd, &status) == -1 || !S_ISREG(status.st_mode) ||
	    lines->is_shared)
		return 0;
	return o->output.resume != RESUME_NOT ?
	    end_last_line(lines->fd, o->output.json, status.st_size) :
	    ftruncate(lines->fd, 0);
}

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

static double
seconds(int64_t ns)
{
	int64_t microseconds = ns / 1000;

	return (double)microseconds / 1e6;
}

static json_t *
describe(const struct json_lines *lines, const struct job *job)
{
	const struct result *result = &job->result;
	const char *const *argv;
	size_t count = 0;
	json_t *line = checked(json_pack("{sI ss ss si si sf sf sf sI}", "seq",
	    (json_int_t)job->number, "kind", weft_kind_name(result->kind), "cause",
	    weft_cause_name(result->cause), "code", result->code, "tries", job->tries, "start",
	    seconds(result->started_ns), "runtime", seconds(result->wall_ns), "cpu_time",
	    seconds(result->cpu_ns), "peak_memory", (json_int_t)result->peak_bytes));

	set_strings(line, "values", "values_hex", job_values(job), job->value_count);
	for (argv = job_command(job, lines->template); argv[count] != NULL;)
		count++;
	set_strings(line, "command", "command_hex", argv, count);
	return line;
}

/* A line that does not fit is taken out of a file again. */
static int
write_line(int fd, struct span line)
{
	for (size_t at = 0; at < line.size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, line.data + at, line.size - at));
		int error = errno;

		if (written != -1) {
			at += (size_t)written;
			continue;
		}
		if (at > 0 && ftruncate(fd, lseek(fd, 0, SEEK_CUR) - (off_t)at) == -1)
			errno = error;
		return -1;
	}
	return 0;
}

void
json_lines_write(struct json_lines *lines, const struct job *job)
{
	json_t *line;
	char *text;
	size_t size;

	if (lines->fd == -1 || lines->error != 0 || job->kept != NULL)
		return;
	line = describe(lines, job);
	text = checked(json_dumps(line, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS)));
	text[size = strlen(text)] = '\n';
	if (lines->is_shared)
		writer_write_line(lines->stream, (struct span){ text, size + 1 });
	else if (write_line(lines->fd, (struct span){ text, size + 1 }) == -1)
		lines->error = errno;
	free(text);
	json_decref(line);
}

void
json_lines_close(struct json_lines *lines)
{
	if (lines->fd != -1)
		close(lines->fd);
}
