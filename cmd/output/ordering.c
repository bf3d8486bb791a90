/*
 * Holds each job from its start until all its output is with the writer.  A job's bytes must stay
 * in order: whatever is held goes out before anything newer, and bytes that may yet be dropped are
 * never passed on.  Only the job at the head of the queue is ever released.
 */
#include "output/ordering.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "output/writer.h"

enum { TAGGED_BYTES = 64 << 10, PARKING_BYTES = 256, LARGE_OUTPUT = 1 << 20 };

void
ordering_init(struct ordering *ordering, const struct options *o, struct template *template,
    struct results *results, struct drafts *drafts, const size_t *unsettled)
{
	bool delays = o->slurm.role == SLURM_TASK && o->output.joblog != NULL &&
	    o->output.grouping == GROUP_BY_JOB;

	*ordering = (struct ordering){ .options = o,
		.template = template,
		.results = results,
		.drafts = drafts,
		.unsettled = unsettled,
		.delays = delays,
		.in_order = o->output.keep_order ||
		    (o->control.most_slots == 1 && o->slurm.role != SLURM_NODE && !delays) };
	TAILQ_INIT(&ordering->delayed);
	TAILQ_INIT(&ordering->jobs);
}

void
ordering_admit(struct ordering *ordering, struct job *job)
{
	TAILQ_INSERT_TAIL(&ordering->jobs, job, link);
	ordering->count++;
	ordering->item_bytes += job->item_bytes;
}

bool
ordering_is_race(const struct ordering *ordering)
{
	const struct options *o = ordering->options;

	return o->control.halt.when == HALT_NOW && o->control.halt.on != HALT_ON_FAIL &&
	    o->control.most_slots > 1 && o->output.grouping == GROUP_BY_JOB;
}

/*
 * Large output is written before its job ends if it can be cut off the file again.  All earlier
 * jobs must be logged by then, since one of them may yet turn out unfinished and leave a gap.
 */
static bool
may_write_early(const struct ordering *ordering, const struct job *job, enum std_stream stream)
{
	return job->streams[stream].received >= LARGE_OUTPUT && *ordering->unsettled == 0 &&
	    writer_can_withdraw(stream);
}

/* Output that may yet be dropped, for another try, a lost race or a resume, is not shown early. */
static bool
is_live(const struct ordering *ordering, const struct job *job, enum std_stream stream)
{
	const struct options *o = ordering->options;

	if (ordering->in_order && job != TAILQ_FIRST(&ordering->jobs))
		return false;
	if (o->output.grouping != GROUP_BY_JOB)
		return true;
	return ordering->in_order && !ordering->has_json_between &&
	    job->tries == o->control.tries && !ordering_is_race(ordering) &&
	    (!writer_is_once_only(stream) || may_write_early(ordering, job, stream));
}

static void
store(struct ordering *ordering, struct job *job, struct spool *spool, struct span bytes)
{
	if (job->unwritten.error == 0 && spool_add(spool, bytes, SPOOL_FOR_LATER) == -1)
		ordering->spool_error = job->unwritten.error = errno;
}

static void
hold(struct ordering *ordering, struct job *job, enum std_stream stream, struct span bytes)
{
	store(ordering, job, &job->streams[stream].held, bytes);
}

/* A CR ends a line too.  But once the text has had a CRLF, a CR at the end waits for its LF. */
static size_t
whole_lines(struct job_stream *stream, struct span bytes)
{
	const char *newline = memrchr(bytes.data, '\n', bytes.size), *cr;
	size_t size = newline != NULL ? (size_t)(newline + 1 - bytes.data) : 0;
	size_t rest = bytes.size - size;

	stream->has_crlf |= size > 1 && newline[-1] == '\r';
	rest -= rest > 0 && stream->has_crlf;
	cr = memrchr(bytes.data + size, '\r', rest);
	return cr != NULL ? (size_t)(cr + 1 - bytes.data) : size;
}

/* How many of the bytes can be shown now, after what is held. */
static size_t
showable(
    const struct ordering *ordering, struct job *job, enum std_stream stream, struct span bytes)
{
	if (!is_live(ordering, job, stream))
		return 0;
	if (ordering->options->output.grouping == GROUP_NOT || ordering->in_order)
		return bytes.size;
	return whole_lines(&job->streams[stream], bytes);
}

static void
pass_on(struct ordering *ordering, struct job *job, enum std_stream stream, struct span bytes)
{
	size_t now = showable(ordering, job, stream, bytes);

	if (now > 0) {
		writer_move(stream, &job->streams[stream].held, &job->unwritten);
		writer_write(stream, (struct span){ bytes.data, now }, &job->unwritten);
	}
	hold(ordering, job, stream, (struct span){ bytes.data + now, bytes.size - now });
}

/* Terminals obey the C1 controls too, which UTF-8 spells C2 80 to C2 9F. */
static bool
has_control_byte(const char *value)
{
	for (const unsigned char *at = (const unsigned char *)value; *at != '\0'; at++)
		if (*at < ' ' || *at == 0x7f || (*at == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f))
			return true;
	return false;
}

static void
put_tag_value(struct text *tag, const char *value)
{
	if (has_control_byte(value))
		escape(tag, span_of(value));
	else
		text_puts(tag, value);
}

/* The text of --tagstring may hold colours, but control bytes from an item are escaped. */
static void
put_tag_string(
    struct text *tag, const struct job *job, const struct template *template, const char *word)
{
	struct text whole = { 0 }, from_item = { 0 }, stretch = { 0 };

	job_word(job, template, word, &whole, &from_item);
	for (size_t i = 0; i < whole.size; i++) {
		text_putc(from_item.data[i] ? &stretch : tag, whole.data[i]);
		if (stretch.size > 0 && !from_item.data[i + 1]) {
			put_tag_value(tag, stretch.data);
			text_resize(&stretch, 0);
		}
	}
	text_free(&whole);
	text_free(&from_item);
	text_free(&stretch);
}

static void
put_tag_values(struct text *tag, const struct job *job)
{
	const char *const *values = job_values(job);

	for (size_t i = 0; i < job->value_count; i++) {
		text_puts(tag, i > 0 ? " " : "");
		put_tag_value(tag, values[i]);
	}
}

/* Makes what --tag puts in front of each line.  word is that of --tagstring, or NULL. */
static void
tag_make(struct text *tag, const struct job *job, const struct template *template, const char *word)
{
	text_resize(tag, 0);
	if (word != NULL)
		put_tag_string(tag, job, template, word);
	else if (job->input_size > 0)
		text_printf(tag, "%" PRIu64, job->number);
	else
		put_tag_values(tag, job);
	text_putc(tag, '\t');
}

static size_t
first_line(struct span bytes)
{
	size_t size = 0;

	while (size < bytes.size && bytes.data[size] != '\n' && bytes.data[size] != '\r')
		size++;
	return size + (size < bytes.size);
}

static void
pass_on_tagged(
    struct ordering *ordering, struct job *job, enum std_stream stream, struct span bytes)
{
	struct job_stream *state = &job->streams[stream];

	tag_make(
	    &ordering->tag, job, ordering->template, ordering->options->output.tag_string.data);
	while (bytes.size > 0) {
		size_t size = first_line(bytes);

		if (!state->mid_line || (state->after_cr && *bytes.data != '\n'))
			text_add(&ordering->tagged, ordering->tag.data, ordering->tag.size);
		text_add(&ordering->tagged, bytes.data, size);
		state->mid_line = bytes.data[size - 1] != '\n';
		state->after_cr = bytes.data[size - 1] == '\r';
		bytes = (struct span){ bytes.data + size, bytes.size - size };
		if (bytes.size == 0 || ordering->tagged.size >= TAGGED_BYTES) {
			pass_on(ordering, job, stream, text_span(&ordering->tagged));
			text_resize(&ordering->tagged, 0);
		}
	}
}

void
ordering_show_command(struct ordering *ordering, struct job *job)
{
	const struct output_options *o = &ordering->options->output;
	struct text line = { 0 };

	job_show(job, ordering->template, QUOTE_VISIBLE, &line);
	text_putc(&line, '\n');
	if (o->traces) {
		writer_end_line();
		writer_write(STREAM_ERR, text_span(&line), NULL);
	}
	if (o->prints_commands)
		(o->tag ? pass_on_tagged : pass_on)(ordering, job, STREAM_OUT, text_span(&line));
	text_free(&line);
}

static void
keep_last_errors(struct text *last, struct span bytes)
{
	text_add(last, bytes.data, bytes.size);
	if (last->size <= 2 * LAST_ERRORS_BYTES)
		return;
	memmove(last->data, last->data + last->size - LAST_ERRORS_BYTES, LAST_ERRORS_BYTES);
	text_resize(last, LAST_ERRORS_BYTES);
}

void
ordering_piece(
    struct ordering *ordering, struct job *job, enum std_stream stream, struct span bytes)
{
	const struct options *o = ordering->options;
	bool is_draft =
	    stream == STREAM_OUT && job->draft != NULL && ordering->drafts->takes_stdout;

	if (is_draft)
		drafts_add(ordering->drafts, job, bytes);
	if (job->results_place != NULL)
		results_add(ordering->results, job, stream, bytes);
	if (o->output.has_table)
		store(ordering, job, &job->streams[stream].for_table, bytes);
	if (stream == STREAM_ERR && halts_on_failure(&o->control.halt))
		keep_last_errors(&job->last_errors, bytes);
	job->streams[stream].received += bytes.size;
	if (o->output.results == NULL && !is_draft)
		(o->output.tag ? pass_on_tagged : pass_on)(ordering, job, stream, bytes);
}

void
ordering_forget(struct job *job)
{
	text_free(&job->last_errors);
	for (int i = 0; i < STREAMS; i++) {
		/* A line whose tag has already been printed must be ended. */
		if (job->streams[i].mid_line && job->streams[i].held.size == 0)
			writer_write((enum std_stream)i, span_of("\n"), &job->unwritten);
		spool_clear(&job->streams[i].held);
		spool_clear(&job->streams[i].for_table);
		job->streams[i] = (struct job_stream){ 0 };
	}
}

void
ordering_finish(struct ordering *ordering, struct job *job)
{
	/* The next job's tag must start a line. */
	for (int i = 0; i < STREAMS; i++)
		if (job->streams[i].mid_line)
			hold(ordering, job, (enum std_stream)i, span_of("\n"));
	job->finished = true;
	if (!job->counts_for_halt)
		text_free(&job->last_errors);
	if (ordering->delays) {
		TAILQ_REMOVE(&ordering->jobs, job, link);
		TAILQ_INSERT_TAIL(&ordering->delayed, job, link);
	} else if (!ordering->in_order) {
		TAILQ_REMOVE(&ordering->jobs, job, link);
		TAILQ_INSERT_HEAD(&ordering->jobs, job, link);
	}
	/*
	 * Large items go to disk, so that their size does not limit how many jobs can wait their
	 * turn.
	 */
	if (job != TAILQ_FIRST(&ordering->jobs) && job->item_bytes > PARKING_BYTES && job_park(job))
		ordering->item_bytes -= job->item_bytes;
}

/* A job that will run again would print its output twice, so a once-only stream gets none. */
static void
release_stream(const struct ordering *ordering, struct job *job, enum std_stream stream)
{
	bool will_run_again = is_unfinished(&job->result) || job->unwritten.error != 0;
	struct spool *held = &job->streams[stream].held;

	if (job->finished && will_run_again && writer_is_once_only(stream))
		spool_clear(held);
	else if (job->finished || (ordering->in_order && is_live(ordering, job, stream)))
		writer_move(stream, held, &job->unwritten);
}

struct job *
ordering_release(struct ordering *ordering, bool has_room)
{
	struct job_queue *queue = ordering->delays ? &ordering->delayed : &ordering->jobs;
	struct job *job = TAILQ_FIRST(queue);

	if (job == NULL || (job->parked.size > 0 && !has_room))
		return NULL;
	for (int i = 0; i < STREAMS; i++)
		release_stream(ordering, job, (enum std_stream)i);
	if (!job->finished)
		return NULL;
	TAILQ_REMOVE(queue, job, link);
	ordering->count--;
	if (job->parked.size > 0)
		job_unpark(job);
	else
		ordering->item_bytes -= job->item_bytes;
	return job;
}
