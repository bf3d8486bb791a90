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
#include "common/quote.h"
#include "log/occurrences.h"
#include "log/sidecar.h"
#include "log/signature.h"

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
		text_printf(log, "%" PRIu64 "%s", occurrences_at(all, (*mention)++),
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
	occurrences_free(&all);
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
