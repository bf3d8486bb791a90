/* weft_call, and the checks that it shares with weft_submit. */
#ifndef CALLER_CALL_H
#define CALLER_CALL_H

#include "weft.h"

/* EINVAL for NULL, and EPERM in a forked copy of the caller. */
int check_handle(const weft_scope *scope);
/* Whether a scope that is already running can be given this task. */
int check_late_spec(const weft_scope *scope, const weft_spec *spec);

#endif
