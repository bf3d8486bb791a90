/* A confined function tells the time and reads text as its caller does. */
#include <langinfo.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "sandbox/fixture.h"

#define TOKYO "/usr/share/zoneinfo/Asia/Tokyo"
#if __GLIBC_PREREQ(2, 35)
#define UTF_8 "/usr/lib/locale/C.utf8"
#else
#define UTF_8 "/usr/lib/locale/C.UTF-8" /* Debian's own */
#endif

static int
task_describe(weft_task *task, void *arg)
{
	int hour = localtime(&(time_t){ 0 })->tm_hour;

	setlocale(LC_ALL, "");
	return weft_printf(task, "%d %s", hour, nl_langinfo(CODESET));
}

static void
need_files(void)
{
	need_sandbox();
	if (access(TOKYO, R_OK) == -1 || access(UTF_8, R_OK) == -1)
		skip("tzdata or the C.UTF-8 locale is missing");
}

static void *
idle(void *has_started)
{
	*(atomic_bool *)has_started = true;
	hang();
}

enum { WITH_SYSTEM = 1, WITH_SPAWNER = 2, WITH_THREAD = 4, COMBINATIONS = 8 };

START_TEST(the_systems_zone_and_locale_are_found)
{
	weft_sandbox *sandbox = function_sandbox();
	static atomic_bool has_started;
	pthread_t thread;
	weft_run *run;

	need_files();
	ASSERT_OK(setenv("TZ", "Asia/Tokyo", 1));
	ASSERT_OK(setenv("LC_ALL", "C.UTF-8", 1));
	if (_i & WITH_THREAD) {
		ck_assert_int_eq(pthread_create(&thread, NULL, idle, &has_started), 0);
		EVENTUALLY(has_started); /* until then it may hold a sanitizer's lock */
	}
	if (_i & WITH_SYSTEM)
		ASSERT_OK(weft_allow_system(sandbox));
	run = confined_run(sandbox);
	if (_i & WITH_SPAWNER) {
		weft_spawner *spawner = weft_spawner_new();

		ASSERT_OK(weft_spawn_from(run, spawner));
		weft_spawner_free(spawner);
	}
	ASSERT_ONE(run, SPEC(.fn = task_describe), COMPLETED, "9 UTF-8");
}
END_TEST

START_TEST(so_are_the_callers_own)
{
	need_files();
	ASSERT_ONE(new_run(1), SPEC(.argv = SH("cp " TOKYO " zone && cp -RL " UTF_8 " xx_XX")),
	    COMPLETED, "");
	ASSERT_OK(setenv("TZDIR", ".", 1));
	ASSERT_OK(setenv("TZ", "zone", 1));
	ASSERT_OK(setenv("LOCPATH", ".", 1));
	ASSERT_OK(setenv("LC_ALL", "xx_XX", 1));
	ASSERT_ONE(
	    confined_run(function_sandbox()), SPEC(.fn = task_describe), COMPLETED, "9 UTF-8");
}
END_TEST

static int
task_list_variables(weft_task *task, void *arg)
{
	for (char **entry = environ; *entry != NULL; entry++)
		weft_printf(task, "%s ", *entry);
	return 0;
}

START_TEST(no_other_variable_comes_along)
{
	need_sandbox();
	ASSERT_OK(clearenv());
	ASSERT_OK(setenv("TZ_TOKEN", "hunter2", 1));
	ASSERT_OK(setenv("LC_TOKEN", "hunter2", 1));
	ASSERT_OK(setenv("LC_TIME", "C", 1));
	ASSERT_ONE(confined_run(function_sandbox()), SPEC(.fn = task_list_variables), COMPLETED,
	    "LC_TIME=C ");
	ASSERT_ONE(confined_run(function_sandbox()),
	    SPEC(.fn = task_list_variables, .environment = STRINGS("A=1")), COMPLETED, "A=1 ");
	ASSERT_ONE(confined_run(command_sandbox()), SPEC(.argv = LIST_VARIABLES), COMPLETED, "");
}
END_TEST

SUITE(LOOP(the_systems_zone_and_locale_are_found, COMBINATIONS), ONCE(so_are_the_callers_own),
    ONCE(no_other_variable_comes_along))
