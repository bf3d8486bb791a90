#include "sandbox/call_name.h"

#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>

char *
call_name(uint32_t architecture, int number, char *room, size_t size)
{
	char *name = number >= 0 ? seccomp_syscall_resolve_num_arch(architecture, number) : NULL;

	if (name != NULL)
		snprintf(room, size, "%s", name);
	else
		snprintf(room, size, "system call %d", number);
	free(name);
	return room;
}
