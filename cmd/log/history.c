/*
 * An item is known by its values and by which occurrence of those values it is, so the list may
 * change between runs.  The last row that names an item decides its status.
 *
 * The position covers whole lines only: a resume cuts the log there.  A kept row is given out once,
 * to the first item that matches it or else at the end.
 */
#include "log/history.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* The longest row has a record of the greatest size in it twice, with every byte escaped. */
enum { MAX_ROW_BYTES = 1 << 30, READ_BYTES = 64 << 10 };

struct history *
history_new(bool by_number)
{
	struct history *history = allocate(sizeof(*history));

	history->by_number = by_number;
	return history;
}

static int
compare_keys(const void *left, const void *right)
{
	const struct logged_item *a = left, *b = right;

	if (a->key_size != b->key_size)
		return a->key_size < b->key_size ? -1 : 1;
	return memcmp(a->key, b->key, a->key_size);
}

static struct logged_item *
new_logged(const struct history *history, struct span values, uint64_t occurrence, uint64_t number)
{
	size_t key_size = values.size + sizeof(uint64_t);
	struct logged_item *logged = allocate(offsetof(struct logged_item, key) + key_size);

	logged->key_size = (uint32_t)key_size;
	memcpy(logged->key, values.data, values.size);
	memcpy(logged->key + values.size, history->by_number ? &number : &occurrence,
	    sizeof(uint64_t));
	return logged;
}

static struct logged_item *
find_or_add(struct history *history, struct span values, uint64_t occurrence, uint64_t number)
{
	struct logged_item *new = new_logged(history, values, occurrence, number), *found;

	found = *(struct logged_item **)checked(tsearch(new, &history->tree, compare_keys));
	if (found != new) {
		free(new);
		return found;
	}
	new->first_number = number;
	new->next = history->items;
	history->items = new;
	return new;
}

static void
record_item(struct history *history, const struct log_row *row, uint64_t occurrence)
{
	struct logged_item *logged =
	    find_or_add(history, text_span(&history->values), occurrence, row->number);
	uint64_t key = log_key(row->number, row->columns[COLUMN_START]);

	logged->number = row->number;
	logged->started_ns = MAX(logged->started_ns, row->result.started_ns);
	logged->kind = (uint8_t)row->result.kind;
	logged->cause = (uint8_t)row->result.cause;
	logged->kept = row->is_kept ? (uint32_t)history->position.kept_rows : 0;
	free(logged->reason);
	logged->reason = went_wrong(logged->kind, logged->cause) ?
	    checked(strdup(row->columns[COLUMN_REASON])) :
	    NULL;
	if (is_unfinished(&row->result))
		return;
	if (logged->finished_key != 0 && logged->finished_key != key)
		*hash_map_at(&history->replaced, logged->finished_key) = true;
	logged->finished_key = key;
}

static bool
record_items(struct history *history, struct log_row *row)
{
	for (const char *at = row->columns[COLUMN_OCCURRENCE];; history->has_groups = true) {
		char *end;
		uint64_t occurrence = strtoull(at, &end, 10);

		if (occurrence == 0 || !log_parse_item(row, &history->values))
			return false;
		record_item(history, row, occurrence);
		if (row->next_item == NULL || *end != ',')
			return row->next_item == NULL && *end == '\0';
		at = end + 1;
	}
}

static void
record_kept(struct history *history, const struct log_row *row)
{
	struct log_position *position = &history->position;
	uint64_t flag_offset =
	    position->bytes + (uint64_t)(row->columns[COLUMN_KEPT] - history->line.data);

	history->kept = grow(history->kept, (size_t)position->kept_rows, sizeof(*history->kept));
	history->kept[position->kept_rows++] = (struct kept_job){
		.row = { log_key(row->number, row->columns[COLUMN_START]), flag_offset },
	};
}

static bool
record_row(struct history *history, char *line)
{
	struct log_row row;
	uint64_t received;

	if (!log_parse_row(line, LOG_VERSION, &row))
		return false;
	received = strtoull(row.columns[COLUMN_RECEIVE], NULL, 10);
	if (!is_unfinished(&row.result))
		history->last_number = MAX(history->last_number, row.number);
	if (row.is_kept) {
		record_kept(history, &row);
	} else if (!is_unfinished(&row.result) && received > 0) {
		history->last_printed = MAX(history->last_printed, row.number);
		history->printed += received;
	}
	return record_items(history, &row);
}

static void
fail(struct history *history, const char *error)
{
	if (error != NULL)
		text_puts(&history->error, error);
}

static void
parse_line(struct history *history)
{
	struct text *line = &history->line;
	bool has_nul = strlen(text_string(line)) != line->size;
	size_t size = line->size + 1;

	text_reserve(line, 0); /* so that even an empty one is a string */
	text_resize(line, line->size - (line->size > 0 && line->data[line->size - 1] == '\r'));
	if (++history->rows == 1)
		fail(history, log_parse_header(line->data, &history->version, &history->signature));
	else if (line->size > 0 && (has_nul || !record_row(history, line->data)))
		text_printf(&history->error, "line %" PRIu64 " is damaged; delete it to resume",
		    history->rows);
	history->position.bytes += size;
	text_resize(line, 0);
}

static bool
reads_on(const struct history *history)
{
	return history->error.size == 0 && (history->rows == 0 || history->version == LOG_VERSION);
}

bool
history_add(struct history *history, const void *data, size_t size)
{
	for (const char *at = data; size > 0 && reads_on(history);) {
		const char *newline = memchr(at, '\n', size);
		size_t length = newline != NULL ? (size_t)(newline - at) : size;

		text_add(&history->line, at, length);
		if (history->rows == 0)
			fail(history, log_parse_start(text_span(&history->line)));
		if (history->line.size > MAX_ROW_BYTES)
			fail(history, "a line is longer than 1 GiB");
		if (newline == NULL || history->error.size > 0)
			break;
		parse_line(history);
		at += length + 1;
		size -= length + 1;
	}
	return history->error.size == 0;
}

bool
history_read(struct history *history, int fd)
{
	char buffer[READ_BYTES];
	ssize_t size = 0;

	for (off_t at = 0; reads_on(history) && (size = pread(fd, buffer, sizeof(buffer), at)) > 0;
	     at += size)
		history_add(history, buffer, (size_t)size);
	if (size == -1)
		fail(history, strerror(errno));
	return history->error.size == 0;
}

/* Rows in different files have no order, so the share that started an item last decides. */
static void
merge_item(struct history *history, const struct logged_item *other)
{
	struct span values = logged_values(other);
	struct logged_item *logged;
	uint64_t key;

	memcpy(&key, other->key + values.size, sizeof(key));
	logged = find_or_add(history, values, key, key);
	if (logged->finished_key == 0)
		logged->finished_key = other->finished_key;
	if (logged->kind == 0)
		logged->first_number = other->first_number;
	else if (logged->started_ns >= other->started_ns)
		return;
	logged->number = other->number;
	logged->started_ns = other->started_ns;
	logged->kind = other->kind;
	logged->cause = other->cause;
	free(logged->reason);
	logged->reason = other->reason != NULL ? checked(strdup(other->reason)) : NULL;
}

void
history_merge(struct history *history, const struct history *other)
{
	for (const struct logged_item *at = other->items; at != NULL; at = at->next)
		merge_item(history, at);
	history->last_number = MAX(history->last_number, other->last_number);
	history->has_groups |= other->has_groups;
	if (history->signature.size == 0)
		text_puts(&history->signature, text_string(&other->signature));
}

bool
history_is_replaced(const struct history *history, uint64_t key)
{
	return hash_map_get(&history->replaced, key) != 0;
}

static const struct kept_row *
take(struct kept_job *job)
{
	bool was_taken = job->is_taken;

	job->is_taken = true;
	return was_taken ? NULL : &job->row;
}

static struct logged_item *
find(struct history *history, struct span values, uint64_t occurrence, uint64_t number)
{
	struct logged_item *wanted = new_logged(history, values, occurrence, number);
	struct logged_item **found = tfind(wanted, &history->tree, compare_keys);

	free(wanted);
	return found != NULL ? *found : NULL;
}

uint64_t
history_count(struct history *history, struct span values)
{
	struct logged_item *first = find(history, values, 1, 0);

	return first != NULL ? ++first->seen : 0;
}

bool
history_knows(struct history *history, struct span values, uint64_t occurrence, uint64_t number)
{
	return find(history, values, occurrence, number) != NULL;
}

struct match
history_match(struct history *history, struct span values, uint64_t occurrence, uint64_t number)
{
	const struct logged_item *logged = find(history, values, occurrence, number);
	struct match match = { .status = JOB_UNFINISHED };

	if (logged == NULL)
		return match;
	match.status = status_of(logged->kind, logged->cause);
	match.first_number = logged->first_number;
	match.finished_before = logged->finished_key != 0;
	match.kept = logged->kept > 0 ? take(&history->kept[logged->kept - 1]) : NULL;
	match.was_stopped = match.status == JOB_UNFINISHED && logged->number == number;
	match.is_overtaken = logged->kept > 0 ||
	    history->last_printed > (match.status == JOB_UNFINISHED ? logged->number : 0);
	return match;
}

const struct kept_row *
history_take_kept(struct history *history)
{
	const struct kept_row *row = NULL;

	while (row == NULL && history->kept_offered < history->position.kept_rows)
		row = take(&history->kept[history->kept_offered++]);
	return row;
}

static void
free_logged(void *node)
{
	struct logged_item *logged = node;

	free(logged->reason);
	free(logged);
}

void
history_free(struct history *history)
{
	if (history == NULL)
		return;
	tdestroy(history->tree, free_logged);
	hash_map_free(&history->replaced);
	free(history->kept);
	text_free(&history->signature);
	text_free(&history->line);
	text_free(&history->values);
	text_free(&history->error);
	free(history);
}
