/* Hosts that load and unload code after a scope or a spawner has been forked. */
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <sys/mman.h>

#include "engine/fixture.h"

static const char *flavour = "plugin"; /* or "bare_plugin", which has no build ID */
static void *plugin;

static void
install(const char *tool, int version)
{
	char program[PATH_MAX] = "", command[2 * PATH_MAX];

	ASSERT_OK(readlink("/proc/self/exe", program, sizeof(program) - 1));
	snprintf(command, sizeof(command), "%s '%s/%s_%d.so' plugin.so", tool, dirname(program),
	    flavour, version);
	ck_assert_int_eq(system(command), 0); /* NOLINT(cert-env33-c) */
}

static weft_fn *
load(void)
{
	plugin = dlopen("./plugin.so", RTLD_NOW);
	return plugin != NULL ? (weft_fn *)dlsym(plugin, "plugin_task") : NULL;
}

static weft_fn *
load_first(void)
{
	install("install -p", 1);
	ck_assert_ptr_nonnull(load());
	return dlsym(plugin, "plugin_task");
}

/* install makes a new file, and cp overwrites the old one. */
static weft_fn *
upgrade(const char *tool)
{
	install(tool, 2);
	ck_assert_ptr_nonnull(load());
	return dlsym(plugin, "plugin_task");
}

static weft_run *
run_from(weft_spawner *spawner)
{
	weft_run *run = new_run(1);

	if (spawner != NULL)
		ASSERT_OK(weft_spawn_from(run, spawner));
	return run;
}

START_TEST(a_handle_refuses_a_plugin_that_was_replaced)
{
	weft_spawner *spawner;
	weft_scope *scope;
	weft_fn *fn;

	flavour = _i & 1 ? "bare_plugin" : "plugin";
	fn = load_first();
	spawner = _i & 2 ? weft_spawner_new() : NULL;
	scope = open_run(run_from(spawner));
	submit_spec(scope, SPEC(.fn = fn));
	ASSERT_NEXT(scope, 0, FAILED(1));
	dlclose(plugin);
	fn = upgrade(_i & 4 ? "cp" : "install");
	ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = fn)), ELIBACC);
	ASSERT_ERRNO(weft_submit_nocopy(scope, SPEC(.fn = fn)), ELIBACC);
	submit_spec(scope, SPEC(.fn = task_index));
	ASSERT_NEXT(scope, 1, COMPLETED);
	weft_close(scope);
	weft_spawner_free(spawner);
	ASSERT_ONE(new_run(1), SPEC(.fn = fn), FAILED(2), "");
}
END_TEST

START_TEST(a_plugin_that_stays_loaded_is_not_refused)
{
	weft_scope *scope;
	weft_fn *fn;

	flavour = _i ? "bare_plugin" : "plugin";
	fn = load_first();
	scope = open_run(new_run(1));
	install("install", 2);
	ASSERT_OK(rename("plugin.so", "other.so"));
	ck_assert_int_eq(dlclose(dlopen("./other.so", RTLD_NOW)), 0);
	submit_spec(scope, SPEC(.fn = fn));
	ASSERT_NEXT(scope, 0, FAILED(1));
	weft_close(scope);
}
END_TEST

START_TEST(a_plugin_that_was_loaded_later_is_refused_on_every_way_to_a_worker)
{
	weft_spawner *spawner = weft_spawner_new();
	weft_scope *scope = open_run(new_run(1));
	weft_run *run = run_from(spawner), *watched = new_run(1);
	weft_fn *fn = load_first();
	weft_stream *sources[3];
	weft_outcome *outcome;

	ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = fn)), ELIBACC);
	ASSERT_NULL_ERRNO(weft_spawner_prepare(spawner, SPEC(.fn = fn), &outcome), ELIBACC);
	ASSERT_NULL_ERRNO(weft_map_ordered(weft_stream_array("a", 1, 1), fn, NULL, run), ELIBACC);

	weft_watch(watched, dlsym(plugin, "plugin_watcher"), NULL);
	sources[0] = weft_stream_new(dlsym(plugin, "plugin_pull"), NULL, NULL);
	sources[1] = weft_map_ordered(weft_stream_array("a", 1, 1), fn, NULL, NULL);
	sources[2] = weft_stream_command(STRINGS("true"), '\n', 0, watched);
	for (size_t i = 0; i < COUNT(sources); i++)
		ASSERT_NULL_ERRNO(weft_merge(&sources[i], 1, run), ELIBACC);

	add_tasks(run, task_index, 2);
	add_tasks(run, fn, 1);
	ASSERT_NULL_ERRNO(weft_start(run), ELIBACC);
	ASSERT_NULL_ERRNO(weft_open(run), ELIBACC);
	ck_assert_int_eq(roll->starts, 0);
	weft_free(run);
	weft_free(watched);
	weft_close(scope);
	weft_spawner_free(spawner);
}
END_TEST

START_TEST(a_merged_map_needs_its_function_only_in_its_own_spawner)
{
	weft_spawner *early = weft_spawner_new(), *late;
	weft_fn *fn = load_first();
	weft_run *outer = run_from(early), *inner = run_from(late = weft_spawner_new());
	weft_stream *map = weft_map_ordered(weft_stream_array("a", 1, 1), fn, NULL, inner);
	weft_stream *merge = weft_merge(&map, 1, outer);
	weft_outcome *outcome;

	ck_assert_int_eq(weft_stream_next(merge, &outcome), 1);
	ASSERT_ENDING(outcome, FAILED(1));
	weft_outcome_free(outcome);
	weft_stream_close(merge);
	weft_free(outer);
	weft_free(inner);
	weft_spawner_free(early);
	weft_spawner_free(late);
}
END_TEST

static int
reload(weft_task *task, void *arg)
{
	weft_fn *fn;

	if (plugin != NULL)
		dlclose(plugin);
	return (fn = load()) != NULL ? weft_write(task, &fn, sizeof(fn)) : 1;
}

START_TEST(a_prepared_spawner_has_the_code_that_its_function_left)
{
	weft_fn *old = _i ? load_first() : NULL;
	weft_spawner *spawner;
	weft_outcome *outcome;
	weft_scope *scope;

	install("install", 2);
	ck_assert_ptr_nonnull(spawner = weft_spawner_prepare(NULL, SPEC(.fn = reload), &outcome));
	scope = open_run(run_from(spawner));
	if (old != NULL) {
		ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = old)), ELIBACC);
	} else {
		submit_spec(scope, SPEC(.fn = *(weft_fn *const *)outcome->value.data));
		ASSERT_NEXT(scope, 0, FAILED(2));
	}
	weft_outcome_free(outcome);
	weft_close(scope);
	weft_spawner_free(spawner);
}
END_TEST

/* The gaps keep the pages apart, so that the spawner has to list more than a socket holds. */
START_TEST(generated_code_is_refused_only_if_its_memory_came_later)
{
	const size_t page = (size_t)getpagesize(), count = 5000;
	char *code = mmap(NULL, 2 * count * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	weft_spawner *spawner;
	weft_scope *scope;

	ck_assert_ptr_ne(code, MAP_FAILED);
	for (size_t i = 0; i < count; i++)
		ASSERT_OK(mprotect(code + 2 * i * page, page, PROT_READ | PROT_EXEC));
	ck_assert_ptr_nonnull(spawner = weft_spawner_prepare(NULL, SPEC(.fn = task_index), NULL));
	scope = open_run(run_from(spawner));
	ASSERT_OK(weft_stop(scope));
	ASSERT_OK(mprotect(code + page, page, PROT_READ | PROT_EXEC));
	ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = (weft_fn *)(code + page))), ELIBACC);
	submit_spec(scope, SPEC(.fn = (weft_fn *)(code + 2 * (count - 1) * page)));
	weft_close(scope);
	weft_spawner_free(spawner);
}
END_TEST

SUITE(LOOP(a_handle_refuses_a_plugin_that_was_replaced, 8),
    LOOP(a_plugin_that_stays_loaded_is_not_refused, 2),
    ONCE(a_plugin_that_was_loaded_later_is_refused_on_every_way_to_a_worker),
    ONCE(a_merged_map_needs_its_function_only_in_its_own_spawner),
    LOOP(a_prepared_spawner_has_the_code_that_its_function_left, 2),
    ONCE(generated_code_is_refused_only_if_its_memory_came_later))
