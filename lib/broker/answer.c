/*
 * The kernel makes a call that is let through without asking the filter again.  So only what the
 * allow-list allows may be let through, or what is harmless by its arguments alone, and never for
 * the sake of anything in the task's memory.
 */
#include "broker/answer.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/fd.h"
#include "broker/affinity.h"
#include "broker/attributes.h"
#include "broker/bpf.h"
#include "broker/fatal.h"
#include "broker/foresee.h"
#include "broker/subgroup.h"
#include "broker/tmpfile.h"

static const struct seccomp_notif_resp let_through = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };

static struct seccomp_notif_resp
failure(int error)
{
	return (struct seccomp_notif_resp){ .error = -error };
}

static struct seccomp_notif_resp
result(int value)
{
	return value == -1 ? failure(errno) : (struct seccomp_notif_resp){ .val = value };
}

static void
note_link(struct desk *desk, const struct call *call)
{
	struct name name;
	struct file file;

	if (call_read_name(call, 0, &name) == -1 ||
	    reach_examine(&desk->reach, &file, call_open(call, &name)) == -1)
		return;
	reach_note_link(&desk->reach, &file);
	fd_close(&file.fd);
}

static struct seccomp_notif_resp
look_on(struct desk *desk, const struct call *call)
{
	if (call->held->kind == HELD_OPEN && desk->tmp != -1 && tmpfile_is_wanted(call))
		return result(tmpfile_give(call, desk->tmp));
	if (call->held->kind == HELD_LINK)
		note_link(desk, call);
	if (desk->refusals.control != -1)
		foresee_refusal(call, &desk->reach, &desk->refusals);
	return let_through;
}

struct seccomp_notif_resp
answer_task(struct desk *desk, struct call *call)
{
	uint32_t verdict = bpf_run(desk->allow_list, &call->notice.data);
	bool is_error = (verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO;

	if (verdict != SECCOMP_RET_ALLOW && !is_error) {
		refusals_note_call(&desk->refusals, call);
		fatal_punish(call, desk->broker_state);
		return failure(EPERM);
	}
	call->held = held_find(call->notice.data.nr);
	if (call->held != NULL && call->held->kind < HELD_LINK)
		return result(attributes_change(call, &desk->reach, &desk->refusals));
	if (call->held != NULL && !is_error)
		return look_on(desk, call);
	if (call->notice.data.nr == SYS_setpgid && !is_error) {
		subgroup_begin(call);
		return result(0);
	}
	if (call->notice.data.nr == SYS_kill)
		return subgroup_signal(call) ? result(0) : let_through;
	if (affinity_is_own(call))
		return let_through;
	if (is_error && (verdict & SECCOMP_RET_DATA) != EPERM)
		return failure((int)(verdict & SECCOMP_RET_DATA));
	/* It is refused, or allowed only for the keeper's sake. */
	refusals_note_call(&desk->refusals, call);
	return failure(EPERM);
}
