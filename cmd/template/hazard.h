/* Learns what the scripts of a command may do to an item, and sets its guard accordingly. */
#ifndef CMD_HAZARD_H
#define CMD_HAZARD_H

#include "template/template_fields.h"

/* If a placeholder stands where no item is safe, error gets the reason. */
void hazard_assess(struct template *template, struct text *error);

#endif
