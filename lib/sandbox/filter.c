#include "sandbox/filter.h"

#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sandbox/rules.h"
#include "sandbox/ruleset.h"

static bool
has_single_identity(void)
{
	uid_t users[3];
	gid_t groups[3];

	return getresuid(&users[0], &users[1], &users[2]) == 0 && users[0] == users[1] &&
	    users[1] == users[2] && getresgid(&groups[0], &groups[1], &groups[2]) == 0 &&
	    groups[0] == groups[1] && groups[1] == groups[2];
}

int
filter_build(const struct confinement *sandbox, struct sock_fprog *program)
{
	unsigned variant = (permits(sandbox->permissions, WEFT_NETWORK) ? RULES_NETWORK : 0U) |
	    (sandbox->landlock_abi >= ABI_TRUNCATE ? RULES_TRUNCATE : 0U) |
	    (has_single_identity() ? RULES_SET_IDS : 0U);

	*program = rules_prebuilt[variant];
	return program->len > 0 ? 0 : rules_compile(variant, program);
}

int
filter_load(const struct sock_fprog *program, unsigned flags)
{
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program);
}

bool
filter_is_available(void)
{
	/* Only a kernel that has filters gets as far as reading the program. */
	return filter_load(NULL, 0) == -1 && errno == EFAULT;
}

char *
filter_call_name(uint32_t architecture, int number, char *room, size_t size)
{
	char *name = number >= 0 ? seccomp_syscall_resolve_num_arch(architecture, number) : NULL;

	if (name != NULL)
		snprintf(room, size, "%s", name);
	else
		snprintf(room, size, "system call %d", number);
	free(name);
	return room;
}

uint32_t
filter_run(const struct sock_fprog *program, const struct seccomp_data *call)
{
	uint32_t value = 0;

	for (size_t at = 0; at < program->len; at++) {
		const struct sock_filter *step = &program->filter[at];

		switch (step->code) {
		case BPF_LD | BPF_W | BPF_ABS: /* the kernel has checked the offset */
			memcpy(&value, (const char *)call + step->k, sizeof(value));
			break;
		case BPF_ALU | BPF_AND | BPF_K:
			value &= step->k;
			break;
		case BPF_JMP | BPF_JA:
			at += step->k;
			break;
		case BPF_JMP | BPF_JEQ | BPF_K:
			at += value == step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JGT | BPF_K:
			at += value > step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JGE | BPF_K:
			at += value >= step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JSET | BPF_K:
			at += (value & step->k) != 0 ? step->jt : step->jf;
			break;
		case BPF_RET | BPF_K:
			return step->k;
		default:
			return SECCOMP_RET_KILL_PROCESS;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}
