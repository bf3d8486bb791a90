/* The run's own tasks that have not been sent, for take.c.  handle.h has the rest of submit.c. */
#ifndef CALLER_SUBMIT_H
#define CALLER_SUBMIT_H

#include "caller/handle_fields.h"

const struct packed *first_unsent(const weft_scope *scope);
void pass_unsent(weft_scope *scope);
bool is_abandoned(const weft_scope *scope, size_t index);
/* Whether handle_refill would send some now. */
bool wants_refill(const weft_scope *scope);

#endif
