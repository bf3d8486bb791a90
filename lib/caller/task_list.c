#include "caller/task_list.h"

#include <stdlib.h>

#include "base/error.h"

struct task_list *
task_list_hold(struct task_list *list)
{
	if (list != NULL)
		atomic_fetch_add(&list->references, 1);
	return list;
}

void
task_list_release(struct task_list *list)
{
	if (list == NULL || atomic_fetch_sub(&list->references, 1) > 1)
		return;
	buffer_free(&list->specs);
	lineage_release(list->lineage);
	free(list);
}

void
task_list_withhold(struct task_list *list)
{
	if (list == NULL)
		return;
	buffer_free(&list->specs);
	list->withheld = true;
}

static int
make_private(struct task_list **place)
{
	struct task_list *shared = *place, *list;

	if (shared != NULL && shared->withheld)
		return fail(EDEADLK);
	if (shared != NULL && atomic_load(&shared->references) == 1)
		return 0;
	if ((list = calloc(1, sizeof(*list))) == NULL)
		return -1;
	atomic_init(&list->references, 1);
	if (shared != NULL) {
		if (buffer_append(
		        &list->specs, shared->specs.memory, buffer_size(&shared->specs)) == -1) {
			free(list);
			return -1;
		}
		list->count = shared->count;
		list->has_args = shared->has_args;
		list->has_functions = shared->has_functions;
		list->lineage = lineage_hold(shared->lineage);
		task_list_release(shared);
	}
	*place = list;
	return 0;
}

/* A run has one spawner, so the functions of two separate lineages cannot both be in it. */
static int
take_function(struct task_list *list, weft_fn **function)
{
	struct lineage *lineage;

	if ((*function = lineage_locate(*function, &lineage)) == NULL)
		return -1;
	if (list->has_functions && lineage_includes(list->lineage, lineage))
		return 0;
	if (list->has_functions && !lineage_includes(lineage, list->lineage))
		return fail(ELIBACC);
	lineage_hold(lineage);
	lineage_release(list->lineage);
	list->lineage = lineage;
	list->has_functions = true;
	return 0;
}

int
task_list_add(struct task_list **list, const weft_spec *given)
{
	weft_spec spec;

	if (given == NULL || given->worker != NULL)
		return fail(EINVAL);
	spec = *given;
	if (make_private(list) == -1 || (spec.fn != NULL && take_function(*list, &spec.fn) == -1) ||
	    spec_pack(&(*list)->specs, &spec, (*list)->count) == NULL)
		return -1;
	(*list)->count++;
	(*list)->has_args |= spec.arg != NULL && spec.arg_size == 0;
	return 0;
}

int
task_list_check_code(const struct task_list *list, const struct code_map *code)
{
	const struct packed *packed;
	weft_fn *checked = NULL;

	for (size_t at = 0; at < buffer_size(&list->specs); at += packed->size) {
		packed = (const struct packed *)(buffer_data(&list->specs) + at);
		if (packed->fn == NULL || packed->fn == checked)
			continue;
		if (code_map_check(code, (any_function *)packed->fn) == -1)
			return -1;
		checked = packed->fn;
	}
	return 0;
}
