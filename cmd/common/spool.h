/* A queue of bytes of any size: in memory while all spools together are small, then on disk. */
#ifndef CMD_SPOOL_H
#define CMD_SPOOL_H

#include "common/text.h"

/* Bytes that are about to be written get a larger share of memory than those that must wait. */
enum urgency { SPOOL_FOR_LATER, SPOOL_FOR_NOW };

/* All zeros is empty. */
struct spool {
	struct chunk *first, *last;
	uint64_t size;
	char last_byte;
};

int spool_add(struct spool *spool, struct span bytes, enum urgency urgency); /* -1 with errno */
void spool_move(struct spool *to, struct spool *from);
/* Some of the first bytes of a spool that has any, valid until the next call; or -1 with errno. */
int spool_peek(const struct spool *spool, struct span *bytes);
/* Copies the first few bytes, without dropping them. */
int spool_copy_start(const struct spool *spool, char *start, size_t most);
void spool_drop(struct spool *spool, size_t size); /* no more than the last peek gave */
/* Drops bytes likewise, but saves them in passed, from which spool_rewind puts them all back. */
void spool_pass(struct spool *spool, size_t size, struct spool *passed);
void spool_rewind(struct spool *spool, struct spool *passed);
/* The first adds a stretch of a file, and the second copies the spool to a file; -1 with errno. */
int spool_load(struct spool *spool, int fd, uint64_t offset, uint64_t size);
int spool_save(const struct spool *spool, int fd, uint64_t offset);
void spool_clear(struct spool *spool);
uint64_t spool_emergency_bytes(void); /* bytes that are in memory only because the disk was full */
const char *spool_directory(void);
int spool_open_temporary(void); /* a file without a name in that directory, or -1 with errno */

#endif
