/* Applying a sandbox.  The scope, the keeper and the worker each do a part, in that order. */
#ifndef SANDBOX_CONFINE_H
#define SANDBOX_CONFINE_H

#include <linux/filter.h>

#include "proto/settings.h"
#include "sandbox/inherited.h"

/* What each step leaves for the next. */
struct confine_state {
	struct confinement sandbox;
	struct sock_fprog filter;
	char **environment;                     /* what functions keep of the caller's */
	const void *own_mappings[OWN_MAPPINGS]; /* the library's, which stay shared; or NULL */
	bool may_be_dumpable; /* the caller was, and no core can give its memory away */
	bool is_brokered;     /* the keeper's filter has a listener */
};

/* In the scope: compiles what every keeper will load. */
int confine_prepare(struct confine_state *state, const struct confinement *sandbox);

/* In a new keeper: applies all that workers can inherit.  *listener is for the broker, or -1. */
int confine_keeper(struct confine_state *state, const struct settings *settings, int *listener);

/* In a keeper: lets its later workers be read through /proc.  Returns whether that is a change. */
bool confine_make_dumpable(struct confine_state *state);

/* The last step before a task's code.  It closes the ruleset, and is safe after vfork. */
int confine_worker(const struct confine_state *state, int ruleset);

int confine_drop_capabilities(void);

#endif
