/* The scope's end of the caller's requests and attachments; see proto/request.h. */
#ifndef SCOPE_INTAKE_H
#define SCOPE_INTAKE_H

#include "base/chain.h"
#include "scope/pool.h"

struct intake {
	struct pool *pool;
	struct watch requests; /* closed once the caller has hung up */
	struct chain attachments;
	size_t attachments_due; /* announced, and not yet taken */
	struct buffer bytes; /* the start of a request */
};

/* Takes over both sockets. */
int intake_init(struct intake *intake, struct pool *pool, int channel, int attachments);
/* Carries out the requests that have come. */
void intake_read(struct intake *intake);
/* Takes the attachments that there is room for.  Call it whenever descriptors may have come free.
 */
void intake_attach(struct intake *intake);

#endif
