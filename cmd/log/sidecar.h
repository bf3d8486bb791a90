/* The files that weft keeps beside a job log for as long as a resume may need them. */
#ifndef CMD_SIDECAR_H
#define CMD_SIDECAR_H

#include "common/text.h"

/* What their names add to the log's, up to a NULL. */
extern const char *const SIDECAR_SUFFIXES[];

struct sidecar {
	struct text path;
	const char *magic; /* with which it begins */
	int fd;            /* -1 while it does not exist */
};

/* Opens it if it exists.  Exits with a message if the name is taken by something else. */
void sidecar_find(struct sidecar *file, const char *log, const char *suffix, const char *magic);
int sidecar_create(struct sidecar *file); /* unless it exists; -1 with errno */
void sidecar_remove(struct sidecar *file);
void sidecar_close(struct sidecar *file);

#endif
