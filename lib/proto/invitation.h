/*
 * A program that is started to become a spawner finds a socket under INVITATION_FD, and on it an
 * invitation with a pidfd of the caller.  It answers with its struct own_functions, and the spawner
 * that it leaves then says hello.
 */
#ifndef PROTO_INVITATION_H
#define PROTO_INVITATION_H

#include "proto/settings.h"

enum { INVITATION_FD = 3 };

/* The two sides exchange structures as they are in memory, so they must be of the same release. */
struct invitation {
	char greeting[16], version[16];
	uint32_t pointer_size, settings_size;
};

#define INVITATION                                                                                 \
	{                                                                                          \
		"weft spawner", WEFT_VERSION, sizeof(void *), sizeof(struct settings)              \
	}

#endif
