/* Every measurement runs in a fork of its own, and exits if any result is wrong. */
#ifndef BENCH_H
#define BENCH_H

#include <weft.h>

#define require(condition, what) ((condition) ? (void)0 : give_up(what))
#define SKIPPED (-1.0)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define BUBBLEWRAP                                                                                 \
	"bwrap --ro-bind /usr /usr --ro-bind /bin /bin --ro-bind /lib /lib "                       \
	"--ro-bind-try /lib64 /lib64 --unshare-all --die-with-parent"

enum { SLOTS = 2, MAX_CONTENDERS = 8 };

struct contender {
	const char *name;
	double (*run)(size_t count); /* the seconds that count units of work took, or SKIPPED */
	size_t count;
};

/* The first contender is the baseline.  Each of the others is also compared with the rival. */
struct contest {
	const char *name, *title;
	const char *rival;
	int most_rounds;      /* 0 for no bound */
	void (*set_up)(void); /* or NULL; called in each contender's process, before it is timed */
	struct contender contenders[MAX_CONTENDERS];
};

struct gauge {
	const char *name, *title;
	void (*print)(void);
};

extern const struct contest functions, one_core, container, reused, chunks, one_task, many_tasks,
    many_slots, cancel;
extern const struct contest commands, results, behind_input, spawner, confined, confined_commands;
extern const struct contest cold_start, confined_start;
extern const struct contest limits, confined_reused;
extern const struct contest private_tmp, own_grants, unpacking, nesting, filling, compressing,
    decoding;
extern const struct contest kept, kept_one_core, calls, idle_calls, one_value;
extern const struct contest prepared, preparing, loading;
extern const struct gauge watching, overshoot;
extern const struct gauge footprint, idle, scope_time, stream_memory, longest_call;

double now(void);
_Noreturn void give_up(const char *what);
void *touched_memory(size_t size);

/* Runs a shell script with count as $1.  Returns what it printed as a number, or SKIPPED. */
double script_figure(const char *needs, const char *script, size_t count);
double python_pool(const char *work, size_t count);

/* The empty function: its value is its index. */
int write_index(weft_task *task, void *arg);
void require_index(const weft_outcome *outcome);
weft_run *run_of(weft_fn *fn, size_t count, int limit);
weft_run *with_limits(weft_run *run); /* 256 MiB, 60 s of CPU time and 100 processes */
/* Times weft_start, checks each index, and frees the run. */
double time_start(weft_run *run);
/* Returns once they all run. */
weft_scope *open_waiting_tasks(size_t count);
void keep_to_one_core(void);
double bare_fork_loop(size_t count);
/* The same, with each order and result passing through two more processes, as in a fold. */
double relayed_fork_loop(size_t count);
double bare_checks(size_t count);
double start_plain(size_t count);

#endif
