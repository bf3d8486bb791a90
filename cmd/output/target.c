#include "output/target.h"

#include <bsd/sys/time.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "job/path.h"
#include "log/sidecar.h"
#include "output/stage.h"

/* Adds a directory's absolute path, without links as far as it exists, and with a slash. */
static void
resolve(struct text *path, struct span directory)
{
	size_t size = directory.size;
	char *real;

	for (;; size--) {
		char *start;

		if (size > 0 && directory.data[size - 1] != '/')
			continue;
		start = checked(size > 0 ? strndup(directory.data, size) : strdup("."));
		real = realpath(start, NULL);
		free(start);
		if (real != NULL || size == 0)
			break;
	}
	text_printf(path, "%s/", real == NULL ? "." : strcmp(real, "/") == 0 ? "" : real);
	free(real);
	while (size < directory.size) {
		size_t length = strcspn(directory.data + size, "/") + 1;

		if (length > 2 || (length == 2 && directory.data[size] != '.'))
			text_add(path, directory.data + size, length);
		size += length;
	}
}

static void
put_directory(struct targets *targets, struct text *path, struct span directory)
{
	if (targets->resolved.size == 0 || directory.size != targets->typed.size ||
	    memcmp(directory.data, text_string(&targets->typed), directory.size) != 0) {
		text_resize(&targets->typed, 0);
		text_add(&targets->typed, directory.data, directory.size);
		text_resize(&targets->resolved, 0);
		resolve(&targets->resolved, directory);
	}
	text_add(path, targets->resolved.data, targets->resolved.size);
}

static void
sweep_once(struct targets *targets, struct span directory)
{
	uint64_t *is_swept = hash_map_at(&targets->swept, span_hash(directory));

	if (!*is_swept && !targets->options->command.dry_run)
		stage_sweep(directory);
	*is_swept = true;
}

/* Keeps jobs from writing to a path, which has no links and may be NULL.  It frees the path. */
static void
reserve(struct targets *targets, char *path, const char *owner)
{
	if (path == NULL)
		return;
	*hash_map_at(&targets->owners, span_hash(span_of(path))) = targets->names.size + 1;
	text_add(&targets->names, owner, strlen(owner) + 1);
	free(path);
}

static char *
real_path(const char *path)
{
	return path != NULL ? realpath(path, NULL) : NULL;
}

/* A job that took one of these names would destroy the list or the record of all the others. */
static void
reserve_own_files(struct targets *targets, const struct options *o)
{
	char *log = real_path(o->output.joblog);

	for (int kind = 0; log != NULL && kind < SIDECARS_OF_LOG; kind++) {
		struct text path = { 0 };

		text_printf(&path, "%s%s", log, SIDECARS[kind].suffix);
		reserve(targets, path.data, "--joblog");
	}
	reserve(targets, log, "--joblog");
	reserve(targets, real_path(o->output.json), "--json");
	reserve(targets, real_path(o->output.results), "--results");
	for (size_t i = 0; i < o->input.list_count; i++) {
		const char *path = o->input.origins[i].path;

		reserve(targets,
		    path != NULL && strcmp(path, "-") == 0 ? name_of_file(STDIN_FILENO) :
		                                             real_path(path),
		    "the input");
	}
}

void
targets_init(struct targets *targets, const struct options *o, const struct template *template)
{
	const char *word = o->output.output;
	struct text fixed = { 0 };

	*targets = (struct targets){ .options = o, .template = template };
	if (word == NULL)
		return;
	reserve_own_files(targets, o);
	put_directory(
	    targets, &fixed, (struct span){ word, path_fixed_size(word, o->command.syntax) });
	sweep_once(targets, text_span(&fixed));
	text_free(&fixed);
}

/* Returns why the job cannot have that path, or NULL. */
static const char *
make_path(struct targets *targets, struct text *path, const char *whole, bool item_comes_first)
{
	const struct options *o = targets->options;
	const char *name = basename(whole);
	size_t trusted = item_comes_first ? (size_t)(name - whole) :
	                                    path_fixed_size(o->output.output, o->command.syntax);

	if (*name == '\0' || is_one_of(name, ". .."))
		return "that is no name for a file";
	put_directory(targets, path, (struct span){ whole, trusted });
	return path_put_plain(path, whole + trusted) ? NULL : "it goes through ..";
}

/* A job may claim its path more than once. */
static void
claim(struct targets *targets, struct job *job)
{
	uint64_t *owner = hash_map_at(&targets->owners, span_hash(span_of(job->output_path)));
	char start[32];
	int length = snprintf(start, sizeof(start), "job %" PRIu64 ", ", job->number);

	if (*owner == 0) {
		*owner = targets->names.size + 1;
		text_printf(&targets->names, "%s%s", start, job_name(job));
		text_putc(&targets->names, '\0');
	} else if (strncmp(targets->names.data + *owner - 1, start, (size_t)length) != 0) {
		job_refuse_about(job, "its --output", job->output_name, "it is also that of %s",
		    targets->names.data + *owner - 1);
	}
}

void
targets_assign(struct targets *targets, struct job *job)
{
	const struct options *o = targets->options;
	struct text whole = { 0 }, from_item = { 0 }, path = { 0 }, name = { 0 };
	const char *problem;

	job_word(job, targets->template, o->output.output, &whole, &from_item);
	problem = make_path(targets, &path, text_string(&whole), *text_string(&from_item));
	/* A command would take it for an option. */
	text_printf(&name, "%s%s", *text_string(&whole) == '-' ? "./" : "", text_string(&whole));
	job->output_name = name.data;
	if (problem != NULL) {
		job_refuse_about(job, "cannot write", job->output_name, "%s", problem);
	} else {
		job->output_path = checked(strdup(path.data));
		job->item_bytes += name.size + path.size;
		sweep_once(
		    targets, (struct span){ path.data, (size_t)(basename(path.data) - path.data) });
		claim(targets, job);
	}
	text_free(&whole);
	text_free(&from_item);
	text_free(&path);
}

/* A directory does not count, since writing the output into it would make it newer. */
static bool
is_newer_file(const char *path, const struct stat *output)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	    timespeccmp(&status.st_mtim, &output->st_mtim, >);
}

/* A value may be a path from weft's directory, or from the job's. */
bool
targets_is_fresh(const struct targets *targets, const struct job *job)
{
	const char *workdir = targets->options->command.workdir;
	struct text path = { 0 };
	const char *const *values;
	struct stat output;
	bool is_fresh = stat(job->output_path, &output) == 0 && S_ISREG(output.st_mode);
	size_t start;

	if (workdir != NULL)
		job_word(job, targets->template, workdir, &path, NULL);
	start = path.size;
	values = job_values(job);
	for (size_t i = 0; is_fresh && i < job->value_count; i++) {
		text_resize(&path, start);
		text_printf(&path, "/%s", values[i]);
		is_fresh = !is_newer_file(values[i], &output) &&
		    !(workdir != NULL && is_newer_file(path.data, &output));
	}
	text_free(&path);
	return is_fresh;
}
