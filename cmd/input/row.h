/* The values that one list gives to a job. */
#ifndef CMD_ROW_H
#define CMD_ROW_H

#include "common/text.h"

struct row {
	struct span values;  /* at least one; each ends in a NUL */
	const char *refusal; /* why no job can be started for it, or NULL */
	bool is_blank;       /* it only holds a place among linked lists */
};

#endif
