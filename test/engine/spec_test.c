/* What one task can be given: arguments, environment, directory, timeout and descriptors. */
#include <sys/stat.h>

#include "engine/fixture.h"

/* Runs the spec and then a plain copy of it in the same slot, to show that nothing sticks. */
static void
assert_for_that_task_alone(const weft_spec *spec, const char *with, const char *without)
{
	weft_run *run = new_run(1);
	weft_account *account;

	add_spec(run, spec);
	add_spec(run, SPEC(.fn = spec->fn, .argv = spec->argv));
	account = start_run(run);
	ASSERT_TEXT(weft_at(account, 0)->value, with);
	ASSERT_TEXT(weft_at(account, 1)->value, without);
	weft_account_free(account);
}

START_TEST(arguments_reach_a_command_unchanged)
{
	ASSERT_ONE(new_run(1),
	    SPEC(.argv = STRINGS("printf", "<%s>", "", "a b", "$(x);'\"", "\xfe\n")), COMPLETED,
	    "<><a b><$(x);'\"><\xfe\n>");
}
END_TEST

START_TEST(an_argument_too_long_for_exec_is_a_set_up_error)
{
	static char word[4 * MIB];

	memset(word, 'x', sizeof(word) - 1);
	ASSERT_ONE(new_run(1), SPEC(.argv = STRINGS("true", word)), NOT_SET_UP(E2BIG), "");
}
END_TEST

START_TEST(a_command_need_not_read_its_input)
{
	weft_bytes input = new_pattern(MIB);

	ASSERT_ONE(new_run(1), SPEC(.argv = STRINGS("true"), .input = input), COMPLETED, "");
	free((void *)input.data);
}
END_TEST

START_TEST(what_a_spec_points_to_is_copied)
{
	char script[] = "echo $A; pwd; cat", variable[] = "A=a", directory[] = "/", input[] = "in";
	weft_run *run = new_run(1);
	weft_account *account;

	add_spec(run,
	    SPEC(.argv = SH(script), .environment = STRINGS(variable), .directory = directory,
	        .input = TEXT(input)));
	script[0] = variable[0] = directory[0] = input[0] = '#';
	account = start_run(run);
	ASSERT_TEXT(weft_at(account, 0)->value, "a\n/\nin");
	weft_account_free(account);
}
END_TEST

static int
print_variables(weft_task *task, void *arg)
{
	const char *old = getenv("OLD"), *new = getenv("NEW");

	return weft_printf(task, "%s,%s\n", old ? old : "", new ? new : "") == -1;
}

static const weft_spec variable_printers[] = { { .fn = print_variables },
	{ .argv = SH("echo $OLD,$NEW") } };

START_TEST(an_environment_replaces_the_whole_of_the_callers)
{
	weft_spec spec = variable_printers[_i];

	ASSERT_OK(setenv("OLD", "old", 1));
	spec.environment = STRINGS("NEW=new=er");
	assert_for_that_task_alone(&spec, ",new=er\n", "old,\n");
	spec.environment = STRINGS(NULL);
	assert_for_that_task_alone(&spec, ",\n", "old,\n");
}
END_TEST

static void
create_program(const char *directory, mode_t mode)
{
	char path[64], script[64];

	snprintf(path, sizeof(path), "%s/program", directory);
	snprintf(script, sizeof(script), "#!/bin/sh\necho %s\n", directory);
	ASSERT_OK(mkdir(directory, 0755));
	close(create_file(path, script));
	ASSERT_OK(chmod(path, mode));
}

static const struct {
	const char *path, *directory;
	struct ending ending;
	const char *value;
} searches[] = {
	{ "PATH=a:b", NULL, COMPLETED, "a\n" },
	{ "PATH=missing:plain:b:a", NULL, COMPLETED, "b\n" },
	{ "PATH=.", "b", COMPLETED, "b\n" },
	{ "PATH=plain:missing", NULL, NOT_SET_UP(EACCES), "" },
	{ "PATH=missing", "a", NOT_SET_UP(ENOENT), "" },
	{ NULL, "a", NOT_SET_UP(ENOENT), "" },
};

START_TEST(a_command_is_looked_up_in_its_own_path)
{
	weft_scope *scope = open_run(new_run(1));

	create_program("a", 0755);
	create_program("b", 0755);
	create_program("plain", 0644);
	/* In one slot, so that a remembered look-up would show. */
	for (size_t i = 0; i < COUNT(searches); i++) {
		weft_outcome *outcome;

		submit_spec(scope,
		    SPEC(.argv = STRINGS("program"), .environment = STRINGS(searches[i].path),
		        .directory = searches[i].directory));
		outcome = next_outcome(scope);
		ASSERT_ENDING(outcome, searches[i].ending);
		ASSERT_TEXT(outcome->value, searches[i].value);
		weft_outcome_free(outcome);
	}
	weft_close(scope);
}
END_TEST

static int
copy_from(weft_task *task, int fd)
{
	char text[64];
	ssize_t size = read(fd, text, sizeof(text));

	return size == -1 ? errno : weft_write(task, text, size);
}

static int
read_file(weft_task *task, void *arg)
{
	sign_in(task);
	return copy_from(task, open("file", O_RDONLY));
}

static const weft_spec file_readers[] = { { .fn = read_file }, { .argv = STRINGS("cat", "file") } };

START_TEST(a_task_starts_in_its_directory)
{
	weft_spec spec = file_readers[_i];

	ASSERT_OK(mkdir("inner", 0755));
	create_file("inner/file", "inner");
	create_file("file", "outer");
	spec.directory = "inner";
	assert_for_that_task_alone(&spec, "inner", "outer");
}
END_TEST

START_TEST(a_bad_directory_is_a_set_up_error)
{
	weft_spec spec = file_readers[_i];

	create_file("file", "outer");
	spec.directory = "missing";
	ASSERT_ONE(new_run(1), &spec, NOT_SET_UP(ENOENT), "");
	spec.directory = "file";
	ASSERT_ONE(new_run(1), &spec, NOT_SET_UP(ENOTDIR), "");
	ck_assert_int_eq(roll->starts, 0);
}
END_TEST

START_TEST(a_tasks_timeout_replaces_the_runs)
{
	weft_run *run = new_run(2);
	weft_scope *scope;

	ASSERT_OK(weft_timeout(run, 10));
	add_spec(run, SPEC(.fn = task_gated, .timeout_ms = LONG_MS));
	add_spec(run, SPEC(.fn = task_hang));
	scope = open_run(run);
	ASSERT_NEXT(scope, 1, ABANDONED(TIMEOUT));
	release_task(0);
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
	run = new_run(1);
	ASSERT_OK(weft_timeout(run, LONG_MS));
	ASSERT_ONE(run, SPEC(.fn = task_hang, .timeout_ms = 10), ABANDONED(TIMEOUT), "");
}
END_TEST

static int
read_nine(weft_task *task, void *arg)
{
	return copy_from(task, 9);
}

static const weft_spec nine_readers[] = { { .fn = read_nine }, { .argv = SH("cat <&9") } };

START_TEST(a_descriptor_reaches_one_task_under_its_new_number)
{
	weft_spec spec = nine_readers[_i];

	ASSERT_OK(dup2(create_file("other", "the caller's own 9"), 9));
	spec.descriptors = &(weft_descriptor){ create_file("file", "text"), 9 };
	spec.descriptor_count = 1;
	assert_for_that_task_alone(&spec, "text", "");
}
END_TEST

START_TEST(a_kept_descriptor_reaches_every_task_even_if_close_on_exec)
{
	weft_run *run = new_run(1);

	ASSERT_OK(dup3(create_file("file", "text"), 9, O_CLOEXEC));
	ASSERT_OK(weft_keep_fd(run, 9));
	ASSERT_ONE(run, &nine_readers[_i], COMPLETED, "text");
	ck_assert_int_eq(fcntl(9, F_GETFD), FD_CLOEXEC);
}
END_TEST

static int
read_each_descriptor(weft_task *task, void *arg)
{
	for (int fd = 3; fd < 3 + WEFT_MAX_DESCRIPTORS; fd++)
		if (copy_from(task, fd) != 0)
			return fd;
	return 0;
}

/* The numbers collide with each other's sources and with whatever the library holds. */
START_TEST(the_most_descriptors_can_be_mapped_in_reverse)
{
	weft_descriptor map[WEFT_MAX_DESCRIPTORS];
	char expected[WEFT_MAX_DESCRIPTORS + 1] = "";

	for (int i = WEFT_MAX_DESCRIPTORS - 1; i >= 0; i--) {
		expected[i] = (char)('0' + i);
		map[i].fd =
		    create_file((char[]){ expected[i], '\0' }, (char[]){ expected[i], '\0' });
		map[i].as = 3 + i;
	}
	ASSERT_ONE(new_run(1),
	    SPEC(.fn = read_each_descriptor, .descriptors = map, .descriptor_count = COUNT(map)),
	    COMPLETED, expected);
}
END_TEST

START_TEST(descriptors_on_0_1_and_2_override_input_and_routing)
{
	const weft_descriptor map[] = { { create_file("in", "text"), 0 },
		{ create_file("out", ""), 1 }, { create_file("err", ""), 2 } };

	ASSERT_ONE(new_run(1),
	    SPEC(.argv = SH("cat; echo error >&2"), .descriptors = map, .descriptor_count = 3),
	    COMPLETED, "");
	ASSERT_TEXT(file_text("out"), "text");
	ASSERT_TEXT(file_text("err"), "error\n");
}
END_TEST

START_TEST(a_submitted_descriptor_is_duplicated_and_held_only_until_the_outcome)
{
	weft_run *run = new_run(1);
	weft_scope *scope;
	int ends[2];
	char text[8];

	ASSERT_OK(weft_buffer(run, 2));
	scope = open_run(run);
	ASSERT_OK(pipe2(ends, O_NONBLOCK));
	submit_spec(scope, SPEC(.fn = task_gated));
	submit_spec(scope,
	    SPEC(.argv = SH("echo sent >&9"), .descriptors = &(weft_descriptor){ ends[1], 9 },
	        .descriptor_count = 1));
	close(ends[1]);
	release_task(0);
	ASSERT_NEXT(scope, 0, COMPLETED);
	ASSERT_NEXT(scope, 1, COMPLETED);
	ck_assert_int_eq(read(ends[0], text, sizeof(text)), 5);
	ck_assert_int_eq(read(ends[0], text, sizeof(text)), 0);
	weft_close(scope);
}
END_TEST

SUITE(ONCE(arguments_reach_a_command_unchanged),
    ONCE(an_argument_too_long_for_exec_is_a_set_up_error), ONCE(a_command_need_not_read_its_input),
    ONCE(what_a_spec_points_to_is_copied),
    LOOP(an_environment_replaces_the_whole_of_the_callers, COUNT(variable_printers)),
    ONCE(a_command_is_looked_up_in_its_own_path),
    LOOP(a_task_starts_in_its_directory, COUNT(file_readers)),
    LOOP(a_bad_directory_is_a_set_up_error, COUNT(file_readers)),
    ONCE(a_tasks_timeout_replaces_the_runs),
    LOOP(a_descriptor_reaches_one_task_under_its_new_number, COUNT(nine_readers)),
    LOOP(a_kept_descriptor_reaches_every_task_even_if_close_on_exec, COUNT(nine_readers)),
    ONCE(the_most_descriptors_can_be_mapped_in_reverse),
    ONCE(descriptors_on_0_1_and_2_override_input_and_routing),
    ONCE(a_submitted_descriptor_is_duplicated_and_held_only_until_the_outcome))
