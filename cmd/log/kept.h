/* LOG.kept: the output of finished jobs that has to wait for a resume. */
#ifndef CMD_KEPT_H
#define CMD_KEPT_H

#include "common/hash.h"
#include "job/job.h"
#include "log/sidecar.h"

struct kept {
	struct sidecar file;
	struct hash_map offsets; /* where the latest entry of each key begins */
	uint64_t end;
};

/* is_needed tells whether any row of the log refers to the file.  If none does, it is removed. */
void kept_open(struct kept *kept, const char *log, bool is_needed);
bool kept_has(const struct kept *kept, uint64_t key);
/* These return -1 with errno.  Saving replaces what the key had, and leaves the spools full. */
int kept_save(struct kept *kept, uint64_t key, const struct spool output[STREAMS]);
int kept_load(const struct kept *kept, uint64_t key, enum std_stream stream, struct spool *output);
void kept_close(struct kept *kept, bool is_needed);

#endif
