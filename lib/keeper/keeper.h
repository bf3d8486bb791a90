/* The process that forks one slot's workers, and sees each task's processes out. */
#ifndef KEEPER_KEEPER_H
#define KEEPER_KEEPER_H

#include "keeper/setup.h"

_Noreturn void keeper_main(const struct keeper_start *start);

#endif
