/* A checksum of bytes that come in pieces.  It tells of accidents, not of forgery. */
#ifndef CMD_DIGEST_H
#define CMD_DIGEST_H

#include "common/text.h"

/* All zeros is that of no bytes. */
struct digest {
	uint64_t sum, size;
};

void digest_add(struct digest *digest, struct span bytes);
/* Of a stretch of a file.  Its size falls short if that cannot be read. */
struct digest digest_file(int fd, uint64_t offset, uint64_t size);
bool digests_agree(struct digest a, struct digest b);

#endif
