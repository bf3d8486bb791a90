/*
 * A sanitizer's runtime has to be in a process from its start, ahead of libc.  So for a module that
 * was built with one, the loader is run with that runtime in LD_PRELOAD.
 */
#ifndef CALLER_PRELOAD_H
#define CALLER_PRELOAD_H

/* All zeros if the module needs none. */
struct preload {
	const char **environment;
	char *variable;       /* the one of its strings that is not the caller's */
	const char *original; /* the caller's LD_PRELOAD, or "", which the loader puts back */
};

/* A module that cannot be read is no failure here: the loader will say what is wrong with it. */
int preload_for(struct preload *preload, const char *module);
void preload_free(struct preload *preload);

#endif
