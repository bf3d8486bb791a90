/*
 * Links are followed only in what the user typed, and only once, before any job has run.  From
 * then on neither an item nor a job that may write there can lead a path elsewhere.
 */
#include "run/allowed.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "job/path.h"

/* Steps through both options' paths.  Returns false after the last. */
static bool
find_path(const struct options *o, size_t i, struct allowed_pattern *path)
{
	const struct strings readable = o->confine.readable, writable = o->confine.writable;

	if (i >= readable.count + writable.count)
		return false;
	*path = (struct allowed_pattern){ .access = WEFT_READ | WEFT_EXECUTE };
	if (i < readable.count) {
		path->option = "--allow-read";
		path->word = readable.at[i];
	} else {
		path->option = "--allow-write";
		path->word = writable.at[i - readable.count];
		path->access |= WEFT_WRITE;
	}
	return true;
}

bool
allowed_add_words(struct template *template, const struct options *o, struct text *error)
{
	struct allowed_pattern path;

	for (size_t i = 0; find_path(o, i, &path); i++)
		if (placeholder_within(path.word, o->command.syntax) &&
		    !template_add_word(
		        template, path.option, path.word, USED_AS_ALLOWED_PATH, error))
			return false;
	return true;
}

void
allowed_add_fixed(weft_sandbox *sandbox, const struct options *o)
{
	struct allowed_pattern path;

	for (size_t i = 0; find_path(o, i, &path); i++)
		if (!placeholder_within(path.word, o->command.syntax) &&
		    weft_allow_path(sandbox, path.word, path.access) == -1)
			err(EXIT_TROUBLE, "cannot allow %s", quoted(path.word));
}

static void
resolve_directory(struct allowed_pattern *path, const struct options *o)
{
	bool is_hidden;
	char *typed;

	path->fixed = path_fixed_size(path->word, o->command.syntax);
	typed = checked(path->fixed > 0 ? strndup(path->word, path->fixed) : strdup("."));
	if ((path->directory = realpath(typed, NULL)) == NULL)
		err(EXIT_TROUBLE, "cannot allow %s", quoted(typed));
	is_hidden = o->confine.contain && path_has_scratch_link(typed);
	free(typed);
	if (is_hidden)
		errx(EXIT_TROUBLE, "%s: under --contain, jobs can reach that directory only as %s",
		    path->option, quoted(path->directory));
}

void
allowed_init(struct allowed_paths *allowed, const struct options *o)
{
	struct allowed_pattern path;

	*allowed = (struct allowed_paths){ .is_confined = o->confine.sandbox };
	for (size_t i = 0; find_path(o, i, &path); i++) {
		if (!placeholder_within(path.word, o->command.syntax))
			continue;
		resolve_directory(&path, o);
		APPEND(allowed->patterns, allowed->count, path);
	}
}

/* Returns why the path cannot be allowed, or NULL. */
static const char *
allow(weft_sandbox *sandbox, const struct allowed_pattern *pattern, const char *path)
{
	struct text whole = { 0 };
	const char *problem = NULL;

	if (pattern->fixed > 0 || *path != '/')
		text_printf(&whole, "%s/", pattern->directory);
	text_puts(&whole, path + pattern->fixed);
	if (weft_allow_beneath(sandbox, "/", whole.data, pattern->access) == -1)
		problem = errno == EINVAL ? "it goes through .." : strerror(errno);
	text_free(&whole);
	return problem;
}

static void
allow_for_values(weft_sandbox *sandbox, const struct allowed_pattern *pattern,
    const struct template *template, struct job *job)
{
	const struct substitution with = job_substitution(job);
	size_t turns = template_path_count(template, pattern->word, &with);
	struct text path = { 0 };

	for (size_t turn = 0; turn < turns && job->refusal == NULL; turn++) {
		const char *problem = "the item's part of it is empty or names nothing";

		text_resize(&path, 0);
		if (template_expand_path(template, pattern->word, &with, turn, &path))
			problem = allow(sandbox, pattern, path.data);
		if (problem != NULL)
			job_refuse_about(job, "cannot allow", text_string(&path), "%s", problem);
	}
	text_free(&path);
}

/* All of the directory around {out} can be allowed, since no other job uses it. */
static void
allow_draft(weft_sandbox *sandbox, struct job *job)
{
	const char *path = job->draft_path.data;
	char *directory = checked(strndup(path, (size_t)(basename(path) - path)));

	if (weft_allow_beneath(sandbox, "/", directory, WEFT_READ | WEFT_WRITE | WEFT_EXECUTE) ==
	    -1)
		job_refuse_about(job, "cannot allow", job->output_name, "%s", strerror(errno));
	free(directory);
}

const weft_sandbox *
allowed_for_job(struct allowed_paths *allowed, const struct template *template, struct job *job)
{
	bool has_draft = allowed->is_confined && job->draft_path.size > 0;

	if (allowed->count == 0 && !has_draft)
		return NULL;
	weft_sandbox_free(allowed->latest);
	allowed->latest = checked(weft_sandbox_new());
	for (size_t i = 0; i < allowed->count; i++)
		allow_for_values(allowed->latest, &allowed->patterns[i], template, job);
	if (has_draft)
		allow_draft(allowed->latest, job);
	return allowed->latest;
}
