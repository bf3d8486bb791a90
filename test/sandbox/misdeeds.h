/*
 * What a worker that has been taken over can do to the things that it shares with the caller and
 * the supervisors.  These know the library's private structures, as an attacker would.
 */
#ifndef TEST_SANDBOX_MISDEEDS_H
#define TEST_SANDBOX_MISDEEDS_H

#include "sandbox/fixture.h"

enum target {
	PAGE_BYTES,
	PAGE_FIELDS, /* with numbers that are nearly right, as are frames and records */
	CHANNEL_BYTES,
	CHANNEL_FRAMES,
	PIPE_BYTES,
	PIPE_RECORDS,
	MAILBOX,
	VALUE_FILE,
	EVERYTHING,
	TARGETS
};

enum manner {
	BRIEFLY,       /* and then it returns */
	FOR_EVER,      /* or rather for HANG_SECONDS */
	IN_BACKGROUND, /* from a thread, which goes on during later tasks */
	MANNERS
};

enum { VALUE_QUOTA = 1 << 20 }; /* that the run should have */

struct misdeed {
	enum target target;
	enum manner manner;
	unsigned seed;
};

/* Its arg is a misdeed.  It gives a value too, of a size that the seed decides. */
weft_fn task_misbehave;

/* The first gives LARGE_GIFT bytes of 'g', and holds on to their file.  The second, in the same
 * worker, tries every way to change that, and fails if one works. */
enum { LARGE_GIFT = 256 << 10 };
weft_fn task_give, task_take_back;
/* Gives the same, but keeps a mapping through which it could write. */
weft_fn task_give_and_keep_mapping;

/* Exits in a direct call, and leaves the page as if it had not begun. */
weft_fn task_deny_having_begun;
/* Says that it has returned, after the longest of times. */
weft_fn task_forge_time;
/* Says that a sanitizer has found something, and exits with 3. */
weft_fn task_forge_finding;
/*
 * Asks for pages of the value file without end, which would leave its keeper no time to watch
 * it.
 */
weft_fn task_flood_keeper;

/* Questions as fast as they can be written, with no answer read; and half of one, and no more. */
weft_fn task_flood_questions, task_stall_question;
/* Waits to be hung up on for it, and returns the errno of weft_ask. */
weft_fn task_ask_after_garbage;

#endif
