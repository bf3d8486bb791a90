#include "options/confine.h"

#include <string.h>

static void
add_variable(struct option_use use)
{
	struct confine_options *o = use.target;

	if (*use.value == '\0' || *use.value == '=')
		usage_error("%s needs the name of a variable", use.name);
	APPEND(o->variables.at, o->variables.count, use.value);
	if (strchr(use.value, '=') == NULL) /* it may be a list of names, as in GNU parallel */
		for (const char *at = use.value; (at = strchr(at, ',')) != NULL;)
			APPEND(o->variables.at, o->variables.count, ++at);
}

static void
set_memory(struct option_use use)
{
	struct confine_options *o = use.target;

	o->memory = read_or_keep(read_size, use.value, &o->memory_word);
}

static void
set_cpu_time(struct option_use use)
{
	struct confine_options *o = use.target;

	o->cpu_ms = read_time_or_keep(use.value, &o->cpu_word);
}

/* clang-format off */
#define GROUP struct confine_options

const struct option_row CONFINE_ROWS[] = {
	{ .help = "Confinement:" },
	{ "--sandbox", NULL, SWITCH(sandbox), "no network, and no files but the system's programs" },
	{ "--allow-read", "PATH", LIST(readable),
	    "let a sandboxed job read and run what is under PATH" },
	{ "--allow-write", "PATH", LIST(writable), "let it also write there; PATH may have placeholders" },
	{ "--allow-net", NULL, SWITCH(allow_net), "let it use the network" },
	{ "--explain", NULL, SWITCH(explain), "say what the sandbox refuses, and how to allow it" },
	{ "--env", "NAME[=VALUE]", CALL(add_variable),
	    "give jobs this variable, even in the sandbox" },
	{ "--memory", "SIZE", CALL(set_memory), "memory that a job may really use, as in 2G or {2}" },
	{ "--address-space", "SIZE", SIZE(address_space), "address space for each process" },
	{ "--cpu-time", "TIME", CALL(set_cpu_time), "CPU time for all of a job's processes" },
	{ "--pids-limit", "N", COUNT(pids), "a job's processes and threads at once" },
	{ "--cgroup", "PATH", STRING(cgroup), "let the kernel count, in this delegated cgroup" },
	{ "--contain", NULL, SWITCH(contain), "run jobs in PID namespaces" },
	{ 0 }
};
/* clang-format on */
