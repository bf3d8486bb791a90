/* A set of exit statuses. */
#ifndef CMD_STATUSES_H
#define CMD_STATUSES_H

#include <stdbool.h>

enum { HIGHEST_STATUS = 255 };

struct statuses {
	bool has[HIGHEST_STATUS + 1];
	bool is_given; /* it has any */
};

/* Adds those of a list such as 0,1,64-78.  Returns false if it is no such list. */
bool statuses_add(struct statuses *statuses, const char *list);

/* Whether a status counts as success.  Without a list, only 0 does. */
static inline bool
statuses_accept(const struct statuses *ok, int status)
{
	return ok->is_given ? ok->has[status] : status == 0;
}

#endif
