/*
 * A row is one record from each list.  Rows make an item, which a shard or a resume takes or leaves
 * whole, and a job has one item, or under -X several.  This owns each job until it is handed out.
 *
 * Items that are left out still use up their numbers, so that {#} holds across shards and resumes.
 * Equal items are told apart by which occurrence of their values each is, so all must be counted.
 */
#include "run/job_maker.h"

#include <bsd/stdlib.h>
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "job/needs.h"

static void
name_columns(const struct lists *lists, struct template *template)
{
	struct text error = { 0 };
	size_t count;
	const char *const *names = lists_names(lists, &count);

	if (names != NULL && !template_name_columns(template, names, count, &error))
		errx(EXIT_TROUBLE, "%s", error.data);
}

void
job_maker_open(struct job_maker *maker, const struct options *o, struct template *template)
{
	*maker = (struct job_maker){ .options = o, .template = template };
	maker->lists = lists_open(o->input.origins, o->input.list_count, &o->input.rules);
	if (o->input.has_parts)
		lists_use_parts(maker->lists, o->input.parts_per_slot * (size_t)o->control.slots,
		    o->output.joblog != NULL);
	name_columns(maker->lists, template);
	packer_init(&maker->packer, template, o->input.max_chars);
	TAILQ_INIT(&maker->ready);
}

/* With -n alone a job's rows may be a pair such as list and target, so they stay together. */
static size_t
rows_per_item(const struct options *o)
{
	return o->input.fill ? 1 : MAX(o->input.max_items, 1);
}

static void
add_kept(struct job_maker *maker, const struct kept_row *row)
{
	struct job *job = job_new(0);

	job->kept = row;
	TAILQ_INSERT_TAIL(&maker->ready, job, link);
}

static void
add_remaining_kept(struct job_maker *maker)
{
	const struct kept_row *row;

	while (maker->history != NULL && (row = history_take_kept(maker->history)) != NULL)
		add_kept(maker, row);
}

/* Without -k, kept output goes first, since a pipe may have had the first part of it already. */
void
job_maker_resume(struct job_maker *maker, struct history *history)
{
	maker->history = history;
	targets_init(&maker->targets, maker->options, maker->template);
	maker->has_targets = maker->options->output.output != NULL;
	maker->last_number = history != NULL ? history->last_number : 0;
	if (!maker->options->output.keep_order)
		add_remaining_kept(maker);
}

static uint64_t
block_size(const struct block *block)
{
	return block->header.size + block->body.size + block->part.body.size;
}

static uint64_t
block_hash(const struct job_maker *maker)
{
	const struct block *block = &maker->block;
	uint64_t hash =
	    maker->options->input.has_parts ? block->digest.sum : span_hash(block->body);

	return block->header.size > 0 ? hash + span_hash(block->header) : hash;
}

/* A block's item is its size and hash.  Hashing is slow, so it is done only for a log or shards. */
static enum pull
pull_block(struct job_maker *maker)
{
	bool identify = maker->options->output.joblog != NULL || maker->options->input.shards > 0;
	enum pull pull = lists_next_block(maker->lists, &maker->block);

	if (pull != PULL_READY)
		return pull;
	text_printf(&maker->values, "%" PRIu64 ":%016" PRIx64, block_size(&maker->block),
	    identify ? block_hash(maker) : 0);
	text_putc(&maker->values, '\0');
	return PULL_READY;
}

static enum pull
pull_rows(struct job_maker *maker)
{
	const struct row *rows;
	enum pull pull = lists_next(maker->lists, &rows);

	for (size_t i = 0; pull == PULL_READY && i < maker->options->input.list_count; i++) {
		text_add(&maker->values, rows[i].values.data, rows[i].values.size);
		if (rows[i].refusal != NULL && maker->refusal.size == 0)
			text_puts(&maker->refusal, rows[i].refusal);
	}
	return pull;
}

/* The parts of a file never have to be waited for, but counting them would read all of it. */
static bool
needs_reading(const struct job_maker *maker)
{
	return maker->state == PULL_WAIT ||
	    (maker->state == PULL_READY && maker->options->input.has_parts);
}

static bool
add_row(struct job_maker *maker)
{
	if (is_final(maker->state))
		return false;
	maker->state = (maker->options->input.pipe ? pull_block : pull_rows)(maker);
	if (maker->cut && needs_reading(maker)) {
		maker->state = PULL_END;
		maker->unread = true;
	}
	if (maker->state != PULL_READY)
		return false;
	maker->rows++;
	return true;
}

/* Looks an item up in the history, and queues any output that was kept for its place. */
static struct match
match_item(struct job_maker *maker, struct item *item, uint64_t number)
{
	const struct options *o = maker->options;
	struct match match = { .status = JOB_UNFINISHED };

	if (maker->history != NULL)
		match = history_match(maker->history, item_values(item), item->occurrence, number);
	item->first_number = match.first_number;
	item->finished_before = match.finished_before;
	if (match.kept != NULL)
		add_kept(maker, match.kept);
	if (match.status == JOB_FAILED && o->output.resume == RESUME_FAILED)
		match.status = JOB_UNFINISHED;
	maker->old_failures += match.status == JOB_FAILED;
	item->status = match.status;
	item->is_overtaken = match.is_overtaken;
	return match;
}

/* Under -k a resume must make the same groups, so finished items are left out only later. */
static bool
groups_before_matching(const struct options *o)
{
	return o->input.fill && o->output.keep_order;
}

/* Parts are dealt out in turn, so that no shard has to read those of the others. */
static bool
is_in_shard(const struct job_maker *maker, struct span values)
{
	const struct input_options *o = &maker->options->input;

	return o->shards == 0 ||
	    (o->has_parts ? maker->items_seen - 1 : span_hash(values)) % o->shards == o->shard - 1;
}

/* Counting the blocks of --pipe means hashing them, which is worth it only for a log. */
static bool
counts_occurrences(const struct options *o)
{
	return o->output.joblog != NULL ||
	    (!o->input.pipe && (o->output.json != NULL || o->output.results != NULL));
}

/* The history counts the items that it knows, which saves a resume a second table of them all. */
static uint64_t
count_occurrence(struct job_maker *maker, struct span values)
{
	uint64_t count = maker->history != NULL ? history_count(maker->history, values) : 0;

	return count > 0 ? count : ++*hash_map_at(&maker->occurrences, span_hash(values));
}

/* Makes an item of the gathered values; NULL if it neither runs nor reserves an --output. */
static struct item *
make_item(struct job_maker *maker)
{
	const struct options *o = maker->options;
	struct span values = text_span(&maker->values);
	uint64_t occurrence = 0;
	struct item *item;
	bool is_ours;

	if (template_skips(maker->template, values))
		return NULL;
	is_ours = is_in_shard(maker, values);
	/* Equal items are in one shard, but may be in different shares of --slurm. */
	if (is_ours && counts_occurrences(o))
		occurrence = count_occurrence(maker, values);
	is_ours &= share_distance(o->slurm.share, maker->items_dealt++) == 0;
	if (!is_ours && (!maker->has_targets || o->input.fill || o->input.pipe))
		return NULL;
	item = item_new(values, maker->refusal.size > 0 ? maker->refusal.data : NULL);
	item->number = maker->items_seen;
	if ((item->is_of_other_shard = !is_ours))
		return item;
	item->occurrence = occurrence;
	if (groups_before_matching(o) ||
	    match_item(maker, item, o->input.fill ? 0 : item->number).status == JOB_UNFINISHED ||
	    maker->has_targets)
		return item;
	free(item);
	return NULL;
}

/* A group is short only at the end of the input. */
static void
note_short_group(struct job_maker *maker)
{
	if (maker->state == PULL_ERROR && maker->refusal.size == 0)
		text_puts(&maker->refusal, "the rest of its items could not be read");
	if (maker->options->input.pads)
		maker->padded = maker->items_seen;
}

/* NULL if the lists have no more for now. */
static struct item *
read_item(struct job_maker *maker)
{
	struct item *item = NULL;

	while (item == NULL) {
		while (maker->rows < rows_per_item(maker->options) && add_row(maker))
			continue;
		if (maker->rows == 0 || maker->state == PULL_WAIT)
			return NULL;
		maker->items_seen++;
		if (maker->rows < rows_per_item(maker->options))
			note_short_group(maker);
		item = make_item(maker);
		text_resize(&maker->refusal, 0);
		text_resize(&maker->values, 0);
		maker->rows = 0;
	}
	return item;
}

/* Paths are claimed in the order of the input, so that all shards agree on who has each. */
static void
claim_target(struct job_maker *maker, struct item *item)
{
	struct job *job = job_new(item->number);

	job_add_item(job, item);
	targets_assign(&maker->targets, job);
	STAILQ_INIT(&job->items);
	job_free(job);
}

/* Items are shuffled once they have their numbers, so a resume and a shard take the same ones. */
static struct item *
next_item(struct job_maker *maker)
{
	struct item *item;
	size_t drawn;

	if (!maker->options->input.shuffle)
		return read_item(maker);
	while ((item = read_item(maker)) != NULL) {
		if (maker->has_targets && !maker->options->input.fill && item->refusal == NULL)
			claim_target(maker, item);
		APPEND(maker->unshuffled, maker->unshuffled_count, item);
	}
	if (!is_final(maker->state) || maker->unshuffled_count == 0)
		return NULL;
	drawn = arc4random_uniform((uint32_t)MIN(maker->unshuffled_count, UINT32_MAX));
	item = maker->unshuffled[drawn];
	maker->unshuffled[drawn] = maker->unshuffled[--maker->unshuffled_count];
	return item;
}

static void
add_single_job(struct job_maker *maker)
{
	const struct block *block = &maker->block;
	struct item *item = next_item(maker);
	struct job *job;

	if (item == NULL)
		return;
	job = job_new(item->number);
	job_add_item(job, item);
	job_refuse(job, item->refusal);
	job->part = block->part;
	job->input_size = block_size(block);
	if (block->body.size > 0) {
		text_reserve(&job->input, (size_t)job->input_size);
		text_add(&job->input, block->header.data, block->header.size);
		text_add(&job->input, block->body.data, block->body.size);
	}
	TAILQ_INSERT_TAIL(&maker->ready, job, link);
}

/* Returns true once the packer holds more than one job can take. */
static bool
fill_packer(struct job_maker *maker)
{
	size_t most =
	    maker->options->input.max_items > 0 ? maker->options->input.max_items : SIZE_MAX;

	while (!packer_is_full(&maker->packer, most)) {
		struct item *item = next_item(maker);

		if (item == NULL)
			return false;
		packer_add(&maker->packer, item);
	}
	return true;
}

/* {#} may name a file, so a finished job's number is not used again, nor one of another share. */
static struct job *
add_job_for_group(struct job_maker *maker, bool had_this_number)
{
	uint64_t number =
	    had_this_number ? maker->groups : MAX(maker->groups, maker->last_number + 1);
	struct job *job;

	number += share_distance(maker->options->slurm.share, number - 1);
	job = job_new(number);
	maker->last_number = MAX(maker->last_number, number);
	TAILQ_INSERT_TAIL(&maker->ready, job, link);
	return job;
}

static void
add_group(struct job_maker *maker, size_t most)
{
	struct item_queue group = STAILQ_HEAD_INITIALIZER(group);
	struct item *item, *next;
	struct job *job = NULL;

	packer_take_group(&maker->packer, most, &group);
	maker->groups++;
	STAILQ_FOREACH_SAFE(item, &group, link, next) {
		struct match match = { .status = JOB_UNFINISHED };

		if (groups_before_matching(maker->options))
			match = match_item(maker, item, maker->groups);
		if (match.status != JOB_UNFINISHED) {
			free(item);
			continue;
		}
		if (job == NULL)
			job = add_job_for_group(maker, match.was_stopped);
		job_refuse(job, item->refusal);
		job_add_item(job, item);
	}
}

/* What is left at the end is shared among the slots, so that a short list still uses them all. */
static size_t
last_share(const struct job_maker *maker)
{
	const struct options *o = maker->options;

	if (o->input.max_items > 0)
		return o->input.max_items;
	return howmany(maker->packer.count, o->input.packs_tight ? 1 : (size_t)o->control.slots);
}

static void
add_filled_job(struct job_maker *maker)
{
	while (TAILQ_EMPTY(&maker->ready) && fill_packer(maker))
		add_group(maker, SIZE_MAX);
	while (TAILQ_EMPTY(&maker->ready) && is_final(maker->state) && maker->packer.count > 0) {
		if (maker->share == 0)
			maker->share = last_share(maker);
		add_group(maker, maker->share);
	}
}

static const char *
refusal_of(const struct job_maker *maker, const struct job *job)
{
	if (job->value_count < template_facts(maker->template)->highest_column &&
	    job->number != maker->padded)
		return "it has too few values for the command's placeholders";
	return template_refusal(maker->template, job_values(job), job->value_count);
}

/* A job that is skipped still reserves its --output, so that no other job overwrites the file. */
static bool
is_passed_over(struct job_maker *maker, struct job *job)
{
	const struct item *item = STAILQ_FIRST(&job->items);
	enum job_status status = item->status;

	if (job->refusal != NULL)
		return item->is_of_other_shard || status != JOB_UNFINISHED;
	targets_assign(&maker->targets, job);
	if (item->is_of_other_shard || status == JOB_FAILED)
		return true;
	if (job->refusal != NULL || maker->options->output.resume == RESUME_NOT)
		return false;
	return (maker->history == NULL || status == JOB_COMPLETED) &&
	    targets_is_fresh(&maker->targets, job);
}

static bool
will_run(struct job_maker *maker, struct job *job)
{
	const struct options *o = maker->options;
	const struct item *item;

	if (job->refusal == NULL)
		job_refuse(job, refusal_of(maker, job));
	if (maker->has_targets && is_passed_over(maker, job))
		return false;
	needs_assess(job, o, maker->template);
	if (o->output.keep_order &&
	    output_options_print_stdout(&o->output, template_facts(maker->template)->uses_output))
		STAILQ_FOREACH(item, &job->items, link)
			maker->is_out_of_order |= item->is_overtaken;
	return true;
}

enum pull
job_maker_next(struct job_maker *maker, struct job **next)
{
	for (struct job *job;; job_free(job)) {
		if (TAILQ_EMPTY(&maker->ready))
			(maker->options->input.fill ? add_filled_job : add_single_job)(maker);
		if (TAILQ_EMPTY(&maker->ready) && maker->state == PULL_END && !maker->unread)
			add_remaining_kept(maker); /* their items are no longer in the list */
		if ((*next = job = TAILQ_FIRST(&maker->ready)) == NULL)
			return maker->state;
		TAILQ_REMOVE(&maker->ready, job, link);
		if (job->kept != NULL || will_run(maker, job))
			return PULL_READY;
	}
}

/* One last read tells an input that has ended from one that has more. */
void
job_maker_cut(struct job_maker *maker)
{
	if (!maker->cut && !is_final(maker->state))
		lists_wait(maker->lists, 0);
	maker->cut = true;
}
