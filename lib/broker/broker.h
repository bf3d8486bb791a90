/* The process between the scope and a confined keeper, which answers what the filter holds up. */
#ifndef BROKER_BROKER_H
#define BROKER_BROKER_H

#include "keeper/keeper.h"

/* Forks the keeper, and ends when that does.  The scope takes it for the keeper. */
_Noreturn void broker_main(struct keeper_start *start);

#endif
