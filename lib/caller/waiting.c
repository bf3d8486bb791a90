#include "caller/waiting.h"

static _Thread_local const struct waiting *innermost;

void
waiting_begin(struct waiting *waiting, const weft_scope *scope, bool is_in_next)
{
	*waiting = (struct waiting){ scope, is_in_next, innermost };
	innermost = waiting;
}

void
waiting_end(const struct waiting *waiting)
{
	innermost = waiting->outer;
}

static bool
find(const weft_scope *scope, bool counts_calls)
{
	for (const struct waiting *waiting = innermost; waiting != NULL; waiting = waiting->outer)
		if (waiting->scope == scope && (waiting->is_in_next || counts_calls))
			return true;
	return false;
}

bool
waiting_is_on(const weft_scope *scope)
{
	return find(scope, true);
}

bool
waiting_is_in_next(const weft_scope *scope)
{
	return find(scope, false);
}
