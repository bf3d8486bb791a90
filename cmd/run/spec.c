#include "run/spec.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "common/file.h"
#include "job/needs.h"
#include "job/path.h"
#include "job/variables.h"

static bool
add_word(struct template *template, const struct options *o, const char *word, enum word_use use,
    struct text *error)
{
	const char *option = use == USED_AS_VARIABLE ? "--env" : "--workdir";

	if (!o->input.fill || !placeholder_item_within(word, o->command.syntax))
		return template_add_word(template, option, word, use, error);
	text_printf(error, "-X cannot go with an item in %s; use -n", option);
	return false;
}

bool
spec_add_words(struct template *template, const struct options *o, struct text *error)
{
	const struct strings named = o->confine.variables;

	needs_add_words(template, o);
	for (size_t i = 0; i < named.count; i++) {
		if (strchr(named.at[i], '=') == NULL &&
		    placeholder_within(named.at[i], o->command.syntax))
			text_printf(error, "--env %s: a placeholder needs NAME= before it",
			    quoted(named.at[i]));
		if (error->size > 0 ||
		    (variables_sets(named, i) &&
		        !add_word(template, o, named.at[i], USED_AS_VARIABLE, error)))
			return false;
	}
	if (!allowed_add_words(template, o, error))
		return false;
	return o->command.workdir == NULL ||
	    add_word(template, o, o->command.workdir, USED_AS_DIRECTORY, error);
}

/* Without an environment of their own, jobs inherit weft's. */
void
spec_maker_init(struct spec_maker *maker, const struct options *o, struct template *template)
{
	size_t count = 0;

	*maker = (struct spec_maker){ .options = o, .template = template };
	allowed_init(&maker->allowed, o);
	if (!o->confine.sandbox && o->confine.variables.count == 0)
		return;
	while (environ[count] != NULL)
		count++;
	maker->environment =
	    allocate((count + o->confine.variables.count + 1) * sizeof(*maker->environment));
	for (char **variable = environ; *variable != NULL; variable++)
		if (variables_is_passed_on(&o->confine, template, *variable))
			maker->environment[maker->fixed_count++] = *variable;
}

static const char *const *
environment_for(struct spec_maker *maker, const struct job *job)
{
	const struct strings named = maker->options->confine.variables;
	size_t count = maker->fixed_count;

	text_resize(&maker->variables, 0);
	for (size_t i = 0; i < named.count; i++)
		if (variables_sets(named, i)) {
			job_word(job, maker->template, named.at[i], &maker->variables, NULL);
			text_putc(&maker->variables, '\0');
		}
	for (const char *variable = NULL; next_string(text_span(&maker->variables), &variable);)
		maker->environment[count++] = variable;
	return maker->environment;
}

/* As mkdir -p does.  If this fails, so does the job. */
static void
make_directory(const char *path)
{
	struct text inside = { 0 };
	int fd;

	text_printf(&inside, "%s/", path);
	if ((fd = path_open_parent(AT_FDCWD, inside.data, 0, true)) == -1)
		warn("cannot make %s", quoted(path));
	fd_close(&fd);
	text_free(&inside);
}

/* Returns why the path leads out of its fixed part or cannot be made, or NULL. */
static const char *
enter_beneath(const char *path, size_t fixed, bool makes)
{
	char *start = checked(strndup(path, fixed));
	struct text rest = { 0 };
	const char *problem = "it goes through ..";
	int root, fd;

	if (path_put_plain(&rest, path + fixed)) {
		text_puts(&rest, rest.size > 0 ? "/" : "");
		if ((fd = root = path_open_parent(AT_FDCWD, start, 0, makes)) != -1)
			fd = close_keeping_errno(
			    root, path_open_parent(root, text_string(&rest), O_NOFOLLOW, makes));
		problem = fd == -1 ? path_error(errno) : NULL;
		fd_close(&fd);
	}
	text_free(&rest);
	free(start);
	return problem;
}

/* Under the sandbox no directory is made for an item, since weft itself is not confined. */
static const char *
directory_for(struct spec_maker *maker, struct job *job)
{
	const struct options *o = maker->options;
	const char *word = o->command.workdir, *problem = NULL;
	bool has_item = placeholder_item_within(word, o->command.syntax);
	bool makes = !o->confine.sandbox || !has_item;
	struct text *path = &maker->directory, from_item = { 0 };

	text_resize(path, 0);
	job_word(job, maker->template, word, path, &from_item);
	if (has_item && path->size > 0 && !from_item.data[0])
		problem = *word != '/' && *path->data == '/' ?
		    "it begins with an empty value" :
		    enter_beneath(path->data, path_fixed_size(word, o->command.syntax), makes);
	else if (path->size > 0 && makes)
		make_directory(path->data);
	if (problem != NULL)
		job_refuse_about(job, "cannot start in", path->data, "%s", problem);
	text_free(&from_item);
	return text_string(path);
}

weft_spec
spec_for_job(struct spec_maker *maker, struct job *job)
{
	weft_spec spec = {
		.tag = job,
		.input = { job->input.data, job->input.size },
		.weight = (uint32_t)job->needs[NEED_SLOTS],
		.resident_bytes = job->needs[NEED_MEMORY],
		.timeout_ms = (int64_t)job->needs[NEED_TIME_MS],
		.cpu_seconds = job->needs[NEED_CPU_MS] / 1000,
		.cpu_ms = (uint32_t)(job->needs[NEED_CPU_MS] % 1000),
	};

	if (maker->environment != NULL)
		spec.environment = environment_for(maker, job);
	if (maker->options->command.workdir != NULL)
		spec.directory = directory_for(maker, job);
	spec.grants = allowed_for_job(&maker->allowed, maker->template, job);
	spec.argv = job_command(job, maker->template);
	return spec;
}
