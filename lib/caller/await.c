#include "caller/await.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/hooks.h"
#include "caller/handle.h"

/* It asks first, or a steady flow of outcomes would keep it from ever asking. */
int
handle_await(weft_scope *scope, weft_outcome *outcome, int64_t until)
{
	int64_t wake_at;
	int result;

	do {
		if (hooks_want_interruption())
			return fail(EINTR);
		wake_at = hooks_wake_time(until);
	} while ((result = handle_take(scope, outcome, wake_at)) == -1 && errno == EAGAIN &&
	    wake_at != until);
	return result;
}
