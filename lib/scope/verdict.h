/* From what is known about the end of a task, to its kind, cause and code.  No system calls. */
#ifndef SCOPE_VERDICT_H
#define SCOPE_VERDICT_H

#include "proto/order.h"
#include "proto/settings.h"

struct evidence {
	bool is_function;
	int setup_error;       /* an errno: none of its code ran */
	bool keeper_lost;      /* so there is no report */
	weft_cause stopped_by; /* set only if the order came ahead of both result and fault */
	weft_cause fault;      /* the scope found it at fault, as quota or system */
	int fault_code;
	bool returned; /* the function's whole result is in */
	int result;
	struct report report;
};

struct verdict verdict_from(const struct evidence *evidence, const struct settings *settings);

#endif
