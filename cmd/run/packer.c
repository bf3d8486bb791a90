#include "run/packer.h"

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

/* The words of a command with their NULs.  {#} and {%} are not known yet, and count as long. */
static size_t
command_chars(struct template *template, const char *const *values, size_t count)
{
	struct substitution with = {
		.values = values, .count = count, .number = UINT32_MAX, .slot = UINT16_MAX
	};

	return template_command_size(template, &with);
}

/* The size of the part of the command that is not repeated for each value. */
static size_t
fixed_chars(struct template *template)
{
	static const char *const values[] = { "x", "x" };

	return 2 * command_chars(template, values, 1) - command_chars(template, values, 2);
}

void
packer_init(struct packer *packer, struct template *template, size_t max_chars)
{
	*packer = (struct packer){ .template = template,
		.cost_limit = room_for_values(template),
		.max_chars = max_chars,
		.base_chars = max_chars > 0 ? fixed_chars(template) : 0 };
	STAILQ_INIT(&packer->items);
}

static size_t
chars_of(const struct packer *packer, const struct item *item)
{
	const char *value = NULL;
	size_t chars = 0;

	while (packer->max_chars > 0 && next_string(item_values(item), &value))
		chars += command_chars(packer->template, &value, 1) - packer->base_chars;
	return chars;
}

static bool
fits(const struct packer *packer, size_t cost, size_t chars)
{
	return cost <= packer->cost_limit && packer->base_chars + chars <= packer->max_chars;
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

/* An item is checked before it joins a group, since all of the group would be refused with it. */
static void
check_item(const struct packer *packer, struct item *item)
{
	const char *value = NULL;

	while (item->refusal == NULL && next_string(item_values(item), &value))
		item->refusal = template_refusal(packer->template, &value, 1);
	if (item->refusal == NULL && !fits(packer, 0, chars_of(packer, item)))
		item->refusal = "its command line is longer than -s allows";
}

void
packer_add(struct packer *packer, struct item *item)
{
	check_item(packer, item);
	STAILQ_INSERT_TAIL(&packer->items, item, link);
	packer->count++;
	packer->cost += cost_of(packer, item);
	packer->chars += chars_of(packer, item);
}

bool
packer_is_full(const struct packer *packer, size_t most)
{
	return packer->count > 0 &&
	    (!fits(packer, packer->cost, packer->chars) || packer->count >= most);
}

void
packer_take_group(struct packer *packer, size_t most, struct item_queue *group)
{
	struct item *item;
	size_t cost = 0, chars = 0;

	for (size_t count = 0; count < most && (item = STAILQ_FIRST(&packer->items)) != NULL;
	     count++) {
		size_t more_cost = cost + cost_of(packer, item);
		size_t more_chars = chars + chars_of(packer, item);

		if (count > 0 &&
		    (!fits(packer, more_cost, more_chars) || item->refusal != NULL ||
		        STAILQ_FIRST(group)->refusal != NULL))
			break;
		cost = more_cost;
		chars = more_chars;
		STAILQ_REMOVE_HEAD(&packer->items, link);
		packer->count--;
		STAILQ_INSERT_TAIL(group, item, link);
	}
	packer->cost -= cost;
	packer->chars -= chars;
}
