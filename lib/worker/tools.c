#include "worker/tools.h"

#include <stdlib.h>
#include <unistd.h>

#include "worker/coverage.h"
#include "worker/crash.h"
#include "worker/leaks.h"
#include "worker/sanitizer.h"

int
tools_begin_run(struct image *image)
{
	if (coverage_begin_run(&image->settings) == -1)
		return -1;
	if (sanitizer_is_present())
		sanitizer_begin_run();
	image->has_tools = sanitizer_is_present() || coverage_totals() != NULL;
	return 0;
}

void
tools_begin_worker(const weft_task *task, const struct packed *packed)
{
	sanitizer_begin_worker();
	leaks_begin_worker(&task->parent->image->settings, packed);
}

/* A worker ends with its first finding, so that no later task is blamed for the same. */
void
tools_end_task(void)
{
	coverage_hand_over();
	if (!crash_has_finding())
		leaks_check();
	if (crash_has_finding())
		_exit(EXIT_FAILURE);
}
