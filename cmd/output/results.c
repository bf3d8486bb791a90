/*
 * A job's place is a path below the root, to which the name of each file is appended.  Jobs may be
 * able to write there, so no link below the root is followed.  No descriptor is held for a job.
 *
 * Output grows under a draft name and is renamed when the job is settled.  The status is removed
 * first and written last, so where it exists the other files are of the same try.
 *
 * A place that is made of an item's values belongs to the first occurrence of that item.  Any other
 * place can be wanted by jobs of different runs of one batch, as in a resume or in shards.  There a
 * file that is made before the job starts says whose place it is.
 */
#include "output/results.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "job/path.h"
#include "output/results_path.h"

/* The files of a job.  The first two are its streams. */
enum { FILE_SEQ = STREAMS, FILE_STATUS, FILES, FILE_OWNER = FILES, NAMES };

static const char *const IN_DIRECTORY[NAMES] = { "stdout", "stderr", "seq", "status", "owner" };
static const char *const SUFFIXES[NAMES] = { "", ".err", ".seq", ".status", ".owner" };
static const char DRAFT[] = "\\~";

static bool
is_divided(const struct options *o)
{
	return o->input.shards > 0 || o->slurm.role != SLURM_OFF;
}

void
results_open(struct results *results, const struct options *o, const struct template *template,
    const struct lists *lists)
{
	struct text root = { 0 };

	*results = (struct results){ .options = o, .template = template, .root = -1 };
	if (o->output.results == NULL || o->output.has_table)
		return;
	results->names = lists_names(lists, &results->name_count);
	results->is_by_values =
	    !placeholder_within(o->output.results, o->command.syntax) && !o->input.pipe;
	results->has_owners = o->output.joblog != NULL || is_divided(o);
	results_root(&root, o);
	if ((results->root = path_open_parent(AT_FDCWD, text_string(&root), 0, true)) == -1 ||
	    faccessat(results->root, ".", W_OK, AT_EACCESS) == -1)
		err(EXIT_TROUBLE, "--results %s", quoted(o->output.results));
	text_free(&root);
}

static void
put_path(struct text *path, struct span place, int file, bool is_draft)
{
	text_resize(path, 0);
	text_add(path, place.data, place.size);
	text_puts(path, (results_path_is_directory(place) ? IN_DIRECTORY : SUFFIXES)[file]);
	text_puts(path, is_draft ? DRAFT : "");
}

/* Valid until the next call but one. */
static const char *
path_of(const char *place, int file, bool is_draft)
{
	static struct text paths[2];
	static int turn;
	struct text *path = &paths[turn ^= 1];

	put_path(path, span_of(place), file, is_draft);
	return text_string(path);
}

static const char *
name_of(const char *place, int file, bool is_draft)
{
	const char *path = path_of(place, file, is_draft), *slash = strrchr(path, '/');

	return slash != NULL ? slash + 1 : path;
}

static bool
has_claim(const struct results *results, struct span place)
{
	return hash_map_get(&results->claimed, span_hash(place)) != 0;
}

/* Can another run of this batch have left files? */
static bool
shares_directory(const struct results *results)
{
	return results->is_resumed || is_divided(results->options);
}

static bool
is_held(const struct results *results, struct span place)
{
	static struct text owner;
	struct stat status;

	/* Such places are directories.  Hashing every prefix of a wide row's would be quadratic. */
	if (results->is_by_values)
		return results_path_is_directory(place) && has_claim(results, place);
	if (has_claim(results, place))
		return true;
	if (!shares_directory(results))
		return false;
	put_path(&owner, place, FILE_OWNER, false);
	return fstatat(results->root, owner.data, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool
cut_end(struct span *path, const char *end)
{
	size_t size = strlen(end);

	if (size > path->size || memcmp(path->data + path->size - size, end, size) != 0)
		return false;
	path->size -= size;
	return true;
}

/* Would a place other than the given one put a file or a draft at this path, now or later? */
static bool
is_file_of_another(const struct results *results, struct span path, const char *place)
{
	for (int i = 0; i < 4 * NAMES; i++) {
		bool is_draft = i & 1, is_inside = i & 2;
		struct span other = path;

		if (cut_end(&other, is_draft ? DRAFT : "") &&
		    cut_end(&other, (is_inside ? IN_DIRECTORY : SUFFIXES)[i / 4]) &&
		    results_path_is_directory(other) == is_inside &&
		    (other.size != strlen(place) || memcmp(other.data, place, other.size) != 0) &&
		    is_held(results, other))
			return true;
	}
	return false;
}

static bool
is_claimed(const struct results *results, const char *place)
{
	for (int i = 0; i < 2 * NAMES; i++)
		if (is_file_of_another(results, span_of(path_of(place, i / 2, i % 2)), place))
			return true;
	return has_claim(results, span_of(place));
}

static bool
leads_through_a_file(const struct results *results, const char *place)
{
	for (const char *slash = place; (slash = strchr(slash, '/')) != NULL; slash++)
		if (is_file_of_another(
		        results, (struct span){ place, (size_t)(slash - place) }, place))
			return true;
	return false;
}

static void
read_file(int directory, const char *place, int file, char *text, size_t size)
{
	int fd = openat(
	    directory, name_of(place, file, false), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd != -1 && close_keeping_errno(fd, (int)read(fd, text, size - 1)) == -1)
		*text = '\0';
}

/*
 * A path without an item belongs to the job of that number.  Under -X every shard has such a job,
 * so the shard is named too.
 */
static void
put_owner(struct text *owner, const struct options *o, const struct job *job, bool is_numbered)
{
	const struct item *item = STAILQ_FIRST(&job->items);

	if (placeholder_within(o->output.results, o->command.syntax) &&
	    !placeholder_item_within(o->output.results, o->command.syntax)) {
		text_printf(owner, "%" PRIu64 " %" PRIu64 "\n", job->number,
		    o->input.fill ? o->input.shard : 0);
		return;
	}
	text_printf(owner, "%016" PRIx64, span_hash(item_values(item)));
	if (is_numbered || item->occurrence > 1)
		text_printf(owner, " %" PRIu64, item->occurrence);
	text_putc(owner, '\n');
}

/*
 * Runs with a log of version 2 left no owner where a place went by its job's number, or one
 * without the occurrence.  Such a place is a job's own if the job has finished before, or if no job
 * has finished there.
 */
static bool
adopts(
    const struct job *job, int directory, const char *place, const char *owner, const char *earlier)
{
	char status[2] = "";

	read_file(directory, place, FILE_STATUS, status, sizeof(status));
	if (*earlier != '\0' &&
	    (strchr(earlier, ' ') != NULL || strncmp(earlier, owner, strcspn(owner, " \n")) != 0))
		return false;
	return STAILQ_FIRST(&job->items)->finished_before || *status == '\0';
}

/* Makes the owner file, which only one shard can.  Returns 0 or an errno: EEXIST if taken. */
static int
own(struct results *results, const struct job *job, int directory, const char *place,
    const struct text *owner, bool is_numbered)
{
	char earlier[64] = "";
	int fd;

	if (shares_directory(results))
		read_file(directory, place, FILE_OWNER, earlier, sizeof(earlier));
	if (strcmp(earlier, owner->data) == 0)
		return 0;
	if (is_numbered && results->is_resumed &&
	    !adopts(job, directory, place, owner->data, earlier))
		return EEXIST;
	if (is_numbered && claims_add(&results->claims, job, place) == -1)
		return errno;
	if (!shares_directory(results) || (is_numbered && results->is_resumed))
		unlinkat(directory, name_of(place, FILE_OWNER, false), 0);
	fd = openat(directory, name_of(place, FILE_OWNER, false),
	    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd == -1 || close_keeping_errno(fd, write_at(fd, owner->data, owner->size, 0)) == -1)
		return errno;
	return 0;
}

static int
check_names(int directory, const char *place)
{
	struct stat status;

	for (int file = 0; file < FILES; file++) {
		if (fstatat(directory, name_of(place, file, false), &status, AT_SYMLINK_NOFOLLOW) ==
		        0 &&
		    S_ISDIR(status.st_mode))
			return EISDIR;
		if (strlen(name_of(place, file, true)) > NAME_MAX)
			return ENAMETOOLONG;
	}
	return 0;
}

/* Returns 0 or an errno, which is EEXIST if the place is another job's. */
static int
take_place(struct results *results, const struct job *job, const char *place, bool is_apart)
{
	const struct options *o = results->options;
	bool is_numbered = is_apart ||
	    (o->input.pipe && !placeholder_within(o->output.results, o->command.syntax));
	struct text owner = { 0 };
	int directory, error;

	if (is_claimed(results, place) ||
	    (results->is_by_values && !is_apart && STAILQ_FIRST(&job->items)->occurrence > 1))
		return EEXIST;
	if (leads_through_a_file(results, place))
		return ENOTDIR;
	if ((directory = path_open_parent(results->root, place, O_NOFOLLOW, true)) == -1)
		return errno;
	error = check_names(directory, place);
	if (error == 0 && results->has_owners && (is_apart || !results->is_by_values)) {
		put_owner(&owner, o, job, is_numbered);
		error = own(results, job, directory, place, &owner, is_numbered);
	}
	text_free(&owner);
	close(directory);
	return error;
}

/* A bad path refuses only this job, since the items of other jobs may give good ones. */
static void
find_place(struct results *results, struct job *job, struct text *place)
{
	int error;

	for (bool is_apart = false;
	     (error = take_place(results, job, text_string(place), is_apart)) == EEXIST;
	     is_apart = true)
		results_path_set_apart(place, job);
	if (error == 0) {
		*hash_map_at(&results->claimed, span_hash(text_span(place))) = true;
		job->results_place = checked(strdup(text_string(place)));
		return;
	}
	job_refuse_about(
	    job, "--results cannot write to", text_string(place), "%s", path_error(error));
}

void
results_claim(struct results *results, struct job *job)
{
	struct text place = { 0 };

	if (results->root == -1)
		return;
	job_refuse(job,
	    results_path(&place, results->options, results->template, job, results->names,
	        results->name_count));
	if (job->refusal == NULL)
		find_place(results, job, &place);
	text_free(&place);
}

/* At offset 0 the draft is made anew, so that it is no link and nothing of an earlier try. */
static int
write_draft(int directory, const char *place, int file, struct span bytes, uint64_t offset)
{
	const char *name = name_of(place, file, true);
	int flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, fd;

	if (offset == 0)
		unlinkat(directory, name, 0);
	if ((fd = openat(directory, name, offset == 0 ? flags | O_CREAT | O_EXCL : flags, 0666)) ==
	    -1)
		return -1;
	return close_keeping_errno(fd, write_at(fd, bytes.data, bytes.size, offset));
}

void
results_add(struct results *results, struct job *job, enum std_stream stream, struct span bytes)
{
	const char *place = job->results_place;
	uint64_t offset = job->streams[stream].received;
	int directory;

	if (job->unwritten.error != 0)
		return;
	if ((directory = path_open_parent(results->root, place, O_NOFOLLOW, false)) == -1 ||
	    close_keeping_errno(
	        directory, write_draft(directory, place, (int)stream, bytes, offset)) == -1)
		job_lose_output(job, &results->error);
}

/* The output of a job that was cut short is not whole, so it stays a draft. */
static int
publish_file(int directory, const struct job *job, int file)
{
	const char *place = job->results_place;
	char text[96] = "";

	if (file == FILE_SEQ)
		snprintf(text, sizeof(text), "%" PRIu64, job->number);
	else if (file == FILE_STATUS)
		snprintf(text, sizeof(text), "%s %s %d\n", weft_kind_name(job->result.kind),
		    weft_cause_name(job->result.cause), job->result.code);
	if ((file >= STREAMS || job->streams[file].received == 0) &&
	    write_draft(directory, place, file, span_of(text), 0) == -1)
		return -1;
	if (file == STREAM_OUT && job->result.cause != WEFT_CAUSE_RETURNED)
		return unlinkat(directory, name_of(place, file, false), 0) == -1 &&
		        errno != ENOENT ?
		    -1 :
		    0;
	return renameat(
	    directory, name_of(place, file, true), directory, name_of(place, file, false));
}

static int
publish(int directory, struct job *job)
{
	unlinkat(directory, name_of(job->results_place, FILE_STATUS, false), 0);
	job->has_results = true;
	for (int file = 0; file < FILES; file++)
		if (publish_file(directory, job, file) == -1)
			return -1;
	return 0;
}

/* The files of an earlier run stay, unless this job has already replaced them. */
static void
withdraw(const struct results *results, int directory, struct job *job)
{
	struct stat status;

	for (int file = FILES; file-- > 0;) {
		unlinkat(directory, name_of(job->results_place, file, true), 0);
		if (job->has_results)
			unlinkat(directory, name_of(job->results_place, file, false), 0);
	}
	job->has_results = false;
	if (results->has_owners &&
	    fstatat(directory, name_of(job->results_place, FILE_STATUS, false), &status,
	        AT_SYMLINK_NOFOLLOW) == -1)
		unlinkat(directory, name_of(job->results_place, FILE_OWNER, false), 0);
}

void
results_settle(struct results *results, struct job *job)
{
	bool is_whole = !is_unfinished(&job->result) && job->unwritten.error == 0;
	int directory;

	/* A job is settled twice if a shutdown takes it back. */
	if (job->results_place == NULL || (is_whole && job->has_results))
		return;
	directory = path_open_parent(results->root, job->results_place, O_NOFOLLOW, is_whole);
	if (is_whole && (directory == -1 || publish(directory, job) == -1))
		job_lose_output(job, &results->error);
	if (directory == -1)
		return;
	if (!is_whole || job->unwritten.error != 0)
		withdraw(results, directory, job);
	close(directory);
}

/* Another shard may have taken the place, so it is cleared only if it still belongs to the item. */
static void
clear_place(void *context, const char *place, struct span values)
{
	const struct results *results = context;
	int directory = path_open_parent(results->root, place, O_NOFOLLOW, false);
	char owner[64] = "";

	if (directory == -1)
		return;
	read_file(directory, place, FILE_OWNER, owner, sizeof(owner));
	if (*owner == '\0' || strtoull(owner, NULL, 16) == span_hash(values))
		for (int i = 0; i < 2 * NAMES; i++)
			unlinkat(directory, name_of(place, i / 2, i % 2), 0);
	close(directory);
	if (results_path_is_directory(span_of(place)))
		unlinkat(results->root, place, AT_REMOVEDIR);
}

void
results_start(struct results *results, const struct joblog *log)
{
	results->is_resumed = log->history != NULL && log->history->last_number > 0;
	claims_open(&results->claims, log, clear_place, results);
}
