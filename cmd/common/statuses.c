#include "common/statuses.h"

#include <ctype.h>
#include <stdlib.h>

/* Steps over a status and returns it, or -1. */
static int
take_status(const char **at)
{
	char *end;
	long status;

	if (!isdigit((unsigned char)**at))
		return -1;
	status = strtol(*at, &end, 10);
	*at = end;
	return status <= HIGHEST_STATUS ? (int)status : -1;
}

bool
statuses_add(struct statuses *statuses, const char *list)
{
	do {
		int first = take_status(&list), last = first;

		if (*list == '-') {
			list++;
			last = take_status(&list);
		}
		if (first == -1 || last < first)
			return false;
		while (first <= last)
			statuses->is_given = statuses->has[first++] = true;
	} while (*list++ == ',');
	return list[-1] == '\0';
}
