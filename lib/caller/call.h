/* weft_call, and the checks that it shares with weft_submit. */
#ifndef CALLER_CALL_H
#define CALLER_CALL_H

#include "weft.h"

/* EINVAL for NULL, and EPERM in a forked copy of the caller. */
int check_handle(const weft_scope *scope);
/* Whether a scope that is already running can be given this task. */
int check_late_spec(const weft_scope *scope, const weft_spec *spec);

/*
 * Notes the scope whose callbacks this thread is about to run, and returns the one before.  A call
 * from such a callback could wait for the very slot whose task is waiting for the callback.
 */
const weft_scope *call_set_waiting(const weft_scope *scope);

#endif
