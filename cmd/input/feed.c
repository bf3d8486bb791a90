#include "input/feed.h"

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
	TAILQ_INIT(&feed->regrouped);
}

/* With -n alone a job's rows may be a pair such as source and target, so they stay together. */
static size_t
rows_per_item(const struct options *o)
{
	return o->fill ? 1 : MAX(o->max_items, 1);
}

/* Columns and numbered placeholders show that a value's place in its group matters. */
void
feed_resume(struct feed *feed, struct history *history)
{
	const struct options *o = feed->options;
	const struct template_facts *facts = template_facts(feed->template);

	feed->history = history;
	if (history != NULL && rows_per_item(o) > 1 && o->source_count == 1 &&
	    o->column_separator.size == 0 && facts->highest_column == 0 && !facts->uses_number)
		feed->regroup = regroup_new(history, o->resume != RESUME_FAILED);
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

static bool
is_wanted(struct feed *feed, struct span values)
{
	const struct options *o = feed->options;
	enum standing standing;

	if (o->shards > 0 && span_hash(values) % o->shards != o->shard - 1)
		return false;
	if (feed->history == NULL)
		return true;
	standing = history_claim(feed->history, values, feed->items_seen);
	if (standing != STANDING_FAILED)
		return standing == STANDING_UNFINISHED;
	feed->standing_failures += o->resume != RESUME_FAILED;
	return o->resume == RESUME_FAILED;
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
		if (is_wanted(feed, text_span(&feed->values)))
			item = item_new(text_span(&feed->values));
		else
			feed->refusal = NULL;
		text_resize(&feed->values, 0);
		feed->rows = 0;
	}
	return item;
}

static struct job *
next_single_job(struct feed *feed)
{
	bool whole;
	struct item *item = next_item(feed, &whole);
	struct job *job;

	if (item == NULL)
		return NULL;
	job = job_new(feed->items_seen);
	job_add_item(job, item);
	job->refusal = feed->refusal;
	feed->refusal = NULL;
	if (!whole)
		job->refusal = "the rest of its items could not be read";
	text_add(&job->input, feed->block.data, feed->block.size);
	job->input_size = feed->block.size;
	return job;
}

static void
end_regrouping(struct feed *feed)
{
	if (feed->regroup != NULL)
		feed->standing_failures += regroup_finish(feed->regroup, &feed->regrouped);
	feed->regroup = NULL;
}

static struct job *
next_regrouped_job(struct feed *feed)
{
	struct job *job;

	while (feed->regroup != NULL) {
		job = next_single_job(feed);
		if (job != NULL && !regroup_hold(feed->regroup, job))
			return job;
		if (is_final(feed->state) || regroup_is_due(feed->regroup))
			end_regrouping(feed);
		else if (job == NULL)
			return NULL;
	}
	if ((job = TAILQ_FIRST(&feed->regrouped)) == NULL)
		return next_single_job(feed);
	TAILQ_REMOVE(&feed->regrouped, job, link);
	return job;
}

static size_t
cost_of(const struct feed *feed, const struct item *item)
{
	size_t cost = 0;

	for (const char *value = NULL; next_string(item_values(item), &value);)
		cost += MAX(template_value_cost(feed->template, strlen(value)), strlen(value) + 1);
	return cost;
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
		STAILQ_INSERT_TAIL(&feed->pool, item, link);
		feed->pool_count++;
		feed->pool_cost += cost_of(feed, item);
	}
	return true;
}

static struct job *
job_from_pool(struct feed *feed, size_t most)
{
	uint64_t earlier = feed->history != NULL ? history_last_number(feed->history) : 0;
	struct job *job = job_new(earlier + ++feed->last_number);
	struct item *item;
	size_t cost = 0;

	for (size_t count = 0; count < most && (item = STAILQ_FIRST(&feed->pool)) != NULL;
	     count++) {
		if (count > 0 && cost + cost_of(feed, item) > feed->cost_limit)
			break;
		cost += cost_of(feed, item);
		STAILQ_REMOVE_HEAD(&feed->pool, link);
		feed->pool_count--;
		job_add_item(job, item);
	}
	feed->pool_cost -= cost;
	return job;
}

/* What is left at the end is shared among the slots, so that a short list still uses them all. */
static struct job *
next_filled_job(struct feed *feed)
{
	const struct options *o = feed->options;

	if (fill_pool(feed))
		return job_from_pool(feed, SIZE_MAX);
	if (!is_final(feed->state) || feed->pool_count == 0)
		return NULL;
	if (feed->share == 0)
		feed->share =
		    o->max_items > 0 ? o->max_items : howmany(feed->pool_count, (size_t)o->slots);
	return job_from_pool(feed, feed->share);
}

enum pull
feed_next(struct feed *feed, struct job **job)
{
	*job = feed->options->fill ? next_filled_job(feed) : next_regrouped_job(feed);
	if (*job == NULL)
		return feed->state;
	if ((*job)->value_count < template_facts(feed->template)->highest_column)
		(*job)->refusal = "it has too few values for the command's placeholders";
	else if ((*job)->refusal == NULL)
		(*job)->refusal =
		    template_refusal(feed->template, job_values(*job), (*job)->value_count);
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

	end_regrouping(feed);
	TAILQ_FOREACH_SAFE(job, &feed->regrouped, link, next_job)
		job_free(job);
	STAILQ_FOREACH_SAFE(item, &feed->pool, link, next)
		free(item);
	text_free(&feed->values);
	product_close(feed->product);
}
