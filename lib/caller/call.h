/* weft_call, and the check that it shares with weft_submit. */
#ifndef CALLER_CALL_H
#define CALLER_CALL_H

#include "weft.h"

/* Checks a spec that comes after the scope's fork, and copies it with fn as the scope has it. */
int admit_late_spec(const weft_scope *scope, const weft_spec *spec, weft_spec *admitted);

#endif
