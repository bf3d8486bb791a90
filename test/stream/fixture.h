/* Sources that show how they are used, and streams read out as text. */
#ifndef TEST_STREAM_FIXTURE_H
#define TEST_STREAM_FIXTURE_H

#include "engine/fixture.h"

#define ENDLESS SIZE_MAX

/* What a counter does when it has yielded all its numbers.  Its error is EDOM. */
enum finale { THEN_END, THEN_ERROR, THEN_HANG, THEN_CRASH };

/* A source of "0", "1" and so on.  It is in shared memory, wherever it is pulled. */
struct counter {
	size_t count;
	enum finale finale;
	atomic_bool is_held;             /* its pulls wait meanwhile */
	struct counter *_Atomic follows; /* or until that one has been pulled */
	atomic_size_t pulls, closes;
	atomic_int owner, puller;
	bool was_closed_early; /* while its worker was alive, or in that worker */
	char item[24];
};

struct counter *new_counter(size_t count, enum finale finale);
weft_stream *stream_of(struct counter *counter);
weft_stream *numbers(size_t count);
void assert_closed_once(const struct counter *counter);

weft_stream *letters(const char *text);
weft_stream *shell_lines(const char *script, const weft_run *settings);
/* The lines of a new pipe, whose other end is left in *writer. */
weft_stream *pipe_lines(int *writer);
weft_pull_fn pull_line; /* its state is a FILE */
void write_text(int fd, const char *text);

/* Settings that are kept until the test ends.  A 0 leaves that one unset. */
weft_run *bounds(int limit, int buffer);
weft_run *cancelling_siblings(int limit);
/* Adds a cancel signal or a spawner, which is kept as long. */
weft_signal *add_signal(weft_run *settings);
weft_run *add_spawner(weft_run *settings);
/* Skips the test where there can be no sandbox. */
weft_run *add_sandbox(weft_run *settings, bool shows_memory);

typedef weft_stream *mapper(weft_stream *, weft_fn *, void *, const weft_run *);
typedef weft_stream *merger(weft_stream *const *, size_t, const weft_run *);
extern mapper *const mappers[2]; /* ordered, unordered */
extern merger *const mergers[2]; /* merge, race */

#define STREAMS(...) (weft_stream *[]){ __VA_ARGS__ }, COUNT(((weft_stream *[]){ __VA_ARGS__ }))

weft_fn task_upper;      /* writes its input in capitals */
weft_fn task_crash_on_b; /* otherwise echoes */

weft_outcome *next_element(weft_stream *stream);
void skip_elements(weft_stream *stream, size_t count);

/*
 * Reads that many answers, or up to the end, and puts them into words such as
 * "a <crashed signal> c end".  An error is its name.  The text lasts until the next call.
 */
const char *transcript(weft_stream *stream, size_t answers);
/* Reads to the end and closes.  The words are those of one source's elements, and the end. */
const char *final_transcript(weft_stream *stream, size_t source);

#define ANY_SOURCE SIZE_MAX
#define ASSERT_READS(stream, answers, text) ck_assert_str_eq(transcript(stream, answers), text)
#define ASSERT_REST(stream, text) ck_assert_str_eq(final_transcript(stream, ANY_SOURCE), text)
/* Reads past any number of elements. */
#define ASSERT_ENDS(stream, text) ck_assert_str_eq(final_transcript(stream, ANY_SOURCE - 1), text)

#endif
