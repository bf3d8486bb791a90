/* All of the caller's connections to the scope, from their opening to their end. */
#ifndef SCOPE_CLIENTS_H
#define SCOPE_CLIENTS_H

#include "scope/pool.h"

/* Takes over both sockets.  The first to be added is the handle's own, and a failure leaves it
 * open. */
struct client *clients_add(struct scope *scope, int channel, int attachments);
/*
 * For what has come down the lifeline.  The caller takes the closing of the sockets for a
 * refusal.
 */
void clients_add_line(struct scope *scope, struct passed_fds *passed);

/* Takes the attachments that there is room for. */
void clients_attach(struct pool *pool);
bool clients_have_attachments_due(const struct scope *scope);
/* Sends their replies, and closes the lines that have hung up and have no task left. */
void clients_reply(struct scope *scope);

#endif
