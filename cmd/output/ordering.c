#include "output/ordering.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "common/quote.h"
#include "output/writer.h"

enum { TAGGED_BYTES = 64 << 10, PARKING_WEIGHT = 256 };

void
relay_init(struct relay *relay, const struct options *o)
{
	*relay = (struct relay){ .options = o, .in_order = o->keep_order || o->slots == 1 };
	TAILQ_INIT(&relay->jobs);
}

void
relay_admit(struct relay *relay, struct job *job)
{
	TAILQ_INSERT_TAIL(&relay->jobs, job, link);
	relay->count++;
	relay->weight += job->weight;
}

bool
relay_is_race(const struct relay *relay)
{
	const struct options *o = relay->options;

	return o->halt.when == HALT_NOW && o->halt.on != HALT_ON_FAIL && o->slots > 1 &&
	    o->grouping == GROUP_BY_JOB;
}

/* Output that may yet be dropped, for another try, a lost race or a resume, is not shown early. */
static bool
is_live(const struct relay *relay, const struct job *job, enum stream stream)
{
	const struct options *o = relay->options;

	if (relay->in_order && job != TAILQ_FIRST(&relay->jobs))
		return false;
	if (o->grouping != GROUP_BY_JOB)
		return true;
	return relay->in_order && job->tries == o->tries && !relay_is_race(relay) &&
	    !outbox_is_guarded(stream);
}

static void
hold(struct relay *relay, struct job *job, enum stream stream, struct span bytes)
{
	if (job->shortfall.error == 0 &&
	    spool_add(&job->streams[stream].held, bytes, SPOOL_FOR_LATER) == -1)
		relay->spool_error = job->shortfall.error = errno;
}

/* How many of the bytes can be shown now, after what is held. */
static size_t
showable(const struct relay *relay, const struct job *job, enum stream stream, struct span bytes)
{
	const char *newline;

	if (!is_live(relay, job, stream))
		return 0;
	if (relay->options->grouping == GROUP_NOT || relay->in_order)
		return bytes.size;
	newline = memrchr(bytes.data, '\n', bytes.size);
	return newline != NULL ? (size_t)(newline + 1 - bytes.data) : 0;
}

static void
pass_on(struct relay *relay, struct job *job, enum stream stream, struct span bytes)
{
	size_t now = showable(relay, job, stream, bytes);

	if (now > 0) {
		outbox_move(stream, &job->streams[stream].held, &job->shortfall);
		outbox_write(stream, (struct span){ bytes.data, now }, &job->shortfall);
	}
	hold(relay, job, stream, (struct span){ bytes.data + now, bytes.size - now });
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
make_tag(struct text *tag, const struct job *job)
{
	const char *const *values = job_values(job);

	text_resize(tag, 0);
	if (job->input_size > 0)
		text_printf(tag, "%" PRIu64, job->number);
	for (size_t i = 0; job->input_size == 0 && i < job->value_count; i++) {
		text_puts(tag, i > 0 ? " " : "");
		if (has_control_byte(values[i]))
			escape(tag, span_of(values[i]));
		else
			text_puts(tag, values[i]);
	}
	text_putc(tag, '\t');
}

static void
pass_on_tagged(struct relay *relay, struct job *job, enum stream stream, struct span bytes)
{
	bool *mid_line = &job->streams[stream].mid_line;

	make_tag(&relay->tag, job);
	while (bytes.size > 0) {
		const char *newline = memchr(bytes.data, '\n', bytes.size);
		size_t size = newline != NULL ? (size_t)(newline + 1 - bytes.data) : bytes.size;

		text_add(&relay->tagged, relay->tag.data, *mid_line ? 0 : relay->tag.size);
		text_add(&relay->tagged, bytes.data, size);
		*mid_line = newline == NULL;
		bytes = (struct span){ bytes.data + size, bytes.size - size };
		if (bytes.size == 0 || relay->tagged.size >= TAGGED_BYTES) {
			pass_on(relay, job, stream, text_span(&relay->tagged));
			text_resize(&relay->tagged, 0);
		}
	}
}

void
relay_piece(struct relay *relay, struct job *job, enum stream stream, struct span bytes)
{
	job->streams[stream].received += bytes.size;
	(relay->options->tag ? pass_on_tagged : pass_on)(relay, job, stream, bytes);
}

void
relay_forget(struct job *job)
{
	for (int i = 0; i < STREAMS; i++) {
		/* Its tag has been shown. */
		if (job->streams[i].mid_line && job->streams[i].held.size == 0)
			outbox_write((enum stream)i, span_of("\n"), &job->shortfall);
		spool_clear(&job->streams[i].held);
		job->streams[i] = (struct job_stream){ 0 };
	}
}

void
relay_finish(struct relay *relay, struct job *job)
{
	/* The next job's tag must start a line. */
	for (int i = 0; i < STREAMS; i++)
		if (job->streams[i].mid_line)
			hold(relay, job, (enum stream)i, span_of("\n"));
	job->finished = true;
	if (!relay->in_order) {
		TAILQ_REMOVE(&relay->jobs, job, link);
		TAILQ_INSERT_HEAD(&relay->jobs, job, link);
	}
	/* So that as many jobs can wait their turn whatever the size of their items. */
	if (job != TAILQ_FIRST(&relay->jobs) && job->weight > PARKING_WEIGHT && job_park(job))
		relay->weight -= job->weight;
}

static void
release_stream(const struct relay *relay, struct job *job, enum stream stream)
{
	bool will_run_again = is_unfinished(&job->result) || job->shortfall.error != 0;
	struct spool *held = &job->streams[stream].held;

	if (job->finished && will_run_again && outbox_is_guarded(stream))
		spool_clear(held);
	else if (job->finished || (relay->in_order && is_live(relay, job, stream)))
		outbox_move(stream, held, &job->shortfall);
}

struct job *
relay_release(struct relay *relay, bool has_room)
{
	struct job *job = TAILQ_FIRST(&relay->jobs);

	if (job == NULL || (job->parked.size > 0 && !has_room))
		return NULL;
	for (int i = 0; i < STREAMS; i++)
		release_stream(relay, job, (enum stream)i);
	if (!job->finished)
		return NULL;
	TAILQ_REMOVE(&relay->jobs, job, link);
	relay->count--;
	if (job->parked.size > 0)
		job_unpark(job);
	else
		relay->weight -= job->weight;
	return job;
}

void
relay_free(struct relay *relay)
{
	text_free(&relay->tag);
	text_free(&relay->tagged);
}
