/* A command's worker, from vfork to exec. */
#ifndef WORKER_COMMAND_H
#define WORKER_COMMAND_H

#include "proto/packed.h"
#include "worker/launch.h"
#include "worker/parent.h"

struct command_line {
	struct packed_strings strings;
	void *room;
};

/* In the keeper, for the spec that its buffer holds. */
int command_unpack(struct parent *parent, struct command_line *command);

_Noreturn void command_main(
    const struct parent *parent, const struct launch *launch, const struct command_line *command);

#endif
