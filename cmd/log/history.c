/*
 * Reads a job log into counts for each distinct item, which the input then uses up.  Rows are in
 * the order in which jobs ended, and the list may have changed, so a job's number only breaks ties.
 *
 * The position covers whole lines only: a resume cuts the log there.  A kept row is given out once,
 * to the first item that matches it or else at the end.
 */
#include "log/history.h"

#include <bsd/stdlib.h>
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/quote.h"

/* The longest row has a record of the greatest size in it twice, with every byte escaped. */
enum { MAX_ROW_BYTES = 1 << 30, READ_BYTES = 64 << 10 };
enum {
	COLUMN_SEQ = 0,
	COLUMN_START = 2,
	COLUMN_RECEIVE = 5,
	COLUMN_KIND = 9,
	COLUMN_CAUSE,
	COLUMN_ITEM,
	COLUMN_COUNT_1,
	COLUMN_KEPT = 15,
	COLUMN_COUNT
};

struct row {
	uint64_t number;
	struct result result;
	bool is_kept;
};

struct kept_job {
	struct kept_row row;
	enum job_status status;
	bool is_taken;
};

/* One item of a job whose output is kept. */
struct kept_item {
	struct kept_item *next; /* with the same values */
	size_t job;
	bool is_matched;
};

struct tally {
	struct span key;
	uint64_t failed_number, failed_row; /* of the latest failure that stands */
	uint32_t completed, failed;         /* without the kept */
	struct kept_item *kept;
};

/*
 * The latest word on an item under one number, if it was stopped there or its output is kept.
 * With that, equal items do not take each other's places in the output.
 */
struct place {
	struct span key;
	struct kept_item *kept;
	bool was_stopped;
};

struct history {
	void *tallies, *places; /* tsearch(3) trees */
	struct kept_job *kept;
	size_t kept_offered;
	struct kept_item *spent; /* places may still point at these */
	struct text signature, line, key, error;
	bool by_number;
	int version;
	struct log_position position;
	uint64_t rows, last_number, last_printed;
};

struct history *
history_new(const char *signature, bool by_number)
{
	struct history *history = allocate(sizeof(*history));

	text_puts(&history->signature, signature);
	history->by_number = by_number;
	return history;
}

static int
compare_keys(const void *left, const void *right)
{
	const struct span *a = left, *b = right; /* tallies and places begin with their keys */

	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	return memcmp(a->data, b->data, a->size);
}

/* Finds the item in history->key, with the number unless that is 0.  Adds it if given a size. */
static void *
look_up(struct history *history, void **tree, uint64_t number, size_t size)
{
	size_t item_size = history->key.size;
	struct span key, *node, **found;

	text_add(&history->key, &number, number != 0 ? sizeof(number) : 0);
	key = text_span(&history->key);
	found = tfind(&key, tree, compare_keys);
	node = found != NULL ? *found : NULL;
	if (node == NULL && size > 0) {
		node = allocate(size + key.size);
		*node = (struct span){ memcpy((char *)node + size, key.data, key.size), key.size };
		checked(tsearch(node, tree, compare_keys));
	}
	text_resize(&history->key, item_size);
	return node;
}

static struct tally *
find_tally(struct history *history, uint64_t number, bool add)
{
	return look_up(history, &history->tallies, history->by_number ? number : 0,
	    add ? sizeof(struct tally) : 0);
}

static struct place *
find_place(struct history *history, uint64_t number, bool add)
{
	return look_up(history, &history->places, number, add ? sizeof(struct place) : 0);
}

/* Those that never started because the run had ended are many, and have nothing behind them. */
static void
record_place(struct history *history, const struct row *row, struct kept_item *kept)
{
	bool was_stopped = is_unfinished(&row->result);
	bool is_notable = kept != NULL ||
	    (was_stopped &&
	        !(row->result.kind == WEFT_NEVER_STARTED && ended_with_run(&row->result)));
	struct place *place = find_place(history, row->number, is_notable);

	if (place != NULL) {
		place->kept = kept;
		place->was_stopped = was_stopped;
	}
}

/* A later row for the same item and number is that job's next try, and replaces its failure. */
static void
record_item(struct history *history, const struct row *row)
{
	enum job_status status = status_of(row->result.kind, row->result.cause);
	struct tally *tally = find_tally(history, row->number, status != JOB_UNFINISHED);
	struct kept_item *kept = NULL;

	if (tally != NULL && tally->failed_number == row->number &&
	    tally->failed_row < history->rows) {
		tally->failed--;
		tally->failed_number = 0;
	}
	if (tally != NULL && row->is_kept) {
		kept = allocate(sizeof(*kept));
		*kept = (struct kept_item){ tally->kept, (size_t)history->position.kept_rows - 1,
			false };
		tally->kept = kept;
	} else if (tally != NULL && status == JOB_COMPLETED) {
		tally->completed++;
	} else if (tally != NULL && status == JOB_FAILED) {
		tally->failed++;
		tally->failed_number = row->number;
		tally->failed_row = history->rows;
	}
	record_place(history, row, kept);
}

/* Decodes up to a separator of items or the end, and returns that place; NULL if it is garbled. */
static const char *
decode(const char *at, struct text *out)
{
	text_resize(out, 0);
	while (*at != '\0' && strncmp(at, LOG_NEXT_ITEM, 2) != 0) {
		size_t length = strcspn(at, "\\");
		char byte = '\0';

		if (length > 0)
			text_add(out, at, length);
		else if ((length = strncmp(at, LOG_NEXT_VALUE, 2) == 0 ? 2 : unescape(at, &byte)) >
		    0)
			text_putc(out, byte);
		else
			return NULL;
		at += length;
	}
	return at;
}

static bool
record_items(struct history *history, const char *at, const struct row *row)
{
	for (;; at += strlen(LOG_NEXT_ITEM)) {
		if ((at = decode(at, &history->key)) == NULL)
			return false;
		text_putc(&history->key, '\0');
		record_item(history, row);
		if (*at == '\0')
			return true;
	}
}

static bool
parse_result(const char *kind_name, const char *cause_name, struct result *result)
{
	weft_kind kind = WEFT_COMPLETED;
	weft_cause cause = WEFT_CAUSE_RETURNED;

	while (weft_kind_name(kind) != NULL && strcmp(weft_kind_name(kind), kind_name) != 0)
		kind++;
	while (weft_cause_name(cause) != NULL && strcmp(weft_cause_name(cause), cause_name) != 0)
		cause++;
	*result = (struct result){ .kind = kind, .cause = cause };
	return weft_kind_name(kind) != NULL && weft_cause_name(cause) != NULL;
}

static void
record_kept(struct history *history, const struct row *row, const char *const *columns)
{
	uint64_t flag_offset =
	    history->position.bytes + (uint64_t)(columns[COLUMN_KEPT] - history->line.data);

	history->kept =
	    grow(history->kept, (size_t)history->position.kept_rows, sizeof(*history->kept));
	history->kept[history->position.kept_rows++] = (struct kept_job){
		.row = { log_key(row->number, columns[COLUMN_START]), flag_offset },
		.status = status_of(row->result.kind, row->result.cause),
	};
}

/* From version 2 on, columns after the known ones are passed over. */
static bool
parse_row(struct history *history, char *line)
{
	const char *columns[COLUMN_COUNT] = { [COLUMN_KEPT] = "0" };
	struct row row;

	for (int i = 0; i < (history->version == 1 ? COLUMN_COUNT_1 : COLUMN_COUNT); i++)
		if ((columns[i] = strsep(&line, "\t")) == NULL)
			return false;
	row.number = (uint64_t)strtonum(columns[COLUMN_SEQ], 1, INT64_MAX, NULL);
	row.is_kept = strcmp(columns[COLUMN_KEPT], "0") != 0;
	if ((history->version == 1 && line != NULL) || row.number == 0 ||
	    !parse_result(columns[COLUMN_KIND], columns[COLUMN_CAUSE], &row.result) ||
	    (row.is_kept && (strcmp(columns[COLUMN_KEPT], "1") != 0 || is_unfinished(&row.result))))
		return false;
	if (!is_unfinished(&row.result))
		history->last_number = MAX(history->last_number, row.number);
	if (row.is_kept)
		record_kept(history, &row, columns);
	else if (!is_unfinished(&row.result) && strcmp(columns[COLUMN_RECEIVE], "0") != 0)
		history->last_printed = MAX(history->last_printed, row.number);
	return record_items(history, columns[COLUMN_ITEM], &row);
}

static bool
begins_with(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

/* So far as it goes, the first line must agree with ours. */
static void
check_start(struct history *history)
{
	size_t size = MIN(history->line.size, strlen(LOG_COLUMNS_1 "\t"));

	if (strncmp(text_string(&history->line), LOG_COLUMNS_1 "\t", size) != 0)
		text_puts(&history->error, "not a job log of weft");
}

static int
version_of(const char *header, const char *format)
{
	if (begins_with(header, LOG_HEADER_1))
		return 1;
	return begins_with(header, LOG_COLUMNS "\t") && begins_with(format, LOG_FORMAT "2 ") ? 2 :
	                                                                                       0;
}

static void
parse_header(struct history *history)
{
	char *format = strstr(text_string(&history->line), LOG_FORMAT), *signature;
	const char *end = NULL;

	if (format != NULL && (history->version = version_of(history->line.data, format)) == 0) {
		text_puts(&history->error, "this version of weft cannot read the log's format");
		return;
	}
	if (format != NULL) {
		signature = strchr(format, ' ') + 1;
		end = decode(strsep(&signature, "\t"), &history->key);
	}
	if (end == NULL || *end != '\0')
		text_puts(&history->error, "not a job log of weft");
	else if (strcmp(text_string(&history->key), text_string(&history->signature)) != 0)
		text_printf(&history->error, "the log is of a different command: %s",
		    quoted(text_string(&history->key)));
}

static void
parse_line(struct history *history)
{
	struct text *line = &history->line;
	bool has_nul = strlen(text_string(line)) != line->size;
	size_t size = line->size + 1;

	if (line->size > 0 && line->data[line->size - 1] == '\r')
		text_resize(line, line->size - 1);
	if (++history->rows == 1)
		parse_header(history);
	else if (line->size > 0 && (has_nul || !parse_row(history, line->data)))
		text_printf(&history->error, "line %" PRIu64 " is damaged; delete it to resume",
		    history->rows);
	history->position.bytes += size;
	text_resize(line, 0);
}

bool
history_add(struct history *history, const void *data, size_t size)
{
	for (const char *at = data; size > 0 && history->error.size == 0;) {
		const char *newline = memchr(at, '\n', size);
		size_t length = newline != NULL ? (size_t)(newline - at) : size;

		text_add(&history->line, at, length);
		if (history->rows == 0)
			check_start(history);
		if (history->line.size > MAX_ROW_BYTES)
			text_puts(&history->error, "a line is longer than 1 GiB");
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
	ssize_t size;

	while ((size = read(fd, buffer, sizeof(buffer))) > 0)
		if (!history_add(history, buffer, (size_t)size))
			return false;
	if (size == -1)
		text_puts(&history->error, strerror(errno));
	return size == 0;
}

const char *
history_error(const struct history *history)
{
	return text_string(&history->error);
}

int
history_version(const struct history *history)
{
	return history->version;
}

struct log_position
history_position(const struct history *history)
{
	return history->position;
}

uint64_t
history_last_number(const struct history *history)
{
	return history->last_number;
}

const struct kept_row *
history_kept_row(const struct history *history, size_t index)
{
	return &history->kept[index].row;
}

static const struct kept_row *
take(struct kept_job *job)
{
	bool was_taken = job->is_taken;

	job->is_taken = true;
	return was_taken ? NULL : &job->row;
}

static struct match
match_kept(struct history *history, struct kept_item *item)
{
	struct kept_job *job = &history->kept[item->job];

	item->is_matched = true;
	return (struct match){ .status = job->status, .kept = take(job), .is_overtaken = true };
}

/* Passes over the matched for good, or many equal items would take quadratic time. */
static struct kept_item *
unmatched_kept(struct history *history, struct tally *tally)
{
	while (tally->kept != NULL && tally->kept->is_matched) {
		struct kept_item *item = tally->kept;

		tally->kept = item->next;
		item->next = history->spent;
		history->spent = item;
	}
	return tally->kept;
}

struct match
history_match(struct history *history, struct span values, uint64_t number)
{
	struct tally *tally, none = { 0 };
	struct place *place;

	text_resize(&history->key, 0);
	text_add(&history->key, values.data, values.size);
	place = find_place(history, number, false);
	if ((tally = find_tally(history, number, false)) == NULL)
		tally = &none;
	if (place != NULL && place->kept != NULL && !place->kept->is_matched)
		return match_kept(history, place->kept);
	/* Successes go first: a failure may have been mended since, under another number. */
	if (tally->completed > 0) {
		tally->completed--;
		return (struct match){ .status = JOB_COMPLETED };
	}
	if (tally->failed > 0) {
		tally->failed--;
		return (struct match){ .status = JOB_FAILED,
			.is_overtaken = history->last_printed > 0 };
	}
	if (place != NULL && place->was_stopped)
		return (struct match){ .status = JOB_UNFINISHED,
			.was_stopped = true,
			.is_overtaken = history->last_printed > number };
	if (unmatched_kept(history, tally) != NULL)
		return match_kept(history, tally->kept);
	return (struct match){ .status = JOB_UNFINISHED };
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
free_kept_items(struct kept_item *item)
{
	for (struct kept_item *next; item != NULL; item = next) {
		next = item->next;
		free(item);
	}
}

static void
free_tally(void *node)
{
	struct tally *tally = node;

	free_kept_items(tally->kept);
	free(tally);
}

void
history_free(struct history *history)
{
	if (history == NULL)
		return;
	tdestroy(history->tallies, free_tally);
	tdestroy(history->places, free);
	free_kept_items(history->spent);
	free(history->kept);
	text_free(&history->signature);
	text_free(&history->line);
	text_free(&history->key);
	text_free(&history->error);
	free(history);
}
