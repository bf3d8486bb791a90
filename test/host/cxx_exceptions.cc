// Throws from each callback that runs in the caller, for exceptions_test.sh.  Under
// AddressSanitizer it also shows that no memory is lost.
#include <weft.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include <dirent.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) require(condition, #condition, __LINE__)

namespace
{

struct Trouble {
};

int closes;

void
require(bool holds, const char *condition, int line)
{
	if (holds)
		return;
	std::fprintf(stderr, "line %d: not true: %s\n", line, condition);
	std::_Exit(1);
}

template <typename Call>
bool
throws(Call call)
{
	try {
		call();
	} catch (const Trouble &) {
		return true;
	}
	return false;
}

bool
has_children()
{
	return waitpid(-1, nullptr, WNOHANG) != -1;
}

int
count_descriptors()
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	while (readdir(directory) != nullptr)
		count++;
	closedir(directory);
	return count;
}

// The first task ends at once, and the others outlast the test.
int
speak(weft_task *task, void *)
{
	weft_printf(task, "value");
	std::puts("line");
	return weft_index(task) == 0 ? 0 : static_cast<int>(sleep(100));
}

weft_run *
new_run(int tasks, weft_watcher *watcher)
{
	weft_run *run = weft_new();

	weft_limit(run, 3);
	weft_route_output(run, watcher ? WEFT_ROUTE_LIVE : WEFT_ROUTE_CAPTURE, WEFT_ROUTE_INHERIT);
	if (watcher != nullptr)
		weft_watch(run, watcher, nullptr);
	for (int i = 0; i < tasks; i++)
		weft_add(run, speak, nullptr);
	return run;
}

weft_step
throwing_reducer(void *, const weft_outcome *)
{
	throw Trouble();
}

void
throwing_watcher(void *, const weft_event *)
{
	throw Trouble();
}

// Yields two items first.
int
throwing_pull(void *pulls, weft_bytes *item)
{
	if (++*static_cast<int *>(pulls) > 2)
		throw Trouble();
	*item = { "item", 4 };
	return 1;
}

int
empty_pull(void *, weft_bytes *)
{
	return 0;
}

void
counting_close(void *)
{
	closes++;
}

void
throwing_close(void *)
{
	closes++;
	throw Trouble();
}

// The stream ends by the exception, with its processes, and can then be closed.
void
read_until_thrown(weft_stream *stream)
{
	weft_outcome *outcome;

	REQUIRE(throws([&] {
		while (weft_stream_next(stream, &outcome) == 1)
			weft_outcome_free(outcome);
	}));
	REQUIRE(!has_children());
	REQUIRE(weft_stream_next(stream, &outcome) == -1 && errno == ECANCELED);
	weft_stream_close(stream);
}

void
reducer()
{
	weft_run *run = new_run(3, nullptr);

	REQUIRE(throws([&] { weft_fold(run, nullptr, throwing_reducer); }));
	weft_free(run);
}

// One exception is caught between the two runs, and the next passes through both.
void
nested_reducers()
{
	weft_run *run = new_run(3, nullptr);

	REQUIRE(throws([&] {
		weft_fold(run, run, [](void *inner, const weft_outcome *) {
			reducer();
			weft_fold(static_cast<weft_run *>(inner), nullptr, throwing_reducer);
			return WEFT_HALT;
		});
	}));
	weft_free(run);
}

void
watcher_in_verbs()
{
	weft_run *run = new_run(3, throwing_watcher);
	weft_account *account;
	weft_outcome *winner;

	REQUIRE(throws([&] { weft_start(run); }));
	REQUIRE(throws([&] { weft_race(run); }));
	REQUIRE(throws([&] { weft_first_ok(run, &winner, &account); }));
	weft_free(run);
}

void
watcher_on_handle()
{
	weft_run *run = new_run(1, throwing_watcher);
	weft_scope *scope = weft_open(run);
	weft_outcome *outcome;

	REQUIRE(throws([&] { weft_next(scope, &outcome, -1); }));
	REQUIRE(weft_next(scope, &outcome, -1) == 1 && outcome->kind == WEFT_COMPLETED);
	weft_outcome_free(outcome);
	weft_close(scope);
	weft_free(run);
}

void
watcher_in_streams()
{
	const char *argv[] = { "sh", "-c", "echo >&2; sleep 100", nullptr };
	weft_run *run = new_run(0, throwing_watcher);
	weft_stream *source = weft_stream_array("abc", 3, 1);

	read_until_thrown(weft_map_ordered(weft_stream_array("abc", 3, 1), speak, nullptr, run));
	weft_watch_starts(run);
	read_until_thrown(weft_stream_command(argv, '\n', 0, run));
	read_until_thrown(weft_merge(&source, 1, run));
	weft_free(run);
}

int
do_nothing(weft_task *, void *)
{
	return 0;
}

// Both give their process's number, and outlast the test.
int
print_pid(weft_task *, void *)
{
	dprintf(STDOUT_FILENO, "%d", getpid());
	return static_cast<int>(sleep(100));
}

int
ask_with_pid(weft_task *task, void *)
{
	std::string pid = std::to_string(getpid());

	weft_ask(task, { pid.data(), pid.size() }, nullptr);
	return static_cast<int>(sleep(100));
}

pid_t thrown_at;
weft_question *open_question;

[[noreturn]] void
throw_at(weft_bytes pid)
{
	thrown_at = std::stoi(std::string(static_cast<const char *>(pid.data), pid.size));
	throw Trouble();
}

weft_cause
call(weft_scope *scope, weft_worker *worker, weft_fn *fn)
{
	weft_spec spec = {};

	spec.fn = fn;
	spec.worker = worker;

	weft_outcome *outcome = weft_call(scope, &spec);

	REQUIRE(outcome != nullptr);

	weft_cause cause = outcome->cause;

	weft_outcome_free(outcome);
	return cause;
}

// The task's process has gone by the time the exception is caught, and a question is still open.
void
call_until_thrown(weft_scope *scope, weft_worker *worker, weft_fn *fn)
{
	REQUIRE(throws([&] { call(scope, worker, fn); }));
	REQUIRE(kill(thrown_at, 0) == -1 && errno == ESRCH);
	if (fn == ask_with_pid)
		REQUIRE(weft_answer(open_question, { "", 0 }, -1) == -1 && errno == EPIPE);
}

// In a fresh worker, in a kept one's first call, and in a direct call.  The one slot is given back.
void
throw_in_calls(weft_run *run, weft_fn *fn)
{
	weft_limit(run, 1);

	weft_scope *scope = weft_open(run);

	call_until_thrown(scope, nullptr, fn);
	for (bool is_direct : { false, true }) {
		weft_worker *worker = weft_worker_open(scope);

		REQUIRE(worker != nullptr);
		REQUIRE(!is_direct || call(scope, worker, do_nothing) == WEFT_CAUSE_RETURNED);
		call_until_thrown(scope, worker, fn);
		REQUIRE(call(scope, worker, do_nothing) == WEFT_CAUSE_STATE_LOST);
		weft_worker_close(worker);
	}
	REQUIRE(call(scope, nullptr, do_nothing) == WEFT_CAUSE_RETURNED);
	weft_close(scope);
	weft_free(run);
}

void
watcher_in_calls()
{
	throw_in_calls(
	    new_run(0, [](void *, const weft_event *event) { throw_at(event->piece); }), print_pid);
}

int gate[2], printed[2];

int
print_after_returning(weft_task *, void *)
{
	char byte;

	if (fork() == 0)
		_exit(read(gate[0], &byte, 1) != 1 || write(STDOUT_FILENO, &byte, 1) != 1 ||
		    write(printed[1], &byte, 1) != 1);
	return 0;
}

void
watcher_in_worker_close()
{
	weft_run *run = new_run(0, throwing_watcher);
	char byte;

	REQUIRE(pipe(gate) == 0 && pipe(printed) == 0);
	weft_keep_fd(run, gate[0]);
	weft_keep_fd(run, printed[1]);

	weft_scope *scope = weft_open(run);
	weft_worker *worker = weft_worker_open(scope);

	REQUIRE(call(scope, worker, print_after_returning) == WEFT_CAUSE_RETURNED);
	REQUIRE(write(gate[1], "x", 1) == 1 && read(printed[0], &byte, 1) == 1);
	REQUIRE(throws([&] { weft_worker_close(worker); }));
	weft_close(scope);
	weft_free(run);
	for (int fd : { gate[0], gate[1], printed[0], printed[1] })
		close(fd);
}

void
answerer_in_calls()
{
	weft_run *run = new_run(0, nullptr);

	weft_on_ask(
	    run,
	    [](void *, weft_question *question) { throw_at((open_question = question)->bytes); },
	    nullptr);
	throw_in_calls(run, ask_with_pid);
}

void
pull()
{
	weft_run *run = new_run(0, nullptr);
	int pulls;
	auto source = [&] {
		pulls = 0;
		return weft_stream_new(throwing_pull, counting_close, &pulls);
	};

	read_until_thrown(source());
	read_until_thrown(weft_map_ordered(
	    weft_map_unordered(source(), speak, nullptr, run), speak, nullptr, run));
	REQUIRE(throws([&] { weft_each_ordered(source(), speak, nullptr, run); }));
	REQUIRE(closes == 3);
	weft_free(run);
}

weft_stream *
merge_with_throwing_close(const weft_run *settings)
{
	weft_stream *sources[] = {
		weft_stream_new(empty_pull, counting_close, nullptr),
		weft_stream_new(empty_pull, throwing_close, nullptr),
		weft_stream_new(empty_pull, counting_close, nullptr),
	};

	return weft_merge(sources, 3, settings);
}

void
close_function()
{
	auto source = [] { return weft_stream_new(empty_pull, throwing_close, nullptr); };
	weft_run *unfit = new_run(1, nullptr);

	REQUIRE(throws([&] { weft_stream_close(source()); }));
	REQUIRE(throws([&] { weft_each_unordered(source(), speak, nullptr, nullptr); }));
	REQUIRE(throws([&] { weft_map_ordered(source(), speak, nullptr, unfit); }));
	REQUIRE(closes == 3);
	REQUIRE(throws([] { weft_stream_close(merge_with_throwing_close(nullptr)); }));
	REQUIRE(throws([&] { merge_with_throwing_close(unfit); }));
	read_until_thrown(merge_with_throwing_close(nullptr));
	REQUIRE(closes == 12);
	weft_free(unfit);
}

void
in_thread(void *(*body)(void *), void *arg)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, nullptr, body, arg) == 0);
	REQUIRE(pthread_join(thread, nullptr) == 0);
}

void
thread_exit()
{
	weft_run *run = new_run(3, nullptr);

	in_thread(
	    [](void *) -> void * {
		    reducer();
		    pull();
		    pthread_exit(nullptr);
	    },
	    nullptr);
	in_thread(
	    [](void *run) -> void * {
		    weft_fold(static_cast<weft_run *>(run), nullptr,
		        [](void *, const weft_outcome *) -> weft_step { pthread_exit(nullptr); });
		    std::abort();
	    },
	    run);
	weft_free(run);
}

void
two_at_once()
{
	int pulls = 2;

	throws([&] {
		weft_each_ordered(weft_stream_new(throwing_pull, throwing_close, &pulls), speak,
		    nullptr, nullptr);
	});
}

} // namespace

int
main(int, char **argv)
{
	const std::map<std::string, void (*)()> cases = { { "reducer", reducer },
		{ "nested_reducers", nested_reducers }, { "watcher_in_verbs", watcher_in_verbs },
		{ "watcher_on_handle", watcher_on_handle },
		{ "watcher_in_streams", watcher_in_streams },
		{ "watcher_in_calls", watcher_in_calls },
		{ "answerer_in_calls", answerer_in_calls },
		{ "watcher_in_worker_close", watcher_in_worker_close }, { "pull", pull },
		{ "close", close_function }, { "thread_exit", thread_exit },
		{ "two_at_once", two_at_once } };
	int descriptors = count_descriptors();

	cases.find(argv[1])->second();
	REQUIRE(!has_children());
	REQUIRE(count_descriptors() == descriptors);
}
