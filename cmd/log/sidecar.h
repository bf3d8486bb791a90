/* The files that weft keeps beside a job log for as long as a resume may need them. */
#ifndef CMD_SIDECAR_H
#define CMD_SIDECAR_H

#include "common/text.h"

enum sidecar_kind {
	SIDECAR_CLAIMS,
	SIDECAR_JSON_UNDO,
	SIDECAR_KEPT,
	SIDECAR_LIVE,
	SIDECAR_PRINTED,
	SIDECAR_SIGNATURE,
	SIDECAR_TABLE_UNDO,
	SIDECAR_UNDO,
	SIDECAR_UPGRADE,
	SIDECARS_OF_LOG,
	SIDECAR_NEW_TABLE = SIDECARS_OF_LOG /* this one lies beside the table of --results */
};

/* For each kind, what its name adds to the log's, and the bytes with which the file begins. */
extern const struct sidecar_format {
	const char *suffix, *magic;
} SIDECARS[];

struct sidecar {
	struct text path;
	const char *magic;
	size_t start; /* the offset of what follows the magic */
	int fd;       /* -1 while it does not exist */
};

/* Opens it if it exists.  Exits with a message if the name is taken by something else. */
void sidecar_find(struct sidecar *file, const char *log, enum sidecar_kind kind);
bool sidecar_exists(const char *log, enum sidecar_kind kind);
int sidecar_create(struct sidecar *file); /* unless it exists; -1 with errno */
void sidecar_remove(struct sidecar *file);
void sidecar_close(struct sidecar *file, bool is_needed); /* removes it too, unless it is needed */

#endif
