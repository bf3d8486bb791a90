/*
 * A name says how the items were divided and which share this was: 3of8-1of2 is the first of the
 * two nodes of the third of eight tasks of an array.  A run that divides them otherwise therefore
 * starts new files, and no file ever has two writers.
 */
#include "log/shares.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/quote.h"
#include "options/values.h"

static void
put_name(struct text *name, struct share share)
{
	text_printf(name, "%" PRIu64 "of%" PRIu64 "-%" PRIu64 "of%" PRIu64,
	    share.in_array.index + 1, share.in_array.count, share.in_step.index + 1,
	    share.in_step.count);
}

static uint64_t
take_number(const char **at)
{
	int number = leading_number(*at, "o-", INT_MAX);

	*at += strspn(*at, DIGITS);
	*at += strspn(*at, "of-");
	return (uint64_t)number;
}

static bool
take_rank(const char **at, struct task_rank *rank)
{
	rank->index = take_number(at) - 1;
	rank->count = take_number(at);
	return rank->index < rank->count;
}

bool
share_parse(const char *name, struct share *share)
{
	struct text again = { 0 };
	const char *at = name;
	bool is_name;

	if (!take_rank(&at, &share->in_array) || !take_rank(&at, &share->in_step))
		return false;
	put_name(&again, *share);
	is_name = strcmp(name, again.data) == 0;
	text_free(&again);
	return is_name;
}

char *
share_path(const char *directory, struct share share)
{
	struct text path = { 0 };

	text_puts(&path, directory);
	text_puts(&path, *basename(directory) != '\0' ? "/" : "");
	put_name(&path, share);
	return path.data;
}

bool
shares_go_together(struct share a, struct share b)
{
	return a.in_array.count == b.in_array.count &&
	    (a.in_array.index != b.in_array.index || a.in_step.count == b.in_step.count);
}

struct share_logs
shares_find(const char *directory)
{
	struct share_logs logs = { 0 };
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, NULL, versionsort);
	struct share share;

	if (count == -1 && errno != ENOENT && errno != ENOTDIR)
		err(EXIT_TROUBLE, "%s", quoted(directory));
	for (int i = 0; i < count; i++) {
		if (share_parse(entries[i]->d_name, &share)) {
			APPEND(logs.at, logs.count,
			    ((struct share_log){ share_path(directory, share), share }));
		}
		free(entries[i]);
	}
	free(entries);
	return logs;
}

void
shares_free(struct share_logs *logs)
{
	while (logs->count > 0)
		free(logs->at[--logs->count].path);
	free(logs->at);
	logs->at = NULL;
}

struct history *
shares_read(struct share_logs logs, const struct options *o, struct template *template)
{
	struct history *all = NULL;
	struct joblog log;

	for (size_t i = 0; i < logs.count; i++) {
		joblog_inspect(&log, logs.at[i].path, o, template);
		if (all == NULL)
			all = history_new(log.history->by_number);
		history_merge(all, log.history);
		joblog_close(&log);
	}
	return all;
}
