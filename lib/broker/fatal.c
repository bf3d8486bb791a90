#include "broker/fatal.h"

#include <seccomp.h>
#include <signal.h>

/*
 * Unlike the kernel, the broker cannot force SIGSYS on a process that has prepared for it.  Nothing
 * here may depend on /proc, which can hide the task.
 */
void
fatal_punish(const struct call *call, struct broker_state *broker_state)
{
	const struct seccomp_data *data = &call->notice.data;
	int signal = call_meets_default(call, SIGSYS) ? SIGSYS : SIGKILL;
	bool is_worker = call_is_from_worker(call);

	if (!call_is_waiting(call))
		return;
	if (is_worker) {
		atomic_store(
		    &broker_state->fatal_call, data->arch == seccomp_arch_native() ? data->nr : -1);
		atomic_store(&broker_state->has_killed_worker, true);
	}
	kill((pid_t)call->notice.pid, signal);
}
