#include "scope/verdict.h"

#include <signal.h>
#include <sys/wait.h>

static struct verdict
returned(int code)
{
	weft_kind kind = code == 0 ? WEFT_COMPLETED : WEFT_FAILED;

	return (struct verdict){ kind, WEFT_CAUSE_RETURNED, code };
}

static struct verdict
not_set_up(int error)
{
	return (struct verdict){ WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, error };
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
	    !report->had_returned && !died_of_other_signal(report);
}

/* A refused allocation or open leaves no trace, so those quotas are never named. */
static struct verdict
signalled(const struct evidence *evidence, const struct settings *settings)
{
	const struct report *report = &evidence->report;
	int signal = WTERMSIG(report->status);

	if (signal == SIGSYS && settings->sandbox.is_on)
		return crashed(WEFT_CAUSE_SANDBOX, 0);
	if (signal == SIGXFSZ && settings->file_quota_binds)
		return crashed(WEFT_CAUSE_QUOTA, WEFT_FILE_BYTES);
	return crashed(WEFT_CAUSE_SIGNAL, signal);
}

struct verdict
verdict_from(const struct evidence *evidence, const struct settings *settings)
{
	int status = evidence->report.status;

	if (evidence->setup_error != 0)
		return not_set_up(evidence->setup_error);
	if (evidence->keeper_lost)
		return crashed(WEFT_CAUSE_SCOPE_LOST, 0);
	/* It came first, even if the sanitizer let the task run on to some other end. */
	if (evidence->report.has_finding && !evidence->returned)
		return crashed(WEFT_CAUSE_SANITIZER, 0);
	if (was_interrupted(evidence))
		return (struct verdict){ WEFT_ABANDONED, evidence->stopped_by, 0 };
	if (evidence->report.usage.quota_limit != 0)
		return crashed(WEFT_CAUSE_QUOTA, (int)evidence->report.broken);
	if (evidence->fault != 0)
		return crashed(evidence->fault, evidence->fault_code);
	if (evidence->returned)
		return returned(evidence->result);
	if (settings->prepare != NULL && evidence->report.left_threads)
		return crashed(WEFT_CAUSE_THREADS, 0);
	if (evidence->is_function && evidence->report.send_error > 0)
		return crashed(WEFT_CAUSE_SYSTEM, evidence->report.send_error);
	if (WIFSIGNALED(status))
		return signalled(evidence, settings);
	if (evidence->is_function)
		return crashed(WEFT_CAUSE_EXITED, WEXITSTATUS(status));
	return returned(WEXITSTATUS(status));
}
