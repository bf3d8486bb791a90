/* Follows a job's values through the whole command, to set its guard. */
#ifndef CMD_CARRIERS_H
#define CMD_CARRIERS_H

#include "template/template_fields.h"

void carriers_follow(struct template *template, struct text *error);

#endif
