/*
 * The items of a group may be unrelated, or a pair such as source and target, and only the user
 * knows which.  So the history first claims whole groups, which is all that an unchanged list
 * needs.  Other groups wait here.  A logged job that is still unclaimed at the end, and whose
 * items are all among them, has been split by a shift: those items are taken out.  What is left
 * of a group is never joined to another, since that could make a pair that the list does not have.
 */
#include "input/regroup.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HELD_WEIGHT = 256 << 20 };

/* An item of some logged job. */
struct member {
	const char *value; /* in the history */
	size_t held;       /* occurrences in the held jobs */
	size_t finished;   /* how many of those are accounted for */
};

struct regroup {
	struct history *history;
	bool skips_failures;
	void *members; /* a tsearch(3) tree */
	struct job_queue held;
	size_t weight;
};

static int
compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return strcmp(a->value, b->value);
}

static struct member *
find_member(const struct regroup *regroup, const char *value)
{
	struct member key = { .value = value };
	struct member **found = tfind(&key, &regroup->members, compare_members);

	return found != NULL ? *found : NULL;
}

static bool
add_members(void *context, struct span values)
{
	struct regroup *regroup = context;

	for (const char *value = NULL; next_string(values, &value);)
		if (find_member(regroup, value) == NULL) {
			struct member *member = allocate(sizeof(*member));

			member->value = value;
			checked(tsearch(member, &regroup->members, compare_members));
		}
	return false;
}

struct regroup *
regroup_new(struct history *history, bool skips_failures)
{
	struct regroup *regroup = allocate(sizeof(*regroup));

	*regroup = (struct regroup){ .history = history, .skips_failures = skips_failures };
	TAILQ_INIT(&regroup->held);
	history_offer(history, STANDING_COMPLETED, add_members, regroup);
	if (skips_failures)
		history_offer(history, STANDING_FAILED, add_members, regroup);
	return regroup;
}

/* Once one job waits, so do the later ones, which keeps their order. */
bool
regroup_hold(struct regroup *regroup, struct job *job)
{
	const struct item *item = STAILQ_FIRST(&job->items);
	bool waits = !TAILQ_EMPTY(&regroup->held);
	struct member *member;

	for (const char *value = NULL; next_string(item_values(item), &value);)
		if ((member = find_member(regroup, value)) != NULL) {
			member->held++;
			waits = true;
		}
	if (waits) {
		TAILQ_INSERT_TAIL(&regroup->held, job, link);
		regroup->weight += job->weight;
	}
	return waits;
}

bool
regroup_is_due(const struct regroup *regroup)
{
	return history_unclaimed(regroup->history) == 0 || regroup->weight > MAX_HELD_WEIGHT;
}

/* All or none: a pair that has left the list must not take a shared target from another. */
static bool
claim_members(void *context, struct span values)
{
	bool all_held = true;

	for (const char *value = NULL; next_string(values, &value);) {
		struct member *member = find_member(context, value);

		all_held &= ++member->finished <= member->held;
	}
	if (!all_held)
		for (const char *value = NULL; next_string(values, &value);)
			find_member(context, value)->finished--;
	return all_held;
}

static void
drop_finished(struct regroup *regroup, struct job *job)
{
	struct item *item = STAILQ_FIRST(&job->items);
	struct text kept = { 0 };

	for (const char *value = NULL; next_string(item_values(item), &value);) {
		struct member *member = find_member(regroup, value);

		if (member != NULL && member->finished > 0) {
			member->finished--;
			job->value_count--;
		} else {
			text_add(&kept, value, strlen(value) + 1);
		}
	}
	item->size = kept.size;
	memcpy(item->values, text_string(&kept), kept.size);
	text_free(&kept);
}

uint64_t
regroup_finish(struct regroup *regroup, struct job_queue *jobs)
{
	uint64_t failures = 0;
	struct job *job, *next;

	history_offer(regroup->history, STANDING_COMPLETED, claim_members, regroup);
	if (regroup->skips_failures)
		failures = history_offer(regroup->history, STANDING_FAILED, claim_members, regroup);
	TAILQ_FOREACH_SAFE(job, &regroup->held, link, next) {
		drop_finished(regroup, job);
		if (job->value_count > 0)
			TAILQ_INSERT_TAIL(jobs, job, link);
		else
			job_free(job);
	}
	tdestroy(regroup->members, free);
	free(regroup);
	return failures;
}
