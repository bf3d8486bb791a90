#include "run/packer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* As in xargs, well short of the kernel's limit, so that a wrapper can still add arguments. */
enum { MAX_COMMAND_BYTES = 128 << 10, COMMAND_HEADROOM = 4096 };

static size_t
room_for_values(const struct template *template)
{
	size_t room = (size_t)sysconf(_SC_ARG_MAX), used = COMMAND_HEADROOM;

	for (char **variable = environ; *variable != NULL; variable++)
		used += strlen(*variable) + 1 + sizeof(*variable);
	room = MIN(room - MIN(room, used), MAX_COMMAND_BYTES);
	return room - MIN(room, template_base_cost(template));
}

void
packer_init(struct packer *packer, const struct template *template)
{
	*packer = (struct packer){ .template = template, .cost_limit = room_for_values(template) };
	STAILQ_INIT(&packer->items);
}

static size_t
cost_of(const struct packer *packer, const struct item *item)
{
	size_t cost = 0;

	for (const char *value = NULL; next_string(item_values(item), &value);)
		cost +=
		    MAX(template_value_cost(packer->template, strlen(value)), strlen(value) + 1);
	return cost;
}

/* Before it is in a group, which would all be refused with it. */
static void
check_item(const struct packer *packer, struct item *item)
{
	const char *value = NULL;

	while (item->refusal == NULL && next_string(item_values(item), &value))
		item->refusal = template_refusal(packer->template, &value, 1);
}

void
packer_add(struct packer *packer, struct item *item)
{
	check_item(packer, item);
	STAILQ_INSERT_TAIL(&packer->items, item, link);
	packer->count++;
	packer->cost += cost_of(packer, item);
}

bool
packer_is_full(const struct packer *packer, size_t most)
{
	return packer->cost > packer->cost_limit || packer->count >= most;
}

void
packer_take_group(struct packer *packer, size_t most, struct item_queue *group)
{
	struct item *item;
	size_t cost = 0;

	for (size_t count = 0; count < most && (item = STAILQ_FIRST(&packer->items)) != NULL;
	     count++) {
		if (count > 0 &&
		    (cost + cost_of(packer, item) > packer->cost_limit || item->refusal != NULL ||
		        STAILQ_FIRST(group)->refusal != NULL))
			break;
		cost += cost_of(packer, item);
		STAILQ_REMOVE_HEAD(&packer->items, link);
		packer->count--;
		STAILQ_INSERT_TAIL(group, item, link);
	}
	packer->cost -= cost;
}

void
packer_free(struct packer *packer)
{
	struct item *item, *next;

	STAILQ_FOREACH_SAFE(item, &packer->items, link, next)
		free(item);
}
