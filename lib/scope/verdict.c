#include "scope/verdict.h"

#include <signal.h>
#include <sys/wait.h>

static struct verdict
returned(int code)
{
	return (
	    struct verdict){ code == 0 ? WEFT_COMPLETED : WEFT_FAILED, WEFT_CAUSE_RETURNED, code };
}

static struct verdict
crashed(weft_cause cause, int code)
{
	return (struct verdict){ WEFT_CRASHED, cause, code };
}

static bool
died_of_other_signal(const struct report *report)
{
	int signal = WTERMSIG(report->status);

	return WIFSIGNALED(report->status) && !(signal == SIGTERM && report->terminated) &&
	    !(signal == SIGKILL && report->killed);
}

static bool
was_interrupted(const struct evidence *evidence)
{
	const struct report *report = &evidence->report;

	return evidence->stopped_by != 0 && (report->terminated || report->killed) &&
	    !died_of_other_signal(report);
}

struct verdict
verdict_from(const struct evidence *evidence, const struct settings *settings)
{
	int status = evidence->report.status;

	(void)settings;
	if (evidence->setup_error != 0)
		return (
		    struct verdict){ WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, evidence->setup_error };
	if (evidence->keeper_lost)
		return crashed(WEFT_CAUSE_SCOPE_LOST, 0);
	if (was_interrupted(evidence))
		return (struct verdict){ WEFT_ABANDONED, evidence->stopped_by, 0 };
	if (evidence->fault != 0)
		return crashed(evidence->fault, evidence->fault_code);
	if (evidence->returned)
		return returned(evidence->result);
	if (WIFSIGNALED(status))
		return crashed(WEFT_CAUSE_SIGNAL, WTERMSIG(status));
	if (evidence->is_function)
		return crashed(WEFT_CAUSE_EXITED, WEXITSTATUS(status));
	return returned(WEXITSTATUS(status));
}
