#include "run/job_maker.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "input/columns.h"

/* As in xargs, well short of the kernel's limit, so that a wrapper can still add arguments. */
enum { MAX_COMMAND_BYTES = 128 << 10, COMMAND_HEADROOM = 4096 };

static size_t
room_for_values(const struct template *template)
{
	size_t room = (size_t)sysconf(_SC_ARG_MAX), used = COMMAND_HEADROOM;

	for (char **variable = environ; *variable != NULL; variable++)
		used += strlen(*variable) + 1 + sizeof(*variable);
	room = MIN(room - MIN(room, used), MAX_COMMAND_BYTES);
	return room - MIN(room, template_base_cost(template));
}

void
feed_open(struct feed *feed, const struct options *o, const struct template *template)
{
	*feed = (struct feed){ .options = o, .template = template };
	feed->product = product_open(o->sources, o->source_count, o->format);
	feed->cost_limit = o->fill ? room_for_values(template) : 0;
	STAILQ_INIT(&feed->pool);
	TAILQ_INIT(&feed->ready);
}

/* With -n alone a job's rows may be a pair such as source and target, so they stay together. */
static size_t
rows_per_item(const struct options *o)
{
	return o->fill ? 1 : MAX(o->max_items, 1);
}

static void
add_kept(struct feed *feed, const struct kept_row *row)
{
	struct job *job = job_new(0);

	job->kept = row;
	TAILQ_INSERT_TAIL(&feed->ready, job, link);
}

static void
add_remaining_kept(struct feed *feed)
{
	const struct kept_row *row;

	while (feed->history != NULL && (row = history_take_kept(feed->history)) != NULL)
		add_kept(feed, row);
}

/* Where order is free, kept output goes first: it may be the rest of what a pipe got in part. */
void
feed_resume(struct feed *feed, struct history *history)
{
	feed->history = history;
	feed->last_number = history != NULL ? history_last_number(history) : 0;
	if (!feed->options->keep_order)
		add_remaining_kept(feed);
}

/* A block is known by its size and hash, which is only worth taking if something asks. */
static void
add_block(struct feed *feed, struct span block)
{
	bool identify = feed->options->joblog != NULL || feed->options->shards > 0;

	feed->block = block;
	text_printf(&feed->values, "%zu:%016" PRIx64, block.size, identify ? span_hash(block) : 0);
	text_putc(&feed->values, '\0');
}

static bool
add_row(struct feed *feed)
{
	const struct options *o = feed->options;
	const struct span *records;

	if (is_final(feed->state))
		return false;
	feed->state = product_next(feed->product, &records);
	if (feed->state == PULL_WAIT && feed->cut) {
		feed->state = PULL_END;
		feed->unread = true;
	}
	if (feed->state != PULL_READY)
		return false;
	if (o->pipe)
		add_block(feed, records[0]);
	for (size_t i = 0; !o->pipe && i < o->source_count; i++) {
		const char *refusal = columns_add(&feed->values, records[i], o);

		if (refusal != NULL)
			feed->refusal = refusal;
	}
	feed->rows++;
	return true;
}

/* Looks an item up in the history, and queues any output that was kept for its place. */
static struct claim
claim_item(struct feed *feed, struct span values, uint64_t number)
{
	const struct options *o = feed->options;
	struct claim claim = { .standing = STANDING_UNFINISHED };

	if (feed->history != NULL)
		claim = history_claim(feed->history, values, number);
	if (claim.kept != NULL)
		add_kept(feed, claim.kept);
	if (claim.standing == STANDING_FAILED && o->resume == RESUME_FAILED)
		claim.standing = STANDING_UNFINISHED;
	feed->standing_failures += claim.standing == STANDING_FAILED;
	feed->is_out_of_order |=
	    o->keep_order && claim.standing == STANDING_UNFINISHED && claim.is_overtaken;
	return claim;
}

/* Under -k, a resume must make the same groups, so the finished items are left out of them later.
 */
static bool
groups_before_claiming(const struct options *o)
{
	return o->fill && o->keep_order;
}

static bool
is_wanted(struct feed *feed, struct span values)
{
	const struct options *o = feed->options;

	if (o->shards > 0 && span_hash(values) % o->shards != o->shard - 1)
		return false;
	return groups_before_claiming(o) ||
	    claim_item(feed, values, o->fill ? 0 : feed->items_seen).standing ==
	    STANDING_UNFINISHED;
}

/* NULL if the product has no more for now.  whole is false for a group that an error cut short. */
static struct item *
next_item(struct feed *feed, bool *whole)
{
	struct item *item = NULL;

	while (item == NULL) {
		while (feed->rows < rows_per_item(feed->options) && add_row(feed))
			continue;
		if (feed->rows == 0 || feed->state == PULL_WAIT)
			return NULL;
		*whole = feed->state != PULL_ERROR;
		feed->items_seen++;
		if (is_wanted(feed, text_span(&feed->values))) {
			item = item_new(text_span(&feed->values));
			item->refusal = feed->refusal;
		}
		feed->refusal = NULL;
		text_resize(&feed->values, 0);
		feed->rows = 0;
	}
	return item;
}

static void
add_single_job(struct feed *feed)
{
	bool whole;
	struct item *item = next_item(feed, &whole);
	struct job *job;

	if (item == NULL)
		return;
	job = job_new(feed->items_seen);
	job_add_item(job, item);
	job->refusal = whole ? item->refusal : "the rest of its items could not be read";
	text_add(&job->input, feed->block.data, feed->block.size);
	job->input_size = feed->block.size;
	TAILQ_INSERT_TAIL(&feed->ready, job, link);
}

static size_t
cost_of(const struct feed *feed, const struct item *item)
{
	size_t cost = 0;

	for (const char *value = NULL; next_string(item_values(item), &value);)
		cost += MAX(template_value_cost(feed->template, strlen(value)), strlen(value) + 1);
	return cost;
}

/* Before it is in a group, which would all be refused with it. */
static void
vet(const struct feed *feed, struct item *item)
{
	const char *value = NULL;

	while (item->refusal == NULL && next_string(item_values(item), &value))
		item->refusal = template_refusal(feed->template, &value, 1);
}

/* Returns true once the pool holds more than one job can take. */
static bool
fill_pool(struct feed *feed)
{
	size_t most = feed->options->max_items > 0 ? feed->options->max_items : SIZE_MAX;

	while (feed->pool_cost <= feed->cost_limit && feed->pool_count < most) {
		bool whole;
		struct item *item = next_item(feed, &whole);

		if (item == NULL)
			return false;
		vet(feed, item);
		STAILQ_INSERT_TAIL(&feed->pool, item, link);
		feed->pool_count++;
		feed->pool_cost += cost_of(feed, item);
	}
	return true;
}

/* An item that is refused makes a group of its own. */
static void
take_group(struct feed *feed, size_t most, struct item_queue *group)
{
	struct item *item;
	size_t cost = 0;

	for (size_t count = 0; count < most && (item = STAILQ_FIRST(&feed->pool)) != NULL;
	     count++) {
		if (count > 0 &&
		    (cost + cost_of(feed, item) > feed->cost_limit || item->refusal != NULL ||
		        STAILQ_FIRST(group)->refusal != NULL))
			break;
		cost += cost_of(feed, item);
		STAILQ_REMOVE_HEAD(&feed->pool, link);
		feed->pool_count--;
		STAILQ_INSERT_TAIL(group, item, link);
	}
	feed->pool_cost -= cost;
	feed->groups++;
}

/* A finished job's number is not used again, since {#} may name a file. */
static struct job *
add_job_for_group(struct feed *feed, bool had_this_number)
{
	uint64_t number = had_this_number ? feed->groups : MAX(feed->groups, feed->last_number + 1);
	struct job *job = job_new(number);

	feed->last_number = MAX(feed->last_number, number);
	TAILQ_INSERT_TAIL(&feed->ready, job, link);
	return job;
}

static void
add_group(struct feed *feed, size_t most)
{
	struct item_queue group = STAILQ_HEAD_INITIALIZER(group);
	struct item *item, *next;
	struct job *job = NULL;

	take_group(feed, most, &group);
	STAILQ_FOREACH_SAFE(item, &group, link, next) {
		struct claim claim = { .standing = STANDING_UNFINISHED };

		if (groups_before_claiming(feed->options))
			claim = claim_item(feed, item_values(item), feed->groups);
		if (claim.standing != STANDING_UNFINISHED) {
			free(item);
			continue;
		}
		if (job == NULL)
			job = add_job_for_group(feed, claim.was_stopped);
		job->refusal = item->refusal;
		job_add_item(job, item);
	}
}

/* What is left at the end is shared among the slots, so that a short list still uses them all. */
static void
add_filled_job(struct feed *feed)
{
	const struct options *o = feed->options;

	while (TAILQ_EMPTY(&feed->ready) && fill_pool(feed))
		add_group(feed, SIZE_MAX);
	while (TAILQ_EMPTY(&feed->ready) && is_final(feed->state) && feed->pool_count > 0) {
		if (feed->share == 0)
			feed->share = o->max_items > 0 ?
			    o->max_items :
			    howmany(feed->pool_count, (size_t)o->slots);
		add_group(feed, feed->share);
	}
}

static const char *
refusal_of(const struct feed *feed, const struct job *job)
{
	if (job->value_count < template_facts(feed->template)->highest_column)
		return "it has too few values for the command's placeholders";
	return template_refusal(feed->template, job_values(job), job->value_count);
}

enum pull
feed_next(struct feed *feed, struct job **next)
{
	struct job *job;

	if (TAILQ_EMPTY(&feed->ready))
		(feed->options->fill ? add_filled_job : add_single_job)(feed);
	if (TAILQ_EMPTY(&feed->ready) && feed->state == PULL_END && !feed->unread)
		add_remaining_kept(feed); /* of items that have left the list */
	if ((*next = job = TAILQ_FIRST(&feed->ready)) == NULL)
		return feed->state;
	TAILQ_REMOVE(&feed->ready, job, link);
	if (job->kept == NULL && job->refusal == NULL)
		job->refusal = refusal_of(feed, job);
	return PULL_READY;
}

/* A last look tells an input that has ended from one that has not. */
void
feed_cut(struct feed *feed)
{
	struct pollfd input = { .fd = product_fd(feed->product), .events = POLLIN };

	if (!feed->cut && !is_final(feed->state) && poll(&input, 1, 0) == 1)
		product_fill(feed->product);
	feed->cut = true;
}

void
feed_close(struct feed *feed)
{
	struct item *item, *next;
	struct job *job, *next_job;

	TAILQ_FOREACH_SAFE(job, &feed->ready, link, next_job)
		job_free(job);
	STAILQ_FOREACH_SAFE(item, &feed->pool, link, next)
		free(item);
	text_free(&feed->values);
	product_close(feed->product);
}
