#include <sys/wait.h>

#include "base/clock.h"
#include "scope/verdict.h"
#include "support/tasks.h"

#define EXITED(code) .report.status = W_EXITCODE(code, 0)
#define DIED(signal) .report.status = W_EXITCODE(0, signal)
#define USED(seconds) .report.usage.cpu = (SECOND * (seconds))
#define FUNCTION .is_function = true
#define RETURNED(code) FUNCTION, .returned = true, .result = (code)
#define TERMINATED(cause) .stopped_by = WEFT_CAUSE_##cause, .report.terminated = true
#define KILLED(cause) .stopped_by = WEFT_CAUSE_##cause, .report.killed = true
#define FAULT(cause, code) .fault = WEFT_CAUSE_##cause, .fault_code = (code)

static struct settings settings;

static void
assert_verdict(const char *what, struct evidence evidence, struct ending expected)
{
	struct verdict verdict = verdict_from(&evidence, &settings);
	const weft_outcome outcome = {
		.kind = verdict.kind,
		.cause = verdict.cause,
		.code = verdict.code,
		.diagnostics = TEXT(what),
	};

	ASSERT_ENDING(&outcome, expected);
}

#define ROW(ending, ...) assert_verdict(#__VA_ARGS__, (struct evidence){ __VA_ARGS__ }, ending)

START_TEST(tasks_left_alone)
{
	ROW(COMPLETED, RETURNED(0));
	ROW(FAILED(256), RETURNED(256));
	ROW(FAILED(-1), RETURNED(-1));
	ROW(COMPLETED, EXITED(0));
	ROW(FAILED(127), EXITED(127));
	ROW(CRASHED(EXITED, 0), FUNCTION, EXITED(0));
	ROW(CRASHED(EXITED, 3), FUNCTION, EXITED(3));
	ROW(CRASHED(SIGNAL, SIGSEGV), FUNCTION, DIED(SIGSEGV));
	ROW(CRASHED(SIGNAL, SIGKILL), DIED(SIGKILL));
	ROW(CRASHED(SIGNAL, SIGTERM), DIED(SIGTERM));
	ROW(COMPLETED, RETURNED(0), DIED(SIGKILL));
}
END_TEST

START_TEST(tasks_that_the_run_signalled)
{
	ROW(ABANDONED(TIMEOUT), KILLED(TIMEOUT), DIED(SIGKILL));
	ROW(ABANDONED(DEADLINE), TERMINATED(DEADLINE), DIED(SIGTERM));
	ROW(ABANDONED(CANCELLED), TERMINATED(CANCELLED), EXITED(0));
	ROW(ABANDONED(SIBLING), TERMINATED(SIBLING), RETURNED(0));
	ROW(CRASHED(SIGNAL, SIGSEGV), TERMINATED(TIMEOUT), DIED(SIGSEGV));
	ROW(CRASHED(SIGNAL, SIGKILL), TERMINATED(TIMEOUT), DIED(SIGKILL));
	ROW(CRASHED(SIGNAL, SIGTERM), KILLED(TIMEOUT), DIED(SIGTERM));
}
END_TEST

START_TEST(tasks_that_ended_ahead_of_the_signal)
{
	ROW(COMPLETED, RETURNED(0), .report.killed = true, DIED(SIGKILL));
	ROW(COMPLETED, .stopped_by = WEFT_CAUSE_TIMEOUT, EXITED(0));
	ROW(FAILED(2), .stopped_by = WEFT_CAUSE_CANCELLED, EXITED(2));
}
END_TEST

START_TEST(trouble_in_the_run)
{
	ROW(NOT_SET_UP(ENOENT), .setup_error = ENOENT, EXITED(127));
	ROW(NOT_SET_UP(EAGAIN), .setup_error = EAGAIN, .keeper_lost = true);
	ROW(CRASHED(SCOPE_LOST, 0), .keeper_lost = true);
	ROW(CRASHED(SCOPE_LOST, 0), .keeper_lost = true, .stopped_by = WEFT_CAUSE_TIMEOUT);
	ROW(CRASHED(SYSTEM, EPROTO), FAULT(SYSTEM, EPROTO), RETURNED(0));
	ROW(CRASHED(QUOTA, WEFT_OUTPUT_BYTES), FAULT(QUOTA, WEFT_OUTPUT_BYTES), EXITED(0));
	ROW(ABANDONED(TIMEOUT), FAULT(QUOTA, WEFT_OUTPUT_BYTES), KILLED(TIMEOUT), DIED(SIGKILL));
}
END_TEST

START_TEST(quotas_and_the_sandbox_are_named_only_on_evidence)
{
	ROW(CRASHED(SIGNAL, SIGSYS), DIED(SIGSYS));
	ROW(CRASHED(SIGNAL, SIGXFSZ), DIED(SIGXFSZ));
	ROW(CRASHED(SIGNAL, SIGXCPU), DIED(SIGXCPU), USED(9));

	settings.sandbox.is_on = true;
	settings.file_quota_binds = true;
	settings.quota[WEFT_CPU_SECONDS] = 4 * SECOND;
	ROW(CRASHED(SANDBOX, 0), DIED(SIGSYS));
	ROW(CRASHED(QUOTA, WEFT_FILE_BYTES), DIED(SIGXFSZ));
	ROW(CRASHED(QUOTA, WEFT_CPU_SECONDS), .report.broken = WEFT_CPU_SECONDS,
	    .report.usage.quota_limit = 4 * SECOND, USED(5));
	ROW(CRASHED(SIGNAL, SIGXCPU), DIED(SIGXCPU), USED(3));
	ROW(CRASHED(SIGNAL, SIGKILL), DIED(SIGKILL), USED(1));
	ROW(CRASHED(SIGNAL, SIGSEGV), DIED(SIGSEGV), USED(5));
}
END_TEST

SUITE(ONCE(tasks_left_alone), ONCE(tasks_that_the_run_signalled),
    ONCE(tasks_that_ended_ahead_of_the_signal), ONCE(trouble_in_the_run),
    ONCE(quotas_and_the_sandbox_are_named_only_on_evidence))
