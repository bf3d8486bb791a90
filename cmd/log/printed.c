/*
 * The log says how many bytes the finished jobs have printed.  This file adds the name of the
 * output file, and its lead: by how much its size exceeded that count when the run began.  The
 * count plus the lead is the least size that the output can have at any later moment, so nothing
 * has to be written here for each job.
 */
#include "log/printed.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"

static uint64_t
printed_so_far(const struct joblog *log)
{
	return log->history != NULL ? log->history->printed : 0;
}

/* The file holds the magic, the lead, and the name with a NUL.  Returns the name, or NULL. */
static const char *
read_note(const struct sidecar *file, struct text *note, int64_t *lead)
{
	if (file->fd == -1 || read_whole(file->fd, note) == -1 ||
	    note->size <= file->start + sizeof(*lead))
		return NULL;
	memcpy(lead, note->data + file->start, sizeof(*lead));
	return note->data + file->start + sizeof(*lead);
}

static bool
is_large_enough(const struct stat *status, const struct joblog *log, int64_t lead)
{
	return S_ISREG(status->st_mode) && status->st_size - (int64_t)printed_so_far(log) >= lead;
}

/* The file may also have been moved or copied, and be this run's output under its new name. */
static bool
has_lost_output(const struct joblog *log, const char *name, int64_t lead)
{
	struct stat named, current, empty = { .st_mode = S_IFREG };

	return printed_so_far(log) > 0 && !is_large_enough(&empty, log, lead) &&
	    !(stat(name, &named) == 0 && is_large_enough(&named, log, lead)) &&
	    !(fstat(STDOUT_FILENO, &current) == 0 && is_large_enough(&current, log, lead));
}

void
printed_check(struct sidecar *file, const struct joblog *log)
{
	struct text note = { 0 };
	const char *name;
	int64_t lead;

	sidecar_find(file, log->path, SIDECAR_PRINTED);
	if ((name = read_note(file, &note, &lead)) != NULL && has_lost_output(log, name, lead)) {
		warnx("%s has lost the output of jobs that have finished; "
		      "a resume must add to it with >>, as > empties it",
		    quoted(name));
		if (getenv("SLURM_JOB_ID") != NULL)
			warnx("Slurm empties its output file too, unless sbatch is given "
			      "--open-mode=append");
		warnx("to run all the jobs again, remove %s", quoted(log->path));
		errx(EXIT_TROUBLE, "if you moved that output on purpose, remove %s to go on",
		    quoted(file->path.data));
	}
	text_free(&note);
}

/* Without the note a resume is only less careful, so a failure does not stop the run. */
static void
write_note(struct sidecar *file, const struct joblog *log)
{
	char *name = name_of_file(STDOUT_FILENO);
	int64_t lead = next_write_offset(STDOUT_FILENO) - (int64_t)printed_so_far(log);
	struct text note = { 0 };

	text_add(&note, &lead, sizeof(lead));
	if (name != NULL)
		text_add(&note, name, strlen(name) + 1);
	if (name == NULL || sidecar_create(file) == -1 ||
	    write_at(file->fd, note.data, note.size, file->start) == -1)
		sidecar_remove(file);
	text_free(&note);
	free(name);
}

void
printed_start(struct sidecar *file, const struct joblog *log)
{
	if (output_options_print_stdout(
	        &log->options->output, template_facts(log->template)->uses_output))
		write_note(file, log);
	else
		sidecar_remove(file);
}
