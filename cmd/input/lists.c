#include "input/lists.h"

#include <err.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The rows of a list that is gone through more than once, packed in memory. */
struct held {
	struct text packed;
	size_t at; /* the offset of the next row */
};

/* A held row is this label, then its values, and then its refusal if it has one. */
struct label {
	uint32_t size : 30;
	uint32_t is_refused : 1, is_blank : 1;
};

struct member {
	struct reading reading;
	struct held held;
	uint64_t rows, filled_rows; /* so far, with and without the blank ones at the end */
	bool is_held; /* it has been read to its end, and its rows now come from there */
};

struct group {
	size_t first, end; /* of its lists */
};

struct lists {
	const struct lists_rules *rules;
	struct member *at;
	struct row *rows;
	size_t count, held_count;
	struct group *groups;
	size_t group_count;
	size_t stepped;          /* lists of the first group that have their next row */
	struct reading *current; /* the one that was last asked */
	bool empty, turning, is_unpaired, lacks_header;

	const char **names;
	size_t name_count;
	struct blocks blocks;
	struct parts parts;
	bool has_parts;
	struct text error;
};

static void
held_add(struct held *held, struct row row)
{
	struct label label = { row.values.size & 0x3fffffff, row.refusal != NULL, row.is_blank };

	text_add(&held->packed, &label, sizeof(label));
	text_add(&held->packed, row.values.data, row.values.size);
	if (row.refusal != NULL)
		text_add(&held->packed, row.refusal, strlen(row.refusal) + 1);
}

/* The row is valid until one is added.  Returns false after the last. */
static bool
held_next(struct held *held, struct row *row)
{
	struct label label;
	const char *values;

	if (held->at == held->packed.size)
		return false;
	memcpy(&label, held->packed.data + held->at, sizeof(label));
	values = held->packed.data + held->at + sizeof(label);
	*row = (struct row){ { values, label.size }, label.is_refused ? values + label.size : NULL,
		label.is_blank };
	held->at += sizeof(label) + label.size + (label.is_refused ? strlen(row->refusal) + 1 : 0);
	return true;
}

/* Waits for more input, or exits on an error.  Returns true if it is worth asking again. */
static bool
must_wait(struct lists *lists, enum pull pull)
{

	if (pull == PULL_ERROR)
		errx(EXIT_TROUBLE, "%s", lists_error(lists));
	if (pull == PULL_WAIT)
		lists_wait(lists, -1);
	return pull == PULL_WAIT;
}

static void
read_names(struct lists *lists, struct reading *reading)
{
	while (must_wait(lists, reading_header(reading)))
		continue;
	lists->lacks_header |= reading->width == 0;
	for (const char *name = NULL; next_string(text_span(&reading->names), &name);) {
		APPEND(lists->names, lists->name_count, name);
	}
}

static enum pull
read_row(struct member *list, struct row *row)
{
	enum pull pull = reading_next(&list->reading, row);

	list->rows += pull == PULL_READY;
	if (pull == PULL_READY && !row->is_blank)
		list->filled_rows = list->rows;
	return pull;
}

/* An item with no partner suggests that one is missing above, and that the rest are mispaired. */
static enum pull
check_paired(struct lists *lists, struct member *list, const struct member *shortest)
{
	if (lists->is_unpaired)
		return PULL_ERROR;
	if (lists->rules->drops_unpaired || list->filled_rows <= shortest->rows)
		return PULL_READY;
	lists->current = &list->reading;
	text_printf(&list->reading.reader.error,
	    "it has more items than the %" PRIu64 " of %s that it is paired with; "
	    "--drop-unpaired leaves out the rest",
	    shortest->rows,
	    shortest->reading.origin->path == NULL ? "the list" :
	                                             list_name(shortest->reading.origin));
	lists->is_unpaired = true;
	return PULL_ERROR;
}

static void
hold_whole(struct lists *lists, struct member *list, bool keeps_blanks)
{
	struct row row;
	enum pull pull;

	do
		while ((pull = read_row(list, &row)) == PULL_READY)
			if (keeps_blanks || !row.is_blank)
				held_add(&list->held, row);
	while (must_wait(lists, pull));
	list->is_held = true;
}

static void
make_groups(struct lists *lists, const struct list_origin *origins)
{
	for (size_t i = 0; i < lists->count; i++) {
		if (i == 0 || !(origins[i].is_linked || lists->rules->wraps))
			lists->groups[lists->group_count++].first = i;
		lists->groups[lists->group_count - 1].end = i + 1;
	}
}

static void
open_group(struct lists *lists, const struct list_origin *origins, struct group group)
{
	for (size_t i = group.first; i < group.end; i++) {
		lists->current = &lists->at[i].reading;
		reading_open(lists->current, &origins[i], &lists->rules->each);
		if (lists->rules->each.has_header)
			read_names(lists, lists->current);
		if (group.first > 0)
			hold_whole(lists, &lists->at[i], group.end - group.first > 1);
	}
	for (size_t i = group.first; i < group.end; i++)
		for (size_t j = group.first; j < group.end; j++)
			must_wait(lists, check_paired(lists, &lists->at[i], &lists->at[j]));
}

/*
 * A blank line holds its place among linked lists, or all that follows would be paired wrongly.
 * Only where each of them has one is there no job.
 */
static bool
is_blank(const struct lists *lists, struct group group)
{
	for (size_t i = group.first; i < group.end; i++)
		if (!lists->rows[i].is_blank)
			return false;
	return true;
}

static bool
turn_held(struct lists *lists, struct group group)
{
	do
		for (size_t i = group.first; i < group.end; i++)
			if (!held_next(&lists->at[i].held, &lists->rows[i]))
				return false;
	while (is_blank(lists, group));
	return true;
}

static bool
restart_held(struct lists *lists, struct group group)
{
	for (size_t i = group.first; i < group.end; i++)
		lists->at[i].held.at = 0;
	return turn_held(lists, group);
}

static struct lists *
open_lists(const struct list_origin *origins, size_t count, const struct lists_rules *rules)
{
	struct lists *lists = allocate(sizeof(*lists));

	lists->rules = rules;
	lists->count = count;
	lists->at = allocate(count * sizeof(*lists->at));
	lists->rows = allocate(count * sizeof(*lists->rows));
	lists->groups = allocate(count * sizeof(*lists->groups));
	blocks_init(&lists->blocks, rules->blocks);
	make_groups(lists, origins);
	for (size_t i = 0; i < lists->group_count; i++) {
		open_group(lists, origins, lists->groups[i]);
		lists->empty |= i > 0 && !restart_held(lists, lists->groups[i]);
	}
	lists->current = &lists->at[0].reading;
	return lists;
}

static bool
can_be_read_twice(const struct list_origin *origin)
{
	struct stat status;

	return origin->path == NULL || origin->copy != 0 ||
	    (strcmp(origin->path, "-") != 0 && stat(origin->path, &status) == 0 &&
	        S_ISREG(status.st_mode));
}

/* Where it can be done, the first group is read through once, so that no mispaired job runs. */
static void
compare_lengths(const struct list_origin *origins, size_t count, const struct lists_rules *rules)
{
	static struct lists *volatile trial; /* for the leak checker, if weft exits here */
	const struct row *rows;
	enum pull pull;

	for (size_t i = 0; i < count; i++)
		if (!can_be_read_twice(&origins[i]))
			return;
	trial = open_lists(origins, count, rules);
	while (!is_final(pull = lists_next(trial, &rows)))
		if (pull == PULL_WAIT)
			lists_wait(trial, -1);
	if (trial->is_unpaired)
		errx(EXIT_TROUBLE, "%s", lists_error(trial));
	lists_close(trial);
}

struct lists *
lists_open(const struct list_origin *origins, size_t count, const struct lists_rules *rules)
{
	size_t linked = 1;

	while (linked < count && origins[linked].is_linked)
		linked++;
	if (linked > 1 && !rules->wraps && !rules->drops_unpaired)
		compare_lengths(origins, linked, rules);
	return open_lists(origins, count, rules);
}

void
lists_use_parts(struct lists *lists, size_t count, bool wants_digests)
{
	if (!parts_open(
	        &lists->parts, lists_fd(lists), count > 0 ? 0 : lists->blocks.rules.size, count))
		errx(EXIT_TROUBLE, "%s: --pipe-part needs a file on a disk; --pipe reads anything",
		    list_name(lists->current->origin));
	lists->parts.wants_digests = wants_digests;
	lists->has_parts = true;
}

const char *const *
lists_names(const struct lists *lists, size_t *count)
{
	*count = lists->name_count;
	return lists->empty || lists->lacks_header ? NULL : lists->names;
}

/* Under --link a list is held for as long as another may outlast it. */
static enum pull
step_wrapping(struct lists *lists, struct member *list, struct row *row)
{
	enum pull pull = list->is_held ? PULL_END : reading_next(&list->reading, row);

	if (pull == PULL_READY && lists->held_count < lists->count - 1)
		held_add(&list->held, *row);
	if (pull != PULL_END)
		return pull;
	lists->held_count += !list->is_held;
	list->is_held = true;
	if (list->held.at == list->held.packed.size)
		list->held.at = 0;
	return lists->held_count < lists->count && held_next(&list->held, row) ? PULL_READY :
	                                                                         PULL_END;
}

/* One list of the first group has ended, and the others may have only blank rows left. */
static enum pull
end_first(struct lists *lists, const struct member *shortest)
{
	for (struct member *list = lists->at; list < lists->at + lists->groups[0].end; list++) {
		enum pull pull;
		struct row row;

		lists->current = &list->reading;
		while ((pull = check_paired(lists, list, shortest)) == PULL_READY &&
		    list != shortest && (pull = read_row(list, &row)) == PULL_READY)
			continue;
		if (pull == PULL_WAIT || pull == PULL_ERROR)
			return pull;
	}
	return PULL_END;
}

static enum pull
turn_first(struct lists *lists)
{
	struct group group = lists->groups[0];

	do {
		for (; lists->stepped < group.end; lists->stepped++) {
			struct member *list = &lists->at[lists->stepped];
			struct row *row = &lists->rows[lists->stepped];
			enum pull pull = lists->rules->wraps ? step_wrapping(lists, list, row) :
			                                       read_row(list, row);

			lists->current = &list->reading;
			if (pull == PULL_END && !lists->rules->wraps &&
			    !lists->rules->drops_unpaired)
				return end_first(lists, list);
			if (pull != PULL_READY)
				return pull;
		}
		lists->stepped = 0;
	} while (is_blank(lists, group));
	return PULL_READY;
}

/* The last group that has another row moves on to it, and the groups after it start again. */
enum pull
lists_next(struct lists *lists, const struct row **rows)
{
	size_t turned = lists->turning ? lists->group_count - 1 : 0;
	enum pull pull = PULL_READY;

	if (lists->empty)
		return PULL_END;
	while (turned > 0 && !turn_held(lists, lists->groups[turned]))
		turned--;
	if (turned == 0)
		pull = turn_first(lists);
	lists->turning = pull == PULL_READY;
	for (size_t i = turned + 1; i < lists->group_count; i++)
		restart_held(lists, lists->groups[i]);
	*rows = lists->rows;
	return pull;
}

enum pull
lists_next_block(struct lists *lists, struct block *block)
{
	struct reader *reader = &lists->current->reader;
	enum pull pull;

	*block = (struct block){ 0 };
	if (lists->has_parts)
		pull =
		    parts_next(&lists->parts, &lists->blocks, reader, &block->part, &block->digest);
	else
		pull = blocks_next(&lists->blocks, reader, &block->body);
	block->header = text_span(&lists->blocks.header);
	return pull;
}

int
lists_fd(const struct lists *lists)
{
	return lists->current->fd;
}

void
lists_wait(struct lists *lists, int timeout_ms)
{
	if (poll(&(struct pollfd){ .fd = lists_fd(lists), .events = POLLIN }, 1, timeout_ms) == 1 &&
	    !lists->has_parts)
		reader_fill(&lists->current->reader, lists_fd(lists));
}

const char *
lists_error(struct lists *lists)
{
	text_resize(&lists->error, 0);
	text_printf(&lists->error, "%s: %s", list_name(lists->current->origin),
	    lists->current->reader.error.data);
	return lists->error.data;
}

/* Gives the progress of the first list that has not been read to its end. */
double
lists_progress(const struct lists *lists)
{
	size_t i = 0;

	if (lists->has_parts)
		return parts_progress(&lists->parts);
	while (lists->at[i].is_held && i + 1 < lists->groups[0].end)
		i++;
	return reading_progress(&lists->at[i].reading);
}

void
lists_close(struct lists *lists)
{
	for (size_t i = 0; i < lists->count; i++) {
		reading_close(&lists->at[i].reading);
		text_free(&lists->at[i].held.packed);
	}
	blocks_free(&lists->blocks);
	text_free(&lists->parts.window);
	text_free(&lists->error);
	free(lists->names);
	free(lists->groups);
	free(lists->rows);
	free(lists->at);
	free(lists);
}
