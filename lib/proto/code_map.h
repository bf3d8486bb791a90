/*
 * The code that a scope or spawner has.  A function travels as its address, and the caller may
 * have loaded or unloaded libraries since the fork, so the address alone proves nothing.
 */
#ifndef PROTO_CODE_MAP_H
#define PROTO_CODE_MAP_H

#include <stddef.h>

typedef void any_function(void);

/* An entry for each stretch of executable memory.  All zeros is an empty map. */
struct code_map {
	struct code *entries;
	size_t count;
};

int code_map_read(struct code_map *map);
void code_map_free(struct code_map *map);

/* Fails with ELIBACC unless the function is the same code in the map as in this process. */
int code_map_check(const struct code_map *map, any_function *function);

/* A spawner sends its map after its hello, in as many packets as it takes. */
int code_map_send(int socket, const struct code_map *map);
/* Takes one packet.  Returns 1 if more are to come, 0 after the last, or -1. */
int code_map_receive(int socket, struct code_map *map);

#endif
