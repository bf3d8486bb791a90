/* The calls on files that the filter holds up for the broker, and where their arguments are. */
#ifndef SANDBOX_HELD_H
#define SANDBOX_HELD_H

#include <stddef.h>

enum held_kind {
	HELD_MODE, /* the broker makes these changes itself, or refuses them */
	HELD_OWNER,
	HELD_TIMESPECS,
	HELD_TIMEVALS,
	HELD_SECONDS,
	HELD_LINK, /* from here on Landlock decides, and the broker only takes note */
	HELD_OPEN, /* from here on a call is held only to explain refusals, or for tmpfile(3) */
	HELD_CREAT,
	HELD_TRUNCATE,
	HELD_EXECUTE,
	HELD_MAKE,
	HELD_REMOVE,
	HELD_RENAME,
};

/* How a call names a file: by a descriptor, by a path, or by one argument of each. */
enum naming { BY_FD, BY_PATH, BY_BOTH };

/* The first file is followed by the call's other arguments, or by a second file. */
struct held_call {
	int number; /* negative if this processor lacks it */
	enum held_kind kind;
	enum naming naming;
	unsigned first;  /* the argument at which the first file is named */
	unsigned flags;  /* the argument that holds AT_ flags, or 0 */
	unsigned preset; /* the AT_ flags that the call implies */
};

extern const struct held_call held_calls[];
extern const size_t held_call_count;

const struct held_call *held_find(int number);

static inline unsigned
held_after(const struct held_call *call, unsigned file)
{
	return file + (call->naming == BY_BOTH ? 2 : 1);
}

/* A request of ioctl that changes a terminal.  It is held up only in a run that has one. */
struct held_request {
	unsigned number;
	size_t size; /* of what its argument points to, or 0 if that is a plain number */
};

enum { HELD_REQUEST_MOST_BYTES = 64 };

extern const struct held_request held_requests[];
extern const size_t held_request_count;

const struct held_request *held_find_request(unsigned number);

#endif
