#include "output/bar.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "output/uplink.h"
#include "output/writer.h"

/* The margin leaves room for an echoed ^C, since a line that wraps cannot be erased. */
enum { REDRAW_MS = 200, MARGIN = 3, DEFAULT_COLUMNS = 80, MIN_GAUGE = 8, MAX_GAUGE = 60 };
enum { ROOM_FOR_COUNTS = 62, FIRST_LINE_MS = 2000, LONGEST_GAP_MS = 60000 };

void
progress_add(struct progress *all, struct progress one, size_t shares)
{
	all->done += one.done;
	all->failed += one.failed;
	all->running += one.running;
	all->total += one.total;
	/* Rounding must not keep shares that are all known from adding up to the whole. */
	all->part =
	    MIN(all->part + one.part / (double)shares * (1 + DBL_EPSILON * (double)shares), 1);
}

void
bar_init(struct bar *bar, bool on_terminal, bool anywhere)
{
	const char *terminal = getenv("TERM");

	bar->is_plain =
	    !isatty(STDERR_FILENO) || (terminal != NULL && strcmp(terminal, "dumb") == 0);
	bar->enabled = anywhere || (on_terminal && !bar->is_plain);
	bar->enabled &= !uplink_is_open(); /* the launcher shows it */
	bar->started_ms = now_ms();
	bar->due_ms = bar->enabled ? bar->started_ms + (bar->is_plain ? FIRST_LINE_MS : 0) : NEVER;
}

static size_t
usable_columns(void)
{
	struct winsize size = { 0 };

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	return size.ws_col == 0 ? DEFAULT_COLUMNS - MARGIN : (size_t)MAX(size.ws_col - MARGIN, 0);
}

static bool
in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground != -1 && foreground != getpgrp();
}

static double
expected_total(struct progress progress)
{
	return progress.part > 0 ? (double)progress.total / MIN(progress.part, 1) : 0;
}

static void
put_time(struct text *line, double ms)
{
	int64_t seconds = (int64_t)MIN(ms / 1000 + 0.5, 1e9);

	if (seconds >= 3600)
		text_printf(line, "%" PRId64 "h%02" PRId64 "m", seconds / 3600, seconds / 60 % 60);
	else if (seconds >= 60)
		text_printf(line, "%" PRId64 "m%02" PRId64 "s", seconds / 60, seconds % 60);
	else
		text_printf(line, "%" PRId64 "s", seconds);
}

static void
put_counts(struct text *line, struct progress p, double elapsed_ms, double age_ms, bool terse)
{
	double total = expected_total(p), done = (double)p.done;

	text_printf(line, "%" PRIu64 "/%s%.0f%s", p.done, p.part > 0 && p.part < 1 ? "~" : "",
	    MAX(total, (double)p.total), p.part > 0 ? "" : "+");
	text_printf(line,
	    terse ? " F%" PRIu64 " R%" PRIu64 : " done, %" PRIu64 " failed, %" PRIu64 " running",
	    p.failed, p.running);
	if (!p.over && (p.done == 0 || total <= done))
		return;
	text_puts(line, terse ? " " : ", ");
	put_time(line, p.over ? elapsed_ms : MAX(elapsed_ms * (total - done) / done - age_ms, 0));
	text_puts(line, terse ? "" : p.over ? " in all" : " left");
}

void
bar_put_counts(struct text *line, struct progress progress, int64_t elapsed_ms, int64_t age_ms)
{
	put_counts(line, progress, (double)elapsed_ms, (double)age_ms, false);
}

/* The gauge's width depends only on the terminal's, so that it does not jitter as counts grow. */
static void
put_gauge(struct text *line, struct progress progress, size_t width)
{
	double share = (double)progress.done / expected_total(progress);

	text_printf(line, "%3d%% [", (int)(100 * share));
	for (size_t i = 0; i < width; i++)
		text_putc(line, (double)i + 1 <= share * (double)width ? '#' : '.');
	text_puts(line, "] ");
}

static void
compose(struct text *line, const struct bar *bar, struct progress progress)
{
	size_t columns = usable_columns();
	size_t gauge = MIN(columns - MIN(columns, ROOM_FOR_COUNTS), MAX_GAUGE);
	bool with_gauge = gauge >= MIN_GAUGE && expected_total(progress) > 0;

	for (int detail = with_gauge ? 2 : 1; detail >= 0; detail--) {
		text_resize(line, 0);
		if (detail == 2)
			put_gauge(line, progress, gauge);
		put_counts(line, progress, (double)(now_ms() - bar->started_ms), 0, detail == 0);
		if (line->size <= columns)
			return;
	}
	text_resize(line, columns);
}

static void
say_counts(const struct bar *bar, struct progress progress)
{
	struct text line = { 0 };

	bar_put_counts(&line, progress, now_ms() - bar->started_ms, 0);
	writer_say("%s", line.data);
	text_free(&line);
}

/* Lines come ever more rarely, so as not to fill a log, and never inside a line of a job's. */
static void
update_plain(struct bar *bar, struct progress progress)
{
	int64_t now = now_ms();

	if (now < bar->due_ms)
		return;
	bar->due_ms = now + REDRAW_MS;
	if (writer_is_mid_line())
		return;
	bar->due_ms = now + MIN(now - bar->started_ms, LONGEST_GAP_MS);
	say_counts(bar, progress);
}

void
bar_update(struct bar *bar, struct progress progress)
{
	struct text line = { 0 };

	if (bar->enabled && bar->is_plain) {
		update_plain(bar, progress);
		return;
	}
	if (!bar->enabled || (now_ms() < bar->due_ms && writer_status_shown()))
		return;
	bar->due_ms = now_ms() + REDRAW_MS;
	if (in_background())
		return;
	compose(&line, bar, progress);
	writer_show_status(line.data);
	text_free(&line);
}

void
bar_finish(struct bar *bar, struct progress progress)
{
	struct text line = { 0 };

	progress.over = true;
	if (bar->enabled && bar->is_plain)
		say_counts(bar, progress);
	if (!bar->enabled || bar->is_plain || in_background())
		return;
	compose(&line, bar, progress);
	writer_end_line();
	text_putc(&line, '\n');
	writer_write(STREAM_ERR, text_span(&line), NULL);
	text_free(&line);
}
