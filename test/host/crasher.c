/*
 * For backtrace_test.sh, which builds it both as a program and as a plug-in.  It prints the report
 * of one crash.
 *
 *	crasher [early PLUG-IN | late PLUG-IN | swapped PLUG-IN OTHER | truncated PLUG-IN]
 *
 * The command in $AFTER is run between the crash and the report.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

static int *volatile nowhere;

static inline __attribute__((always_inline)) void
inner(void)
{
	*nowhere = 1; /* the fault */
}

int
outer(weft_task *task, void *arg)
{
	inner(); /* the call */
	return 0;
}

#ifndef PLUG_IN

static void *plug_in;

static int
use_plug_in(weft_task *task, void *arg)
{
	char **argv = (char **)arg;
	weft_fn *fn;

	if (strcmp(argv[1], "swapped") == 0) {
		dlclose(plug_in);
		plug_in = dlopen(argv[3], RTLD_NOW);
	}
	fn = (weft_fn *)dlsym(plug_in != NULL ? plug_in : dlopen(argv[2], RTLD_NOW), "outer");
	if (strcmp(argv[1], "truncated") == 0 && truncate(argv[2], 0) == -1)
		return 1;
	return fn(task, NULL);
}

int
main(int argc, char **argv)
{
	weft_run *run = weft_new();
	weft_outcome *outcome;
	char text[8192];

	if (argc > 2 && strcmp(argv[1], "late") != 0)
		plug_in = dlopen(argv[2], RTLD_NOW);
	weft_add(run, argc > 2 ? use_plug_in : outer, argv);
	outcome = weft_race(run);
	/* NOLINTNEXTLINE(cert-env33-c): that is what it is for */
	if ((getenv("AFTER") != NULL && system(getenv("AFTER")) != 0) ||
	    weft_backtrace(outcome, text, sizeof(text)) == -1)
		return 1;
	fputs(text, stdout);
	fflush(stdout);
	_exit(0); /* a truncated plug-in has no destructors left to run */
}

#endif
