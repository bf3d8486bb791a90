#include "job/needs.h"

#include <err.h>
#include <string.h>
#include <sys/param.h>

#include "job/figure.h"

/* One of the options, as it was given. */
struct request {
	const char *option;
	value_reader *read;
	const char *word; /* if it differs from job to job; otherwise NULL */
	uint64_t fixed;   /* or 0 */
};

static struct request
request_for(const struct options *o, enum need need)
{
	switch (need) {
	case NEED_SLOTS:
		return (struct request){ "--weight", read_weight, o->control.weight_word,
			o->control.weight };
	case NEED_MEMORY:
		return (struct request){ "--memory", read_size, o->confine.memory_word,
			o->confine.memory };
	case NEED_TIME_MS:
		return (struct request){ "--timeout", read_time_limit, o->control.timeout_word,
			(uint64_t)MAX(o->control.timeout_ms, 0) };
	default:
		return (struct request){ "--cpu-time", read_time_limit, o->confine.cpu_word,
			(uint64_t)MAX(o->confine.cpu_ms, 0) };
	}
}

static void
add_word(struct template *template, const struct options *o, struct request request)
{
	const struct syntax syntax = o->command.syntax;
	struct text error = { 0 };

	if (!template_add_word(template, request.option, request.word, USED_BY_WEFT, &error))
		errx(EXIT_TROUBLE, "%s", error.data);
	if (!placeholder_within(request.word, syntax))
		bad_value(request.option, request.word,
		    !syntax.none && strchr(request.word, '{') != NULL ?
		        "a placeholder such as {2}; the name of a column needs --header :" :
		        request.read(request.word, &request.fixed));
	if (placeholder_slot_within(request.word, syntax))
		usage_error("%s cannot have a job's slot in it", request.option);
	if (o->input.fill && placeholder_item_within(request.word, syntax))
		usage_error("-X cannot go with an item in %s; use -n", request.option);
}

void
needs_add_words(struct template *template, const struct options *o)
{
	uint64_t total = o->control.total_memory;

	for (enum need need = 0; need < NEEDS; need++)
		if (request_for(o, need).word != NULL)
			add_word(template, o, request_for(o, need));
	if (total > 0 && o->confine.memory == 0 && o->confine.memory_word == NULL)
		usage_error("--total-memory needs --memory, since it adds up the jobs' limits");
	if (total > 0 && o->confine.memory > total)
		usage_error("--memory is more than --total-memory, so no job could start");
}

static void
assess_one(
    struct job *job, const struct options *o, const struct template *template, enum need need)
{
	const struct request request = request_for(o, need);
	uint64_t total = o->control.total_memory;
	struct text value = { 0 }, plain = { 0 };
	const char *expected;

	job->needs[need] = request.fixed;
	if (request.word == NULL)
		return;
	job_word(job, template, request.word, &value, NULL);
	if (figure_make_plain(&plain, text_string(&value), o->command.syntax.names.is_sheet))
		expected = request.read(text_string(&plain), &job->needs[need]);
	else
		expected =
		    "a number that cannot be read in two ways; write thousands with no mark, "
		    "and a fraction with fewer or more than three decimals";
	if (expected == NULL && need == NEED_MEMORY && total > 0 && job->needs[need] > total)
		expected = "no more than --total-memory";
	if (expected != NULL)
		job_refuse_about(job, request.option, text_string(&value), "expected %s", expected);
	text_free(&value);
	text_free(&plain);
}

/* A job that is refused does not have to wait for the slots that it would have taken. */
void
needs_assess(struct job *job, const struct options *o, const struct template *template)
{
	for (enum need need = 0; need < NEEDS && job->refusal == NULL; need++)
		assess_one(job, o, template, need);
	if (job->refusal != NULL)
		job->needs[NEED_SLOTS] = 1;
}

/* A limit with nothing reached could not be enforced, and a higher one would not help. */
void
needs_grow(struct job *job, const struct options *o)
{
	const weft_outcome *result = &job->result;

	if (o->control.total_memory > 0 && result->cause == WEFT_CAUSE_QUOTA &&
	    result->code == WEFT_RESIDENT_BYTES && result->quota_reached > 0)
		job->needs[NEED_MEMORY] = MIN(2 * result->quota_limit, o->control.total_memory);
}
