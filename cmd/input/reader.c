/*
 * Owns a buffer of the bytes that have not been handed out.  Records point into it, so it may move
 * only when bytes are added.  A read can end anywhere, even within a delimiter, and the search goes
 * on from where it stopped, so that a long record takes linear time.
 */
#include "input/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10, TRIMMED_BYTES = 4 };

static void
drop_what_was_taken(struct reader *reader)
{
	size_t left = reader->buffer.size - reader->start;

	if (reader->start == 0)
		return;
	memmove(reader->buffer.data, reader->buffer.data + reader->start, left);
	text_resize(&reader->buffer, left);
	reader->start = 0;
}

void
reader_add(struct reader *reader, const void *data, size_t size)
{
	drop_what_was_taken(reader);
	text_add(&reader->buffer, data, size);
}

void
reader_fill(struct reader *reader, int fd)
{
	ssize_t size;

	drop_what_was_taken(reader);
	size = read(fd, text_reserve(&reader->buffer, READ_BYTES), READ_BYTES);
	text_resize(&reader->buffer, reader->buffer.size + (size_t)MAX(size, 0));
	if (size == 0)
		reader->ended = true;
	else if (size == -1 && errno != EINTR && errno != EAGAIN && reader->error.size == 0)
		text_puts(&reader->error, strerror(errno));
}

struct span
reader_unread(const struct reader *reader)
{
	return (struct span){ text_string(&reader->buffer) + reader->start,
		reader->buffer.size - reader->start };
}

void
reader_take(struct reader *reader, size_t size)
{
	reader->start += size;
	reader->bytes += size;
	reader->searched = 0;
}

static bool
in_line_mode(const struct reader *reader)
{
	return reader->format.delimiter.size == 0;
}

static struct span
delimiter_of(const struct reader *reader)
{
	return reader->format.delimiter.size > 0 ? reader->format.delimiter : span_of("\n");
}

const char *
reader_unit(const struct reader *reader)
{
	return in_line_mode(reader) ? "line" : "record";
}

enum pull
reader_refuse(struct reader *reader, const char *why)
{
	if (reader->records > 1)
		text_printf(
		    &reader->error, "%s %" PRIu64 ": ", reader_unit(reader), reader->records);
	text_puts(&reader->error, why);
	return PULL_ERROR;
}

/* The steps are short, or in a file with only CRs each search for LF would run to the end. */
size_t
reader_find_line_end(struct span bytes, size_t at)
{
	for (size_t step; (step = MIN(bytes.size - at, 256)) > 0; at += step) {
		const char *lf = memchr(bytes.data + at, '\n', step);
		const char *cr = memchr(
		    bytes.data + at, '\r', lf != NULL ? (size_t)(lf - bytes.data) - at : step);

		if (cr != NULL || lf != NULL)
			return (size_t)((cr != NULL ? cr : lf) - bytes.data);
	}
	return at;
}

/* The size of the first record with its delimiter, or 0 if that has not come. */
static size_t
first_record(struct reader *reader)
{
	struct span rest = reader_unread(reader), delimiter = delimiter_of(reader);
	const char *found;

	if (reader->format.cr_ends_line && in_line_mode(reader))
		found = rest.data + reader_find_line_end(rest, reader->searched);
	else
		found = memmem(rest.data + reader->searched, rest.size - reader->searched,
		    delimiter.data, delimiter.size);
	if (found != NULL && found < rest.data + rest.size)
		return (size_t)(found - rest.data) + delimiter.size;
	reader->searched = rest.size - MIN(rest.size, delimiter.size - 1);
	return 0;
}

static bool
begins_with(struct span bytes, const char *prefix)
{
	return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

static bool
has_wide_mark(struct span bytes)
{
	return begins_with(bytes, "\xff\xfe") || begins_with(bytes, "\xfe\xff");
}

/* Text in UTF-16 or UTF-32 has a NUL in every other byte, if it has no mark. */
static bool
looks_wide(struct span bytes)
{
	size_t nuls = 0;

	if (has_wide_mark(bytes))
		return true;
	for (size_t i = 0; i < bytes.size; i++)
		nuls += bytes.data[i] == '\0';
	return bytes.size >= 4 && 2 * nuls >= bytes.size;
}

/* NULs that end items, or pad UTF-16, are at least as common as newlines.  Stray ones are not. */
static bool
is_full_of_nuls(struct span bytes)
{
	size_t runs = 0, newlines = 0;

	if (memchr(bytes.data, '\0', bytes.size) == NULL)
		return false;
	for (size_t i = 0; i < bytes.size; i++) {
		runs += bytes.data[i] == '\0' && (i == 0 || bytes.data[i - 1] != '\0');
		newlines += bytes.data[i] == '\n';
	}
	return runs >= newlines;
}

/* All the bytes so far are checked before the first line runs, since that may be half of a name. */
static const char *
wrong_kind_of_list(struct span bytes)
{
	if (!has_wide_mark(bytes) && !is_full_of_nuls(bytes))
		return NULL;
	if (!looks_wide(bytes))
		return "the list has NUL bytes; use -0 if they end its items";
	return memchr(bytes.data, '\n', bytes.size) != NULL || (bytes.data[0] & 0x80) != 0 ?
	    "the list looks like UTF-16; convert it with iconv -f UTF-16 -t UTF-8" :
	    "the list has NUL bytes; use -0 if they end its items, or iconv if it is UTF-16";
}

struct span
reader_trim_line(struct span line)
{
	if (begins_with(line, "\xef\xbb\xbf"))
		line = (struct span){ line.data + 3, line.size - 3 };
	while (line.size > 0 && line.data[line.size - 1] == '\r')
		line.size--;
	return line;
}

bool
reader_is_blank(const struct reader *reader, struct span record)
{
	return in_line_mode(reader) && strspn(record.data, " \t") >= record.size;
}

static enum pull
check_record(struct reader *reader, struct span *record)
{
	if (memchr(record->data, '\0', record->size) != NULL)
		return reader_refuse(
		    reader, "an argument cannot hold a NUL byte; use -0 if they end items");
	if (!in_line_mode(reader))
		return PULL_READY;
	*record = reader_trim_line(*record);
	if (memchr(record->data, '\r', record->size) != NULL)
		return reader_refuse(reader,
		    "bare carriage return (CR); use -d '\\r' if they end lines, or -d '\\n' to keep them");
	/* The lines that follow would pass for rows, so this one cannot fail alone. */
	if (reader->format.columns != NULL &&
	    separator_leaves_quote_open(reader->format.columns, *record))
		return reader_refuse(reader, "a quoted field does not end on its line" NOT_CSV);
	return PULL_READY;
}

/* The length leaves out the delimiter, even a part of one, and a byte order mark and a CR. */
static bool
is_too_long(const struct reader *reader, struct span record, bool delimited)
{
	size_t most = MAX_RECORD_BYTES, end = delimiter_of(reader).size;

	if (delimited)
		record.size -= end;
	else if (!reader->ended)
		record.size -= MIN(record.size, end - 1);
	if (in_line_mode(reader) && record.size > most && record.size <= most + TRIMMED_BYTES)
		record = reader_trim_line(record);
	return record.size > most;
}

static void
finish_crlf(struct reader *reader)
{
	struct span rest = reader_unread(reader);

	if (reader->after_cr && begins_with(rest, "\n"))
		reader_take(reader, 1);
	reader->after_cr &= rest.size == 0;
}

static enum pull
cut_record(struct reader *reader, struct span *record)
{
	struct span rest = reader_unread(reader);
	size_t size = first_record(reader);
	size_t taken = size > 0 ? size : rest.size;
	const char *why = NULL;

	if (is_too_long(reader, (struct span){ rest.data, taken }, size > 0))
		why = RECORD_TOO_LONG;
	else if (size == 0 && !reader->ended)
		return PULL_WAIT;
	else if (taken == 0)
		return PULL_END;
	if (reader->records++ == 0 && in_line_mode(reader) && wrong_kind_of_list(rest) != NULL)
		why = wrong_kind_of_list(rest);
	if (why != NULL)
		return reader_refuse(reader, why);
	*record = (struct span){ rest.data, taken };
	if (size > 0)
		record->size -= delimiter_of(reader).size;
	reader->after_cr = size > 0 && in_line_mode(reader) && rest.data[size - 1] == '\r';
	reader_take(reader, taken);
	return check_record(reader, record);
}

enum pull
reader_next(struct reader *reader, struct span *record)
{
	if (reader->error.size > 0)
		return PULL_ERROR;
	finish_crlf(reader);
	return cut_record(reader, record);
}

void
reader_free(struct reader *reader)
{
	text_free(&reader->buffer);
	text_free(&reader->error);
}
