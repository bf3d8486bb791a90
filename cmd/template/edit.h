/* What a placeholder of --plus does to a value, as the %_R1.fq of {%_R1.fq} says. */
#ifndef CMD_EDIT_H
#define CMD_EDIT_H

#include "common/text.h"

struct edit;

/* Is this, which comes before a closing brace, the spelling of one? */
bool edit_is_spelled(struct span spelling);
/* NULL if its pattern is not one that weft knows. */
struct edit *edit_new(struct span spelling);
struct span edit_spelling(const struct edit *edit);
void edit_apply(const struct edit *edit, const char *value, struct text *out);
size_t edit_most_bytes(const struct edit *edit, size_t size); /* for a value of that size */
void edit_free(struct edit *edit);

#endif
