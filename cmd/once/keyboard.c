/*
 * On its own at a terminal, weft takes the keys for as long as the command runs.  In a pipeline a
 * pager or a password prompt may want them, so it takes them only while the job asks for them.
 *
 * No event tells weft that the job waits for keys or has stopped, or that weft has been brought to
 * the foreground.  So it checks soon after the terminal has fallen quiet, and then ever less often.
 */
#include "once/keyboard.h"

#include <sys/param.h>

#include "common/clock.h"
#include "once/group.h"

enum { SHORTEST_INTERVAL_MS = 10, LONGEST_INTERVAL_MS = 250 };

static bool
is_check_due(struct keyboard *keyboard, bool had_traffic)
{
	if (!had_traffic && now_ms() < keyboard->due_ms)
		return false;
	keyboard->interval_ms = had_traffic ? 0 : 2 * keyboard->interval_ms;
	keyboard->interval_ms =
	    MIN(MAX(keyboard->interval_ms, SHORTEST_INTERVAL_MS), LONGEST_INTERVAL_MS);
	keyboard->due_ms = now_ms() + keyboard->interval_ms;
	return !had_traffic;
}

/* A job that waits in poll(2) does not show, so it also gets the lines that nobody else reads. */
static bool
wants_keys(const struct relay *relay, bool is_quiet)
{
	return relay->is_alone || relay_is_asked_for_keys(relay) ||
	    (is_quiet && relay->is_input && console_has_line(&relay->console));
}

/* A stop counts only after a key, or a job could stop itself to hold off its timeout. */
enum keyboard_news
keyboard_tend(struct keyboard *keyboard, struct relay *relay, pid_t command, bool had_traffic)
{
	bool is_quiet = is_check_due(keyboard, had_traffic);
	struct console *console = &relay->console;

	if (console->fd == -1)
		return relay_is_asked_for_keys(relay) ? KEYBOARD_GONE_FOR_GOOD : KEYBOARD_NOTHING;
	if (!console_is_foreground(console)) {
		console_give_back(console);
		return relay_is_asked_for_keys(relay) ? KEYBOARD_NEEDED : KEYBOARD_NOTHING;
	}
	if (is_quiet && relay->has_passed_keys && group_is_stopped(command))
		return KEYBOARD_JOB_STOPPED;
	if (wants_keys(relay, is_quiet))
		relay_take_keys(relay);
	else if (is_quiet)
		console_give_back(console);
	return KEYBOARD_NOTHING;
}
