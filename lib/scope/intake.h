/* The scope's end of the caller's requests and attachments; see proto/request.h. */
#ifndef SCOPE_INTAKE_H
#define SCOPE_INTAKE_H

#include "scope/pool.h"

/* Takes over the socket. */
int intake_listen(struct client *client, int socket);
/* Carries out the requests that have come. */
void intake_read(struct pool *pool, struct client *client);
/*
 * Takes the attachments that there is room for.  Call it whenever descriptors may have come
 * free.
 */
void intake_attach(struct pool *pool, struct client *client);

#endif
