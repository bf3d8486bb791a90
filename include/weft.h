/*
 * weft: run each task in a process of its own, a bounded number at a time, and account for
 * every one.  weft(7) explains the model, and each call has a page in section 3.
 *
 * A call that fails returns -1 or NULL and sets errno.  A run remembers a failed call and then
 * refuses to start, so an unchecked setter can neither drop a task nor skip a sandbox.
 * Every *_free and *_close accepts NULL.
 */
#ifndef WEFT_H
#define WEFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_VERSION "0.3.0"

#define WEFT_DEFAULT_OUTPUT_BYTES (UINT64_C(1) << 30)
#define WEFT_DEFAULT_CONFINED_PIDS 2048
#define WEFT_MAX_INPUT_BYTES (UINT64_C(1) << 30) /* with arguments and environment */
#define WEFT_MAX_REFUSALS 256                    /* events, for each task */
#define WEFT_MAX_QUESTION_BYTES 65536
#define WEFT_MAX_DESCRIPTORS 64 /* in one weft_spec */

typedef struct weft_task weft_task;       /* a task's view of itself, inside its worker */
typedef struct weft_run weft_run;         /* settings and tasks; starting leaves it unchanged */
typedef struct weft_account weft_account; /* outcomes, in input order */
typedef struct weft_signal weft_signal;   /* a cancel signal, which fires once */
typedef struct weft_scope weft_scope;     /* a live run, driven without blocking */
typedef struct weft_worker weft_worker;   /* a process that keeps its state from task to task */
typedef struct weft_spawner weft_spawner; /* a clean or prepared process that forks scopes */
typedef struct weft_stream weft_stream;   /* a lazy sequence of outcomes */
typedef struct weft_sandbox weft_sandbox; /* what a confined task may still do */

/* In an outcome and from weft_input: never NULL, aligned for any type, and followed by a NUL. */
typedef struct weft_bytes {
	const void *data;
	size_t size;
} weft_bytes;

/* ---- Inside a task ---- */

/* Return 0 for Completed, anything else for Failed.  What was written is kept either way. */
typedef int weft_fn(weft_task *task, void *arg);

size_t weft_index(const weft_task *task);
weft_bytes weft_input(const weft_task *task);
/* Append to the task's value.  One thread at a time, and not from a forked copy (EPERM). */
int weft_write(weft_task *task, const void *data, size_t size);
int weft_printf(weft_task *task, const char *format, ...)
    __attribute__((__format__(__printf__, 2, 3)));
/* Appends size bytes, to be filled in where it returns before the function does; or NULL. */
void *weft_reserve(weft_task *task, size_t size);
/*
 * Waits for the caller's answer, which lasts until the next question.
 * Returns 0, or a descriptor that came with the answer, or -1.  answer may be NULL.
 */
int weft_ask(weft_task *task, weft_bytes question, weft_bytes *answer);
/* The run's cancel signal, borrowed.  NULL if it has none or the task is confined. */
weft_signal *weft_task_signal(weft_task *task);

/* ---- Outcomes ---- */

typedef enum {
	WEFT_COMPLETED = 1,
	WEFT_FAILED,
	WEFT_CRASHED,
	WEFT_ABANDONED,
	WEFT_NEVER_STARTED
} weft_kind;

typedef enum {
	WEFT_CAUSE_RETURNED = 1, /* code: the function's return value or the exit status */
	WEFT_CAUSE_SIGNAL,       /* code: the signal */
	WEFT_CAUSE_EXITED,       /* code: the status of a function that exited instead */
	WEFT_CAUSE_TIMEOUT,
	WEFT_CAUSE_DEADLINE,
	WEFT_CAUSE_CANCELLED,
	WEFT_CAUSE_SIBLING,
	WEFT_CAUSE_SCOPE_LOST,
	WEFT_CAUSE_SYSTEM, /* code: errno */
	WEFT_CAUSE_QUOTA,  /* code: the weft_resource */
	WEFT_CAUSE_SANDBOX,
	WEFT_CAUSE_THREADS,    /* a function that prepares a spawner left some running */
	WEFT_CAUSE_STATE_LOST, /* the kept worker that it was for has ended */
	WEFT_CAUSE_SANITIZER   /* one reported an error or a leak; see weft-debugging(7) */
} weft_cause;

/* A place in a task's code.  Each string is NULL if it is not known. */
typedef struct weft_frame {
	uint64_t address;     /* within the instruction, so one less than a return address */
	uint64_t offset;      /* the same in the module's file, as addr2line takes it */
	const char *module;   /* the file's name, without its directory */
	const char *build_id; /* in hex */
	const char *path;     /* only of a module that was loaded before the task began */
} weft_frame;

/* Where a function crashed or was stuck.  It belongs to its outcome, and can grow at the end. */
typedef struct weft_trace {
	int signal, reason; /* si_signo and si_code; 0 for a timeout or a finding */
	uint64_t address;   /* of the fault, if has_address */
	bool has_address;
	bool is_overflow; /* of the stack */
	bool is_cut;      /* there were more frames */
	size_t count;
	const weft_frame *frames;  /* innermost first */
	const char *finding;       /* a sanitizer's, such as "heap-buffer-overflow"; or NULL */
	const char *runtime_stack; /* from the hook describe_stack; or NULL */
} weft_trace;

/* Only the library allocates one, so that it can grow at the end. */
typedef struct weft_outcome {
	size_t index;
	weft_kind kind;
	weft_cause cause;
	int code;
	weft_bytes value;       /* what the function wrote, or the command's captured stdout */
	weft_bytes diagnostics; /* captured stderr */
	void *tag;              /* from the spec */
	size_t source;          /* which input of a merge or race it came from */
	weft_bytes output;      /* captured stdout; for a command, the same bytes as value */
	int64_t started_ns;     /* since the Epoch; 0 if it never started or is not known */
	int64_t wall_ns;
	int64_t cpu_ns;    /* user and system, over all the task's processes */
	uint64_t peak_rss; /* bytes, in its largest process, inherited pages included */
	size_t leftovers;  /* other processes of the task that had to be ended */
	/* The timeout or stop that ended the wait for a command's background jobs; otherwise 0. */
	weft_cause cut_short;
	uint64_t peak_memory; /* bytes that the task itself held; see weft_outcome(3) */
	/*
	 * For WEFT_RESIDENT_BYTES, WEFT_PIDS and, in nanoseconds, WEFT_CPU_SECONDS; otherwise 0.
	 * A limit with nothing reached is one that could not be enforced.
	 */
	uint64_t quota_limit, quota_reached;
	const weft_trace *trace; /* or NULL */
	int system_call;         /* for which the sandbox stopped it, or -1 */
	bool is_value_mapped;    /* only the library's concern */
} weft_outcome;

void weft_outcome_free(weft_outcome *outcome);
/* One line such as "crashed: signal 11 (Segmentation fault)".  Returns what snprintf would. */
int weft_describe(const weft_outcome *outcome, char *buffer, size_t size);
/* That line and then the stack, if there is a trace.  Slow, since it reads symbols from files. */
int weft_backtrace(const weft_outcome *outcome, char *buffer, size_t size);
/* Each frame's function, or NULL where it is not known, in one block to free.  As slow. */
char **weft_frame_names(const weft_trace *trace);
/* The same number for every crash at one place in the code.  0, with errno, if it did not crash. */
uint64_t weft_crash_id(const weft_outcome *outcome);
/* One word each, such as "never-started" and "scope-lost"; NULL for an unknown number. */
const char *weft_kind_name(weft_kind kind);
const char *weft_cause_name(weft_cause cause);

size_t weft_count(const weft_account *account);
const weft_outcome *weft_at(const weft_account *account, size_t position);
void weft_account_free(weft_account *account);

/* Views keep the order and copy no value.  Free each, before or after its account. */
weft_account *weft_values(const weft_account *account);   /* the Completed */
weft_account *weft_failures(const weft_account *account); /* the Failed alone */
int weft_partition(const weft_account *account, weft_account **completed, weft_account **rest);

/* ---- Describing a run ---- */

/* The caller's descriptor fd, which the task finds under the number as. */
typedef struct weft_descriptor {
	int fd;
	int as;
} weft_descriptor;

/* One task: fn or argv.  Zero means the default.  What it points to is copied, bar arg and tag. */
typedef struct weft_spec {
	weft_fn *fn;
	void *arg; /* unless NULL, needs an arg_size for weft_call, weft_submit or a spawner */
	const char *const *argv;
	weft_bytes input; /* weft_input() of a function, stdin of a command */
	void *tag;
	const char *const *environment; /* NAME=value up to a NULL; replaces the whole of it */
	const char *directory;
	int64_t timeout_ms; /* replaces the run's */
	/* weft_submit duplicates these; after weft_add_spec keep them open until the outcome. */
	const weft_descriptor *descriptors;
	size_t descriptor_count;
	uint64_t resident_bytes, cpu_seconds, pids; /* each replaces the run's quota */
	const weft_sandbox *grants; /* its paths are allowed to this task, on top of the run's */
	uint32_t cpu_ms;            /* is added to cpu_seconds */
	uint32_t weight;            /* how many slots it takes; 0 is 1 */
	weft_worker *worker;        /* the kept worker that is to call fn */
	size_t arg_size;            /* the task gets a copy of so many bytes of arg */
	uintptr_t reserved[32 / sizeof(void *) - 3]; /* must be zero */
} weft_spec;

typedef enum { WEFT_KEEP_GOING, WEFT_CANCEL_SIBLINGS } weft_policy;

typedef enum {
	WEFT_OUTPUT_BYTES, /* value and captured output together */
	WEFT_MEMORY_BYTES, /* address space, of each process */
	WEFT_CPU_SECONDS,  /* of all the task's processes together */
	WEFT_FILE_BYTES,
	WEFT_OPEN_FILES,
	WEFT_RESIDENT_BYTES, /* memory really held, by all of them together */
	WEFT_PIDS,           /* processes and threads at once */
	WEFT_CPU_MS          /* sets the same limit as WEFT_CPU_SECONDS, which outcomes name */
} weft_resource;

typedef enum {
	WEFT_ROUTE_DEFAULT, /* a function inherits; a command or a confined task is captured */
	WEFT_ROUTE_CAPTURE,
	WEFT_ROUTE_INHERIT,
	WEFT_ROUTE_DISCARD,
	WEFT_ROUTE_LIVE,  /* to the watcher, piece by piece; the task waits for a slow caller */
	WEFT_ROUTE_STDOUT /* for stderr: the task's own stdout, as with 2>&1 */
} weft_route;

typedef enum {
	WEFT_EVENT_STDOUT = 1,
	WEFT_EVENT_STDERR,
	WEFT_EVENT_LINGERING, /* a command has exited, and its background jobs are waited for */
	WEFT_EVENT_STARTED,   /* only after weft_watch_starts */
	WEFT_EVENT_REFUSED    /* only after weft_explain */
} weft_event_type;

/* What the sandbox refused, and so what an event's piece holds. */
typedef enum {
	WEFT_REFUSED_PATH = 1, /* that weft_allow_path would need */
	WEFT_REFUSED_NETWORK,  /* an address or a call, for want of WEFT_NETWORK */
	WEFT_REFUSED_PROCESS,  /* a call, for want of WEFT_PROCESSES */
	WEFT_REFUSED_CALL      /* that nothing allows */
} weft_refusal;

/* News of a task, always ahead of its outcome.  Valid until the watcher returns. */
typedef struct weft_event {
	weft_event_type type;
	size_t index;
	void *tag;
	weft_bytes piece; /* neither aligned nor terminated */
	pid_t pid;        /* of a task that has started: its worker */
	int slot;         /* and its slot, from 0 */
	weft_refusal refusal;
	unsigned access; /* that a refused path lacked: WEFT_READ and its kin */
} weft_event;

/*
 * Runs in the caller, inside weft_call, weft_next, weft_worker_close or a verb.  It may throw, but
 * not call weft_next or weft_close.
 */
typedef void weft_watcher(void *context, const weft_event *event);

/* What a task has asked, in bytes that are not to be trusted.  It can grow at the end. */
typedef struct weft_question {
	size_t index;
	void *tag;
	weft_bytes bytes;
} weft_question;

/* Runs where a watcher would, and owns the question until it is answered, then or later. */
typedef void weft_answerer(void *context, weft_question *question);

/* Either frees the question, even if it fails.  They never block, and any thread may call them. */
int weft_answer(weft_question *question, weft_bytes answer, int fd); /* fd is copied, or is -1 */
int weft_decline(weft_question *question, int error);                /* the errno of weft_ask */

weft_run *weft_new(void);
void weft_free(weft_run *run);
int weft_add(weft_run *run, weft_fn *fn, void *arg);
int weft_add_spec(weft_run *run, const weft_spec *spec);

int weft_default_limit(void);            /* the CPUs that this process may use */
int weft_limit(weft_run *run, int max);  /* slots for tasks; below 1 counts as 1 */
int weft_buffer(weft_run *run, int max); /* started minus consumed; at least the limit */
int weft_on_failure(weft_run *run, weft_policy policy);
int weft_deadline(weft_run *run, int64_t ms);       /* for the run; at 0 or below nothing starts */
int weft_timeout(weft_run *run, int64_t ms);        /* for each task, from its start; above 0 */
int weft_grace(weft_run *run, int64_t ms);          /* from SIGTERM to SIGKILL; 0 kills at once */
int weft_linger(weft_run *run, int64_t ms);         /* for background jobs; unbounded unless set */
int weft_trace_timeouts(weft_run *run, int64_t ms); /* how long to wait to learn where it hung */
int weft_cancel_with(weft_run *run, weft_signal *signal); /* the run holds a reference */
int weft_keep_fd(weft_run *run, int fd);                  /* every task gets it, by that number */
int weft_quota(weft_run *run, weft_resource resource, uint64_t max);
int weft_cgroup(weft_run *run, const char *path); /* the kernel then does the counting */
int weft_terminal(weft_run *run, int fd);         /* a pseudo-terminal that controls the tasks */
int weft_route_output(weft_run *run, weft_route out, weft_route err);
int weft_watch(weft_run *run, weft_watcher *watcher, void *context);
int weft_on_ask(weft_run *run, weft_answerer *answerer, void *context);
int weft_watch_starts(weft_run *run); /* the watcher then also gets WEFT_EVENT_STARTED */
int weft_spawn_from(weft_run *run, weft_spawner *spawner);    /* the run holds a reference */
int weft_reuse(weft_run *run, size_t tasks_per_worker);       /* tasks then share memory */
int weft_confine(weft_run *run, const weft_sandbox *sandbox); /* the run takes a copy */
int weft_explain(weft_run *run);                   /* the watcher learns what the sandbox refuses */
int weft_private_tmp(weft_run *run);               /* each task gets a TMPDIR of its own */
int weft_contain(weft_run *run);                   /* tasks live in PID namespaces */
int weft_ignore_signal(weft_run *run, int signal); /* tasks start with it ignored */

weft_signal *weft_cancel_signal(void);
void weft_cancel(weft_signal *signal); /* async-signal-safe */
bool weft_cancelled(const weft_signal *signal);
int weft_signal_fd(const weft_signal *signal); /* readable once fired; for poll, weft_keep_fd */
void weft_signal_free(weft_signal *signal);

/* ---- Running it, blocking.  These fail only if no task has started. ---- */

typedef enum { WEFT_CONTINUE, WEFT_HALT } weft_step;
typedef weft_step weft_reducer(void *accumulator, const weft_outcome *outcome);

weft_account *weft_start(const weft_run *run);
/* 0 after the last outcome, 1 if the reducer halted, or -1. */
int weft_fold(const weft_run *run, void *accumulator, weft_reducer *reducer);
weft_outcome *weft_race(const weft_run *run);
/* 1 and *winner, or 0 and *account (pass NULL if it is unwanted), or -1. */
int weft_first_ok(const weft_run *run, weft_outcome **winner, weft_account **account);
/* Each item is its task's weft_input(). */
weft_account *weft_map(
    const void *items, size_t count, size_t size, int limit, weft_fn *fn, void *arg);

/* ---- Running it from an event loop.  Only open, close and a waiting next can block. ---- */

/* Takes a snapshot of the run.  Tasks already in it count as submitted. */
weft_scope *weft_open(const weft_run *run);
/*
 * The task's index; EAGAIN when the buffer is full, EPIPE once the scope is known to be dead, and
 * ELIBACC for a function whose library was loaded after the scope was forked.
 */
ssize_t weft_submit(weft_scope *scope, const weft_spec *spec);
/* The same, but the input must stay as it is until the task's outcome is taken, or weft_close. */
ssize_t weft_submit_nocopy(weft_scope *scope, const weft_spec *spec);
/* Constant, and readable for as long as weft_next can make progress. */
int weft_fd(const weft_scope *scope);
/*
 * 1 and *outcome, which the caller frees; 0 when no task is outstanding; -1 with EAGAIN when the
 * wait ran out (a negative one never does), or with EPIPE after a dead scope's last outcome.
 */
int weft_next(weft_scope *scope, weft_outcome **outcome, int64_t wait_ms);
int weft_abandon(weft_scope *scope, size_t index); /* ESRCH unless it is outstanding */
/* Abandons every outstanding task that has not started. */
int weft_drop_queued(weft_scope *scope);
/*
 * 1 and when it started, on CLOCK_MONOTONIC; 0 while it is queued; ESRCH unless it is
 * outstanding.
 */
int weft_running(const weft_scope *scope, size_t index, int64_t *started_ns);
int weft_set_limit(weft_scope *scope, int max); /* lowering it kills nothing */
/* Leaves a running task's live output unread, so that it waits, or reads it again. */
int weft_hold(weft_scope *scope, size_t index, bool held);
/* Takes no more tasks, and ends with the last.  After its outcome, weft_next gives EPIPE. */
int weft_drain(weft_scope *scope);

typedef struct weft_counters {
	uint64_t queued, running, finished; /* the outstanding tasks; the last wait for weft_next */
	uint64_t ended[WEFT_NEVER_STARTED + 1]; /* the outcomes taken, by weft_kind */
	int64_t cpu_ns;                         /* their sum */
	uint64_t reserved[6];
} weft_counters;

int weft_read_counters(const weft_scope *scope, weft_counters *counters);

/* These three are safe from any thread and from signal handlers. */
int weft_stop(weft_scope *scope); /* cancels all, now and later; a second call skips the grace */
int weft_pause(weft_scope *scope);
int weft_resume(weft_scope *scope);
/* Stops what is left, with its grace, and waits until the run's processes are gone. */
void weft_close(weft_scope *scope);

/* ---- Calling a function in another process, from any number of threads ---- */

/* Runs one task, and waits for its outcome.  EBUSY if kept workers hold every slot. */
weft_outcome *weft_call(weft_scope *scope, const weft_spec *spec);
/* It holds a slot until it is closed.  Tasks whose spec names it run there, in order. */
weft_worker *weft_worker_open(weft_scope *scope);
/* Ends it, abandons its tasks, and waits until its processes are gone. */
void weft_worker_close(weft_worker *worker);

/* ---- Spawners ---- */

/* Call it early in main.  Runs fail with EOWNERDEAD once it has died. */
weft_spawner *weft_spawner_new(void);
/* A spawner whose memory is as the spec's function left it.  from and outcome may be NULL. */
weft_spawner *weft_spawner_prepare(
    weft_spawner *from, const weft_spec *spec, weft_outcome **outcome);
/* The same for an event loop: take the one outcome from this scope, and then the spawner. */
weft_scope *weft_prepare_open(weft_spawner *from, const weft_spec *spec);
weft_spawner *weft_prepared(weft_scope *scope);
/*
 * A spawner that holds nothing of the caller, so any thread may make one at any time.  It runs only
 * functions from weft_lookup.  The first loads a shared object; the second runs the spec's command,
 * which is to call weft_serve.  outcome may be NULL.
 */
weft_spawner *weft_spawner_load(const char *module, weft_outcome **outcome);
weft_spawner *weft_spawner_exec(const weft_spec *spec, weft_outcome **outcome);
/* For specs under that spawner and those prepared from it.  The caller cannot call it. */
weft_fn *weft_lookup(weft_spawner *spawner, const char *name);
void weft_spawner_free(weft_spawner *spawner);

/* Answers weft_lookup, with NULL for a name that it does not know. */
typedef weft_fn *weft_finder(const char *name);

/* Returns only if it fails: with ENOTCONN in a program that weft_spawner_exec did not start. */
int weft_serve(weft_finder *find);

/* ---- For a language runtime that hosts the library ---- */

/* Each may be NULL. */
typedef struct weft_hooks {
	void (*before_fork)(void);    /* in the thread that is about to be copied */
	void (*after_fork)(void);     /* there again, whether or not the fork succeeded */
	void (*worker_begins)(void);  /* in the copy, before its first function */
	int (*task_ends)(void);       /* after each; returns 0, or an errno if output was lost */
	bool (*is_interrupted)(void); /* in a thread that waits; true ends the wait */
	/* In a signal handler, as a trace is taken: where the runtime's code is, as lines of text.
	 */
	void (*describe_stack)(char *text, size_t size);
	void (*reserved[2])(void); /* must be NULL */
} weft_hooks;

/* For the whole process.  They are not copied.  Returns the previous ones; either may be NULL. */
const weft_hooks *weft_set_hooks(const weft_hooks *hooks);

/* ---- Streams.  Each element is an outcome, and nothing happens before the first pull. ---- */

#define WEFT_DEFAULT_MAX_WORKERS 4
#define WEFT_DEFAULT_MAX_BUFFER 16
#define WEFT_DEFAULT_RECORD_BYTES (UINT64_C(64) << 20)

/* 1 and *item, which must last until the next pull; 0 at the end; or -1 and errno. */
typedef int weft_pull_fn(void *state, weft_bytes *item);

/* close may be NULL.  It is called once, even if this fails. */
weft_stream *weft_stream_new(weft_pull_fn *pull, void (*close)(void *state), void *state);
/* Names a descriptor that pull uses, so that it still has it in a merge or race. */
int weft_stream_keep_fd(weft_stream *stream, int fd);
/* The items are not copied. */
weft_stream *weft_stream_array(const void *items, size_t count, size_t size);
/* These read a copy of fd.  A record over max bytes (0 for the default) gives EMSGSIZE. */
weft_stream *weft_stream_records(int fd, char delimiter, size_t max);
weft_stream *weft_stream_blocks(int fd, size_t size);
/* The records of its stdout and then, unless it completed, its outcome. */
weft_stream *weft_stream_command(
    const char *const *argv, char delimiter, size_t max, const weft_run *settings);

/* 1 and *outcome, which the caller frees; 0 at the end; or -1, as when the run was stopped. */
int weft_stream_next(weft_stream *stream, weft_outcome **outcome);
/* Stops what is left, waits until its processes are gone, and closes the sources. */
void weft_stream_close(weft_stream *stream);

/*
 * These take over their inputs, even when they fail, and pass on the errno of one that is NULL.
 * settings is NULL or a run without tasks, of which they take a snapshot.
 */
weft_stream *weft_map_ordered(weft_stream *over, weft_fn *fn, void *arg, const weft_run *settings);
weft_stream *weft_map_unordered(
    weft_stream *over, weft_fn *fn, void *arg, const weft_run *settings);
/* The number of elements that did not complete, or -1. */
ssize_t weft_each_ordered(weft_stream *over, weft_fn *fn, void *arg, const weft_run *settings);
ssize_t weft_each_unordered(weft_stream *over, weft_fn *fn, void *arg, const weft_run *settings);
/* Each input is pulled in a worker of its own. */
weft_stream *weft_merge(weft_stream *const *streams, size_t count, const weft_run *settings);
weft_stream *weft_race_streams(weft_stream *const *streams, size_t count, const weft_run *settings);

/* ---- Sandbox: starts with nothing allowed ---- */

enum { WEFT_READ = 1, WEFT_WRITE = 2, WEFT_EXECUTE = 4 };
typedef enum {
	WEFT_NETWORK,
	WEFT_PROCESSES,
	WEFT_CALLER_MEMORY,
	WEFT_SHARED_WORKERS
} weft_permission;
typedef enum {
	WEFT_FEATURE_SECCOMP,
	WEFT_FEATURE_LANDLOCK,
	WEFT_FEATURE_CONTAINMENT,
	WEFT_FEATURE_INSPECTION /* of a confined task's calls, to set modes and times and to explain
	                         */
} weft_feature;

weft_sandbox *weft_sandbox_new(void);
/* A file, or a directory with all that is beneath it.  It must exist. */
int weft_allow_path(weft_sandbox *sandbox, const char *path, unsigned access);
/*
 * The same for a path from a stranger, which can lead neither out of directory nor through a
 * link.
 */
int weft_allow_beneath(
    weft_sandbox *sandbox, const char *directory, const char *path, unsigned access);
int weft_allow_system(weft_sandbox *sandbox); /* read and run the system's programs, libraries */
int weft_allow(weft_sandbox *sandbox, weft_permission permission);
void weft_sandbox_free(weft_sandbox *sandbox);

/* 0 if this process cannot use the feature; otherwise 1, or Landlock's ABI version. */
int weft_probe(weft_feature feature);
/* Why the run is refused with ENOTSUP or ENOSYS, as a constant phrase; or NULL. */
const char *weft_missing(const weft_run *run);

#ifdef __cplusplus
}
#endif

#endif
