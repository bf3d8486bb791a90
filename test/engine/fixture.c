#include "engine/fixture.h"

#include <poll.h>
#include <sys/prctl.h>

static pid_t
fork_hanging(void)
{
	pid_t child = fork();

	if (child == 0)
		hang();
	return child;
}

void
leave_child(const weft_task *task)
{
	roll->task[weft_index(task)].offspring = fork_hanging();
}

void
leave_daemon(const weft_task *task)
{
	pid_t leader = fork();

	if (leader == 0) {
		setsid();
		leave_child(task);
		_exit(0);
	}
	waitpid(leader, NULL, 0);
}

int
task_leaving_child(weft_task *task, void *arg)
{
	leave_child(task);
	return task_gated(task, arg);
}

int
task_leaving_daemon(weft_task *task, void *arg)
{
	leave_daemon(task);
	return task_gated(task, arg);
}

int
task_ignoring_term(weft_task *task, void *arg)
{
	signal(SIGTERM, SIG_IGN);
	return task_hang(task, arg);
}

int
task_exit(weft_task *task, void *arg)
{
	sign_in(task);
	weft_printf(task, "partial");
	exit(0);
}

void
settle(void)
{
	usleep(SHORT_MS * 1000);
}

void
stop_process(pid_t pid)
{
	ASSERT_OK(kill(pid, SIGSTOP));
	EVENTUALLY(process_state(pid) == 'T');
}

bool
readable(int fd, int wait_ms)
{
	struct pollfd watch = { .fd = fd, .events = POLLIN };

	ASSERT_OK(poll(&watch, 1, wait_ms));
	ck_assert(!(watch.revents & POLLNVAL));
	return watch.revents != 0;
}

void
set_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	ASSERT_OK(getrlimit(resource, &limit));
	if (value > limit.rlim_max)
		skip("a hard resource limit is too low");
	limit.rlim_cur = value;
	ASSERT_OK(setrlimit(resource, &limit));
}

pid_t
fork_caller(int (*body)(void))
{
	pid_t child;

	roll_open();
	ASSERT_OK(child = fork());
	if (child != 0)
		return child;
	/* Check's handlers would pass a signal on to the whole test. */
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	_exit(body());
}

int
exit_status(pid_t child)
{
	int status;

	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_msg(WIFEXITED(status), "died of signal %d", WTERMSIG(status));
	return WEXITSTATUS(status);
}

void
adopt_orphans(void)
{
	ASSERT_OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
}

static bool
no_child_survives(void)
{
	pid_t reaped;

	while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
		continue;
	return reaped == -1 && errno == ECHILD;
}

void
reap_all(void)
{
	EVENTUALLY(no_child_survives());
}

static unsigned char
pattern_at(size_t offset)
{
	return (unsigned char)(offset + (offset >> 8) + (offset >> 16));
}

weft_bytes
new_pattern(size_t size)
{
	unsigned char *data = malloc(size + 1);

	if (data == NULL)
		abort();
	for (size_t i = 0; i < size; i++)
		data[i] = pattern_at(i);
	return (weft_bytes){ data, size };
}

bool
is_pattern(weft_bytes bytes, size_t size)
{
	const unsigned char *data = bytes.data;

	for (size_t i = 0; i < bytes.size; i++)
		if (data[i] != pattern_at(i))
			return false;
	return bytes.size == size;
}

int
write_pattern(weft_task *task, size_t size)
{
	weft_bytes pattern = new_pattern(size);
	int result = weft_write(task, pattern.data, size);

	free((void *)pattern.data);
	return result;
}

long
number_in(weft_bytes bytes)
{
	char *end;
	long number = strtol(bytes.data, &end, 10);

	ck_assert_msg(end != bytes.data, "no number in <%.100s>", (const char *)bytes.data);
	return number;
}

int
create_file(const char *path, const char *text)
{
	int fd;

	ASSERT_OK(fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644));
	ASSERT_OK(pwrite(fd, text, strlen(text), 0));
	return fd;
}

weft_bytes
file_text(const char *path)
{
	static char text[4096];
	FILE *file = fopen(path, "re");

	ck_assert_msg(file != NULL, "%s: %s", path, strerror(errno));
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return TEXT(text);
}

void
redirect(int fd, const char *path)
{
	int file = create_file(path, "");

	ASSERT_OK(dup2(file, fd));
	close(file);
}

long
status_field(pid_t pid, const char *label)
{
	const char *found;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	ck_assert_ptr_nonnull(found = strstr(file_text(path).data, label));
	return number_in(TEXT(found + strlen(label)));
}
