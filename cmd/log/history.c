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
enum { COLUMN_SEQ = 0, COLUMN_KIND = 9, COLUMN_CAUSE, COLUMN_ITEM, COLUMN_COUNT };

struct tally {
	struct span key;
	uint64_t failed_number, failed_row; /* of the latest failure that stands */
	uint32_t completed, failed;
	char bytes[];
};

struct history {
	void *tallies; /* a tsearch(3) tree */
	struct text signature, line, key, error;
	bool by_number;
	uint64_t rows, sound_bytes, last_number, unclaimed;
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
compare_tallies(const void *left, const void *right)
{
	const struct span *a = left, *b = right; /* a tally begins with its key */

	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	return memcmp(a->data, b->data, a->size);
}

static struct tally *
find_tally(struct history *history, uint64_t number)
{
	struct tally **found;
	struct span key;

	if (history->by_number)
		text_add(&history->key, &number, sizeof(number));
	key = text_span(&history->key);
	found = tfind(&key, &history->tallies, compare_tallies);
	return found != NULL ? *found : NULL;
}

static struct tally *
add_tally(struct history *history)
{
	struct tally *tally = allocate(sizeof(*tally) + history->key.size);

	memcpy(tally->bytes, history->key.data, history->key.size);
	tally->key = (struct span){ tally->bytes, history->key.size };
	checked(tsearch(tally, &history->tallies, compare_tallies));
	return tally;
}

/* A later row for the same item and number is that job's next try, and replaces its failure. */
static void
record_item(struct history *history, uint64_t number, enum standing standing)
{
	struct tally *tally = find_tally(history, number);

	if (tally != NULL && tally->failed_number == number && tally->failed_row < history->rows) {
		tally->failed--;
		history->unclaimed--;
		tally->failed_number = 0;
	}
	if (standing == STANDING_UNFINISHED)
		return;
	if (tally == NULL)
		tally = add_tally(history);
	history->unclaimed++;
	if (standing == STANDING_COMPLETED) {
		tally->completed++;
		return;
	}
	tally->failed++;
	tally->failed_number = number;
	tally->failed_row = history->rows;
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
record_items(struct history *history, const char *at, uint64_t number, enum standing standing)
{
	for (;; at += strlen(LOG_NEXT_ITEM)) {
		if ((at = decode(at, &history->key)) == NULL)
			return false;
		text_putc(&history->key, '\0');
		record_item(history, number, standing);
		if (*at == '\0')
			return true;
	}
}

static bool
parse_standing(const char *kind_name, const char *cause_name, enum standing *standing)
{
	weft_kind kind = WEFT_COMPLETED;
	weft_cause cause = WEFT_CAUSE_RETURNED;

	while (weft_kind_name(kind) != NULL && strcmp(weft_kind_name(kind), kind_name) != 0)
		kind++;
	while (weft_cause_name(cause) != NULL && strcmp(weft_cause_name(cause), cause_name) != 0)
		cause++;
	*standing = standing_of(kind, cause);
	return weft_kind_name(kind) != NULL && weft_cause_name(cause) != NULL;
}

static bool
parse_row(struct history *history, char *line)
{
	const char *columns[COLUMN_COUNT];
	enum standing standing;
	uint64_t number;

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		if ((columns[i] = strsep(&line, "\t")) == NULL)
			return false;
	number = (uint64_t)strtonum(columns[COLUMN_SEQ], 1, INT64_MAX, NULL);
	if (line != NULL || number == 0 ||
	    !parse_standing(columns[COLUMN_KIND], columns[COLUMN_CAUSE], &standing))
		return false;
	history->last_number = MAX(history->last_number, number);
	return record_items(history, columns[COLUMN_ITEM], number, standing);
}

/* So far as it goes, the first line must agree with ours. */
static void
check_start(struct history *history)
{
	const char *line = text_string(&history->line);

	if (strncmp(line, LOG_HEADER, MIN(history->line.size, strlen(LOG_HEADER))) == 0)
		return;
	if (strncmp(line, LOG_COLUMNS LOG_FORMAT, strlen(LOG_COLUMNS LOG_FORMAT)) == 0)
		text_puts(&history->error, "this version of weft cannot read the log's format");
	else
		text_puts(&history->error, "not a job log of weft");
}

static void
parse_header(struct history *history)
{
	const char *end = NULL;

	if (history->line.size >= strlen(LOG_HEADER))
		end = decode(history->line.data + strlen(LOG_HEADER), &history->key);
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

	history->sound_bytes += line->size + 1;
	if (line->size > 0 && line->data[line->size - 1] == '\r')
		text_resize(line, line->size - 1);
	if (++history->rows == 1)
		parse_header(history);
	else if (line->size > 0 && (has_nul || !parse_row(history, line->data)))
		text_printf(&history->error, "line %" PRIu64 " is damaged; delete it to resume",
		    history->rows);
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

uint64_t
history_sound_bytes(const struct history *history)
{
	return history->sound_bytes;
}

uint64_t
history_last_number(const struct history *history)
{
	return history->last_number;
}

enum standing
history_claim(struct history *history, struct span values, uint64_t number)
{
	struct tally *tally;

	text_resize(&history->key, 0);
	text_add(&history->key, values.data, values.size);
	tally = find_tally(history, number);
	if (tally == NULL || (tally->completed == 0 && tally->failed == 0))
		return STANDING_UNFINISHED;
	history->unclaimed--;
	/* Successes go first: a failure may have been mended since, under another number. */
	if (tally->completed == 0) {
		tally->failed--;
		return STANDING_FAILED;
	}
	tally->completed--;
	return STANDING_COMPLETED;
}

uint64_t
history_unclaimed(const struct history *history)
{
	return history->unclaimed;
}

struct offer {
	enum standing standing;
	history_taker *taker;
	void *context;
	uint64_t taken;
};

static void
offer_tally(const void *node, VISIT visit, void *closure)
{
	struct tally *tally = *(struct tally *const *)node;
	struct offer *offer = closure;
	uint32_t *count = offer->standing == STANDING_FAILED ? &tally->failed : &tally->completed;

	if (visit != postorder && visit != leaf)
		return;
	for (; *count > 0 && offer->taker(offer->context, tally->key); --*count)
		offer->taken++;
}

uint64_t
history_offer(struct history *history, enum standing standing, history_taker *taker, void *context)
{
	struct offer offer = { standing, taker, context, 0 };

	twalk_r(history->tallies, offer_tally, &offer);
	history->unclaimed -= offer.taken;
	return offer.taken;
}

void
history_free(struct history *history)
{
	if (history == NULL)
		return;
	tdestroy(history->tallies, free);
	text_free(&history->signature);
	text_free(&history->line);
	text_free(&history->key);
	text_free(&history->error);
	free(history);
}
