/*
 * Makes the library's calls into libc fail.  The shipped object is linked with its imports renamed
 * to the stand-ins in calls.c, each of which asks here whether its turn has come.
 *
 * A site is a call, the role of the process and the last few functions on the way
 * there.  Counting hits by site keeps a fault in the same place from
 * run to run, however the processes interleave.
 */
#ifndef FAULT_INJECT_H
#define FAULT_INJECT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum role {
	ROLE_NONE,
	ROLE_CALLER,
	ROLE_SPAWNER,
	ROLE_SCOPE,
	ROLE_BROKER,
	ROLE_KEEPER,
	ROLE_WORKER
};

enum { MOST_ERRORS = 3, MOST_SITES = 4093, PATH_LENGTH = 4 };

struct call {
	const char *name;
	int errors[MOST_ERRORS]; /* only the first can last; 0 for none */
};

struct site {
	_Atomic uint64_t key; /* 0 for an unused entry */
	const struct call *call;
	void *path[PATH_LENGTH]; /* return addresses, innermost first */
	enum role role;
	atomic_uint hits;
};

enum mode {
	MODE_CENSUS,     /* nothing fails, and the sites are noted */
	MODE_ONCE,       /* one hit fails */
	MODE_PERSISTENT, /* and so does that call from then on, in that role */
	MODE_FAMINE,     /* and so does everything that takes memory, in every role */
};

struct fault {
	enum mode mode;
	const struct site *site;
	unsigned hit;
	int error;
};

/* Shared by all the processes of a trial. */
struct injector {
	struct fault fault;
	atomic_uint hits;
	atomic_bool has_fired;
	struct site sites[MOST_SITES];
};

extern struct injector *injector;

/* What the library holds in this process. */
extern struct holdings {
	long blocks, mapped_bytes;
} holdings;

void inject_assume(enum role role);
enum role inject_role(void);
/* The child shares this memory, so it is told apart by its pid. */
void inject_expect_vfork(void);

/* Whether this hit fails.  If so, errno is set.  address is where the stand-in returns to. */
bool inject(const struct call *call, const void *address);

#endif
