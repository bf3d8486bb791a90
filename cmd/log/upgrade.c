/*
 * A log of version 1 or 2 does not say which occurrence of an item a row is for, so that has to be
 * worked out from the item's values and its job's number.  The rows of an item are first gathered
 * into jobs: a row continues the job that has its number, unless that job has completed.
 *
 * As long as each number has always meant one item, the order of the numbers is that of the
 * occurrences.  Otherwise nothing tells which of two equal items a row was for.  The completed jobs
 * then count as the first occurrences, which is how those versions resumed, so that none of them
 * runs twice.
 */

#include "log/upgrade.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/file.h"
#include "log/sidecar.h"
#include "log/signature.h"

enum rank { RANK_COMPLETED, RANK_FAILED, RANK_WAITING /* unfinished, or its output is kept */ };

struct mention {
	uint64_t item, number; /* item is a hash of its values */
	size_t row;            /* the index of the first mention in its row */
	size_t index;          /* its place in the log, which sorting loses */
	size_t successor;      /* the later mention that continues its job, or 0 */
	enum job_status status;
	bool is_kept;
	uint64_t occurrence;
};

struct occurrences {
	struct mention *mentions; /* one for each item of each row, in the order of the log */
	size_t count;
	struct hash_map items_by_number;
	bool numbers_have_moved; /* one number has meant different items */
	struct text values;
};

/* Returns false if the row is damaged. */
static bool
occurrences_add_row(struct occurrences *all, struct log_row *row)
{
	uint64_t items = span_hash(span_of(row->columns[COLUMN_ITEM]));
	uint64_t *earlier = hash_map_at(&all->items_by_number,
	    span_hash((struct span){ (const char *)&row->number, sizeof(row->number) }));
	size_t first = all->count;

	all->numbers_have_moved |= *earlier != 0 && *earlier != items;
	*earlier = items;
	for (; row->next_item != NULL; all->count++) {
		if (!log_parse_item(row, &all->values))
			return false;
		all->mentions = grow(all->mentions, all->count, sizeof(*all->mentions));
		all->mentions[all->count] = (struct mention){
			.item = span_hash(text_span(&all->values)),
			.number = row->number,
			.row = first,
			.index = all->count,
			.status = status_of(row->result.kind, row->result.cause),
			.is_kept = row->is_kept,
		};
	}
	all->numbers_have_moved |= all->count > first + 1;
	return true;
}

static int
compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int
by_index(const void *left, const void *right)
{
	const struct mention *a = left, *b = right;

	return compare(a->index, b->index);
}

static int
by_item(const void *left, const void *right)
{
	const struct mention *a = left, *b = right;

	return a->item != b->item ? compare(a->item, b->item) : by_index(a, b);
}

static int
by_number(const void *left, const void *right)
{
	const struct mention *a = left, *b = right;

	return a->item == b->item && a->number != b->number ? compare(a->number, b->number) :
	                                                      by_item(a, b);
}

static enum rank
rank_of(const struct mention *mention)
{
	if (mention->is_kept || mention->status == JOB_UNFINISHED)
		return RANK_WAITING;
	return mention->status == JOB_COMPLETED ? RANK_COMPLETED : RANK_FAILED;
}

static int
by_rank(const void *left, const void *right)
{
	const struct mention *a = left, *b = right;

	return a->item == b->item && rank_of(a) != rank_of(b) ? compare(rank_of(a), rank_of(b)) :
	                                                        by_number(a, b);
}

static void
sort(struct occurrences *all, int (*order)(const void *, const void *))
{
	qsort(all->mentions, all->count, sizeof(*all->mentions), order);
}

/* Could the later one be the same job, run again? */
static bool
may_follow(const struct mention *earlier, const struct mention *later)
{
	return earlier->item == later->item && earlier->row != later->row &&
	    earlier->status != JOB_COMPLETED;
}

static void
join_same_numbers(struct occurrences *all)
{
	sort(all, by_number);
	for (struct mention *at = all->mentions; at + 1 < all->mentions + all->count; at++)
		if (may_follow(at, at + 1) && at->number == at[1].number)
			at->successor = at[1].index;
}

/* A finished row also continues the oldest job of its item that is open, whatever its number. */
static void
join_other_numbers(struct occurrences *all)
{
	struct mention *open = all->mentions;

	sort(all, by_item);
	for (struct mention *at = open; at < all->mentions + all->count; at++) {
		while (open < at &&
		    (open->item != at->item || open->status == JOB_COMPLETED ||
		        (open->successor != 0 && open->successor != at->index)))
			open++;
		if (open < at && rank_of(at) != RANK_WAITING && may_follow(open, at))
			(open++)->successor = at->index;
	}
}

static void
occurrences_work_out(struct occurrences *all)
{
	uint64_t occurrence = 0;

	if (all->count == 0)
		return;
	join_same_numbers(all);
	if (all->numbers_have_moved) {
		join_other_numbers(all);
		sort(all, by_rank);
	}
	for (size_t i = 0; i < all->count; i++) {
		if (i > 0 && all->mentions[i].item != all->mentions[i - 1].item)
			occurrence = 0;
		if (all->mentions[i].successor == 0)
			all->mentions[i].occurrence = ++occurrence;
	}
	sort(all, by_index);
	for (size_t i = all->count; i-- > 0;)
		if (all->mentions[i].successor != 0)
			all->mentions[i].occurrence =
			    all->mentions[all->mentions[i].successor].occurrence;
}

/* Steps through whole lines.  The copy is without its line end, and may be taken apart. */
static bool
next_line(struct span *rest, struct text *line)
{
	const char *end = memchr(rest->data, '\n', rest->size);
	size_t size = end != NULL ? (size_t)(end - rest->data) : 0;

	if (end == NULL)
		return false;
	text_resize(line, 0);
	text_add(line, rest->data, size - (size > 0 && end[-1] == '\r'));
	*rest = (struct span){ end + 1, rest->size - size - 1 };
	return true;
}

static bool
parse(struct text *line, int version, struct log_row *row)
{
	return strlen(line->data) == line->size && log_parse_row(line->data, version, row);
}

/* Returns how many lines come before the first that is damaged. */
static size_t
find_occurrences(struct occurrences *all, struct span rows, int version)
{
	struct text line = { 0 };
	struct log_row row;
	size_t sound = 0;

	while (next_line(&rows, &line) &&
	    (line.size == 0 || (parse(&line, version, &row) && occurrences_add_row(all, &row))))
		sound++;
	occurrences_work_out(all);
	text_free(&line);
	return sound;
}

static void
put_reason(struct text *log, const struct log_row *row)
{
	if (row->result.kind == WEFT_FAILED)
		text_printf(log, "exit status %s", row->columns[COLUMN_EXIT]);
	else if (row->result.cause == WEFT_CAUSE_SIGNAL)
		text_printf(log, "signal %s", row->columns[COLUMN_SIGNAL]);
	else if (row->result.kind != WEFT_COMPLETED)
		text_puts(log, row->columns[COLUMN_CAUSE]);
}

static void
put_row(struct text *log, struct log_row *row, struct occurrences *all, size_t *mention)
{
	for (int i = 0; i <= COLUMN_KEPT; i++)
		text_printf(log, "%s\t", row->columns[i]);
	while (row->next_item != NULL && log_parse_item(row, &all->values))
		text_printf(log, "%" PRIu64 "%s", all->mentions[(*mention)++].occurrence,
		    row->next_item != NULL ? "," : "\t\t");
	put_reason(log, row);
}

static void
convert_rows(struct text *log, struct span rows, int version, bool numbers_have_moved)
{
	struct occurrences all = { .numbers_have_moved = numbers_have_moved };
	size_t sound = find_occurrences(&all, rows, version), mention = 0;
	struct text line = { 0 };
	struct log_row row;

	for (size_t i = 0; i <= sound && next_line(&rows, &line); i++) {
		if (i == sound)
			text_puts(log, "damaged");
		else if (line.size > 0 && parse(&line, version, &row))
			put_row(log, &row, &all, &mention);
		text_putc(log, '\n');
	}
	free(all.mentions);
	hash_map_free(&all.items_by_number);
	text_free(&all.values);
	text_free(&line);
}

/* A header of this version keeps any columns that a later release has added. */
static void
convert_header(struct text *log, const struct text *old, int version, const char *signature)
{
	if (version == LOG_VERSION)
		text_add(log, old->data, (size_t)(strstr(old->data, LOG_FORMAT) - old->data));
	else
		text_puts(log, LOG_COLUMNS);
	text_puts(log, LOG_MARK);
	escape(log, span_of(signature));
	text_putc(log, '\n');
}

int
upgrade_convert(struct upgrade *upgrade, int fd, const struct history *old, const char *signature,
    bool has_groups)
{
	struct text whole = { 0 }, header = { 0 };
	struct span rows;

	if (read_whole(fd, &whole) == -1) {
		text_free(&whole);
		return -1;
	}
	rows = text_span(&whole);
	while (rows.size > 0 && rows.data[rows.size - 1] != '\n')
		rows.size--;
	upgrade->old_bytes = rows.size;
	if (next_line(&rows, &header))
		convert_header(&upgrade->log, &header, old->version, signature);
	/* A shard sees too few of the numbers to tell whether they have moved. */
	if (old->version == LOG_VERSION)
		text_add(&upgrade->log, rows.data, rows.size);
	else
		convert_rows(&upgrade->log, rows, old->version,
		    has_groups || signature_has_shard(text_string(&old->signature)));
	text_free(&header);
	text_free(&whole);
	return 0;
}

int
upgrade_install(const struct upgrade *upgrade, const char *path, int fd)
{
	struct sidecar copy;

	sidecar_find(&copy, path, SIDECAR_UPGRADE);
	sidecar_remove(&copy);
	if (sidecar_create(&copy) == 0)
		flock(copy.fd, LOCK_EX | LOCK_NB);
	if (copy.fd == -1 || write_at(copy.fd, upgrade->log.data, upgrade->log.size, 0) == -1 ||
	    copy_access(fd, copy.fd) == -1 || fcntl(copy.fd, F_SETFL, O_APPEND) == -1 ||
	    fsync(copy.fd) == -1 || rename(copy.path.data, path) == -1) {
		warn("cannot rewrite the log in %s", quoted(copy.path.data));
		sidecar_remove(&copy);
		exit(EXIT_TROUBLE);
	}
	text_free(&copy.path);
	return copy.fd;
}
