/* Applying a sandbox: one step in each process on the way to a task. */
#ifndef SANDBOX_CONFINE_H
#define SANDBOX_CONFINE_H

#include <linux/filter.h>

#include "proto/settings.h"

/* What each step leaves for the next. */
struct confine_state {
	struct confinement sandbox;
	struct sock_fprog filter;
	char **environment;          /* all that functions keep of the caller's */
	const void *own_mappings[2]; /* the shared mappings that are the library's own, or NULL */
	bool may_show;    /* the caller was dumpable, and no core can give its memory away */
	bool is_brokered; /* the keeper's filter has a listener */
};

/* In the scope: compiles what every keeper will load. */
int confine_prepare(struct confine_state *state, const struct confinement *sandbox);

/* Last in a keeper's set-up: all that workers can inherit.  *listener is for the broker, or -1. */
int confine_keeper(struct confine_state *state, const struct settings *settings, int *listener);

/* In a keeper: lets its later workers be read through /proc.  Returns whether that is news. */
bool confine_make_dumpable(struct confine_state *state);

/* The last step before a task's code.  It closes the ruleset, and is safe after vfork. */
int confine_worker(const struct confine_state *state, int ruleset);

int confine_drop_capabilities(void);

#endif
