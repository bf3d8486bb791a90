#include "fault/inject.h"

#include <errno.h>
#include <execinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_FRAMES = 8 + PATH_LENGTH };

struct injector *injector;
struct holdings holdings;

static enum role own_role;
static pid_t vfork_parent;

/* Ahead of the tests, so that each knows the sites of those before it. */
static __attribute__((constructor)) void
prepare(void)
{
	void *frame;

	injector = mmap(
	    NULL, sizeof(*injector), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	/* The first backtrace loads a library. */
	if (injector == MAP_FAILED || backtrace(&frame, 1) != 1)
		abort();
}

void
inject_assume(enum role role)
{
	own_role = role;
	vfork_parent = 0;
}

void
inject_expect_vfork(void)
{
	vfork_parent = getpid();
}

enum role
inject_role(void)
{
	return vfork_parent != 0 && getpid() != vfork_parent ? ROLE_WORKER : own_role;
}

static void
locate(struct site *site, const void *address)
{
	void *frames[MOST_FRAMES] = { 0 };
	uint64_t key = (uintptr_t)site->call + site->role;
	int first = 0;

	backtrace(frames, MOST_FRAMES);
	while (first < MOST_FRAMES - PATH_LENGTH && frames[first] != address)
		first++;
	memcpy(site->path, frames + first, sizeof(site->path));
	for (int i = 0; i < PATH_LENGTH; i++)
		key = key * 1000003 + (uintptr_t)site->path[i];
	site->key = key;
}

static void
note(const struct site *here)
{
	for (size_t i = 0; i < MOST_SITES; i++) {
		struct site *site = &injector->sites[(here->key + i) % MOST_SITES];
		uint64_t found = 0;

		if (!atomic_compare_exchange_strong(&site->key, &found, here->key) &&
		    found != here->key)
			continue;
		site->call = here->call;
		site->role = here->role;
		memcpy(site->path, here->path, sizeof(site->path));
		site->hits++;
		return;
	}
	abort();
}

static int
error_at(struct site *here, const void *address)
{
	const struct fault *fault = &injector->fault;

	if (fault->mode == MODE_CENSUS) {
		locate(here, address);
		note(here);
		return 0;
	}
	if (injector->has_fired && fault->mode == MODE_FAMINE)
		return here->call->errors[0] == ENOMEM ? ENOMEM : 0;
	if (here->call != fault->site->call || here->role != fault->site->role)
		return 0;
	if (injector->has_fired)
		return fault->mode == MODE_PERSISTENT ? fault->error : 0;
	locate(here, address);
	if (here->key != fault->site->key || injector->hits++ != fault->hit)
		return 0;
	injector->has_fired = true;
	return fault->error;
}

bool
inject(const struct call *call, const void *address)
{
	struct site here = { .call = call, .role = inject_role() };
	int error = here.role != ROLE_NONE ? error_at(&here, address) : 0;

	if (error != 0)
		errno = error;
	return error != 0;
}
