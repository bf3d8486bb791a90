/* Stands in for the output of main.c, in a build for another machine. */
#include "sandbox/rules.h"

const struct sock_fprog rules_prebuilt[RULES_VARIANTS];
