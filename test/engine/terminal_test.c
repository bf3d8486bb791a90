/* weft_terminal(3).  The tests of weft --once cover its keys, and the sandbox. */
#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <unistd.h>
#include <weft.h>

#include "support/suite.h"

static int
greet_terminal(weft_task *task, void *arg)
{
	int fd = open("/dev/tty", O_WRONLY);

	(void)task;
	(void)arg;
	return fd == -1 || tcgetpgrp(fd) != getpgrp() || write(fd, "!", 1) != 1;
}

START_TEST(a_task_is_in_the_foreground_of_the_terminal)
{
	weft_run *run = weft_new();
	weft_outcome *outcome;
	weft_scope *scope;
	int master, slave;
	char byte;

	ck_assert_int_eq(openpty(&master, &slave, NULL, NULL, NULL), 0);
	ck_assert_int_eq(weft_terminal(run, slave), 0);
	ck_assert_ptr_nonnull(scope = weft_open(run));
	ck_assert_ptr_nonnull(outcome = weft_call(scope, &(weft_spec){ .fn = greet_terminal }));
	ck_assert_int_eq(outcome->kind, WEFT_COMPLETED);
	ck_assert_int_eq(read(master, &byte, 1), 1);
	ck_assert_int_eq(byte, '!');
	weft_outcome_free(outcome);

	ck_assert_ptr_null(weft_open(run));
	ck_assert_int_eq(errno, EPERM);
	weft_close(scope);
	weft_free(run);
}
END_TEST

START_TEST(only_a_slave_will_do)
{
	weft_run *run = weft_new();
	int master, slave;

	ck_assert_int_eq(openpty(&master, &slave, NULL, NULL, NULL), 0);
	ck_assert_int_eq(weft_terminal(run, master), -1);
	ck_assert_int_eq(errno, EINVAL);
	ck_assert_int_eq(weft_terminal(run, open("/dev/null", O_RDWR)), -1);
	ck_assert_int_eq(errno, ENOTTY);
	weft_free(run);
}
END_TEST

SUITE(ONCE(a_task_is_in_the_foreground_of_the_terminal), ONCE(only_a_slave_will_do))
