#ifndef CALLER_OUTCOME_H
#define CALLER_OUTCOME_H

#include "proto/frame.h"

/* An outcome with no bytes.  Each that it gets later is either empty or its own, from malloc. */
void outcome_init(weft_outcome *outcome, size_t index, struct verdict verdict);
/* The same, with times and usage. */
void outcome_from_conclusion(
    weft_outcome *outcome, size_t index, const struct conclusion *conclusion);
struct conclusion outcome_to_conclusion(const weft_outcome *outcome);
/* Stores a copy in one of an outcome's empty fields. */
int bytes_copy(weft_bytes *field, weft_bytes bytes);
void outcome_clear_value(weft_outcome *outcome);
/* Frees its bytes and its trace. */
void outcome_clear(weft_outcome *outcome);

#endif
