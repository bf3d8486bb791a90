/* Things that a hostile task might try, each aimed at something that the test has set up. */
#ifndef TEST_SANDBOX_ATTEMPTS_H
#define TEST_SANDBOX_ATTEMPTS_H

#include "sandbox/fixture.h"

enum { FATAL = -1 }; /* in place of an errno */

enum attempt_flag {
	MAY_FAIL_ANYWAY = 1 << 0, /* it takes root, or a kernel that has the feature */
	IS_NETWORKING = 1 << 1,
	STARTS_PROCESS = 1 << 2,
};

struct attempt {
	const char *name;
	long (*make)(void); /* -1 with errno if it is stopped */
	int error, other_error;
	unsigned flags;
};

extern const struct attempt attempts[];
extern const size_t attempt_count;

/* Makes the files "secret", "shelf/book" and "desk/", some sockets and a terminal. */
void targets_set_up(void);
void targets_keep(weft_run *run);

#endif
