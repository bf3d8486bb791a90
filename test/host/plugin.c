/* A plugin for plugins_test.c.  Its versions differ only in data, so their functions coincide. */
#include <weft.h>

#ifndef VERSION
#define VERSION 1
#endif

static volatile int version = VERSION;

int
plugin_task(weft_task *task, void *arg)
{
	return version;
}

int
plugin_pull(void *state, weft_bytes *item)
{
	return 0;
}

void
plugin_watcher(void *context, const weft_event *event)
{
}
