#include "once/ending.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "common/text.h"

/* As timeout(1) and the shell have them. */
enum { EXIT_TIMED_OUT = 124, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* These errors of execve(2) are the program's fault, and any other is taken for weft's. */
static int
code_of_unstarted(int error)
{
	static const int of_program[] = { E2BIG, EACCES, EISDIR, ELIBBAD, ELOOP, ENAMETOOLONG,
		ENOEXEC, ENOTDIR, ETXTBSY };

	for (size_t i = 0; i < LENGTH(of_program); i++)
		if (of_program[i] == error)
			return EXIT_CANNOT_RUN;
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_TROUBLE;
}

/* Under --ok-status, a 0 may be a failure and another status a success. */
static int
code_of_returned(const weft_outcome *result)
{
	if (result->kind == WEFT_COMPLETED)
		return EXIT_SUCCESS;
	return result->code != 0 ? result->code : EXIT_FAILURE;
}

static int
code_of(const weft_outcome *result, int interrupt)
{
	switch (result->cause) {
	case WEFT_CAUSE_RETURNED:
		return code_of_returned(result);
	case WEFT_CAUSE_SIGNAL:
		return EXIT_SIGNALLED + result->code;
	case WEFT_CAUSE_CANCELLED:
		return EXIT_SIGNALLED + interrupt;
	case WEFT_CAUSE_TIMEOUT:
	case WEFT_CAUSE_DEADLINE:
		return EXIT_TIMED_OUT;
	case WEFT_CAUSE_QUOTA:
		return EXIT_SIGNALLED + SIGKILL;
	case WEFT_CAUSE_SANDBOX:
		return EXIT_SIGNALLED + SIGSYS;
	case WEFT_CAUSE_SYSTEM:
		return code_of_unstarted(result->code);
	default:
		return EXIT_TROUBLE;
	}
}

/* A shell leaves its loop or script only if the command has died of the user's signal itself. */
struct exit_status
ending_status(const weft_outcome *result, int interrupt)
{
	bool is_interrupted = result->cause == WEFT_CAUSE_CANCELLED ||
	    (result->cause == WEFT_CAUSE_SIGNAL && result->code == interrupt);

	return (struct exit_status){ code_of(result, interrupt), is_interrupted ? interrupt : 0 };
}

bool
ending_is_ordinary(const weft_outcome *result)
{
	if (result->cause == WEFT_CAUSE_SIGNAL)
		return result->code == SIGINT || result->code == SIGPIPE;
	return result->cause == WEFT_CAUSE_RETURNED || result->cause == WEFT_CAUSE_CANCELLED;
}
