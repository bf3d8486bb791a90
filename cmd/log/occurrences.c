/*
 * Those logs have only an item's values and its job's number.  The rows of an item are first
 * gathered into jobs: a row continues the job that has its number, unless that one has completed.
 *
 * As long as each number has always meant one item, the order of the numbers is that of the
 * occurrences.  Otherwise nothing tells which of two equal items a row was for.  The completed then
 * count as the first, which is how those versions resumed, so that none of them runs twice.
 */
#include "log/occurrences.h"

#include <stdlib.h>

enum rank { RANK_COMPLETED, RANK_FAILED, RANK_WAITING /* unfinished, or its output is kept */ };

struct mention {
	uint64_t item, number; /* the first is a hash */
	size_t row;            /* its row's first mention */
	size_t index;          /* its own, since they are sorted in place */
	size_t successor;      /* the later mention that continues its job, or 0 */
	enum job_status status;
	bool is_kept;
	uint64_t occurrence;
};

bool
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

void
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

uint64_t
occurrences_at(const struct occurrences *all, size_t mention)
{
	return all->mentions[mention].occurrence;
}

void
occurrences_free(struct occurrences *all)
{
	free(all->mentions);
	hash_map_free(&all->items_by_number);
	text_free(&all->values);
}
