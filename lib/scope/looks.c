#include "scope/looks.h"

/* In case the machine's counts are a container's inventions. */
#define LONGEST_WAIT (3 * SECOND)

/* A task that sits just below a limit is not looked at for every page that others take. */
static const uint64_t least_step[LIMIT_COUNT] = { 2 << 20, 20 * MILLISECOND, 1 };

void
looks_begin(
    struct looks *looks, struct odometer *odometer, const struct amounts *limits, int64_t now)
{
	looks->since = odometer->total;
	looks->looked_at = now;
	looks_answer(looks, odometer, limits);
}

/* It may have grown while the keeper looked, so the time counts from the order. */
void
looks_answer(struct looks *looks, struct odometer *odometer, const struct amounts *room)
{
	looks->room = *room;
	looks->is_awaited = false;
	odometer_expect(odometer, room, looks->looked_at);
}

/* At half the room, so that the readings need not come ever faster as the rest runs out. */
enum urgency
looks_due(struct looks *looks, struct odometer *odometer, int64_t now)
{
	bool is_due = now - looks->looked_at >= LONGEST_WAIT;
	struct amounts left = looks->room;

	if (!has_limits(&left) || looks->is_awaited)
		return LOOK_LATER;
	for (enum limit i = 0; i < LIMIT_COUNT; i++) {
		uint64_t grown = odometer->total.of[i] - looks->since.of[i];
		uint64_t share = i == LIMIT_PIDS && odometer->is_surging ? 16 : 2;

		is_due |= left.of[i] != 0 && grown >= left.of[i] / share && grown >= least_step[i];
		left.of[i] = left.of[i] > grown ? left.of[i] - grown : left.of[i] != 0;
	}
	if (!is_due) {
		odometer_expect(odometer, &left, now);
		return LOOK_LATER;
	}
	looks->since = odometer->total;
	looks->looked_at = now;
	looks->is_awaited = true;
	return odometer->is_surging && left.of[LIMIT_PIDS] != 0 ? LOOK_IN_SURGE : LOOK_NOW;
}
