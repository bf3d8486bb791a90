/* Jobs on their way in from the caller. */
#ifndef SCOPE_INTAKE_H
#define SCOPE_INTAKE_H

#include "scope/scope.h"

int intake_init(struct scope *scope);
/* Reads some of what has arrived.  -1 once the channel has ended. */
int intake_read(struct scope *scope);
void intake_take_abandons(struct scope *scope);
void intake_free(struct scope *scope, struct entry *entry);

#endif
