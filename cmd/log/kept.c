/*
 * Entries are only ever appended: a head, then the job's stdout, then its stderr.  One counts once
 * it is whole, and only while a row of the log says that its job's output is kept.
 */
#include "log/kept.h"

#include <errno.h>
#include <unistd.h>

#include "common/file.h"

struct head {
	uint64_t key, sizes[STREAMS];
};

/* Returns -1 with errno if it cannot be read.  The key must have an entry. */
static int
read_head(const struct kept *kept, uint64_t key, struct head *head)
{
	return read_at(kept->file.fd, head, sizeof(*head), hash_map_get(&kept->offsets, key));
}

static uint64_t
output_size(const struct head *head)
{
	return head->sizes[STREAM_OUT] + head->sizes[STREAM_ERR];
}

/* Takes note of the entry that lies at the end. */
static void
add_entry(struct kept *kept, const struct head *head)
{
	*hash_map_at(&kept->offsets, head->key) = kept->end;
	kept->end += sizeof(*head) + output_size(head);
}

void
kept_open(struct kept *kept, const char *log, bool is_needed)
{
	struct stat status;
	struct head head;

	*kept = (struct kept){ 0 };
	sidecar_find(&kept->file, log, SIDECAR_KEPT);
	kept->end = kept->file.start;
	if (!is_needed)
		sidecar_remove(&kept->file);
	if (kept->file.fd == -1 || fstat(kept->file.fd, &status) == -1)
		return;
	while (read_at(kept->file.fd, &head, sizeof(head), kept->end) == 0) {
		uint64_t left = (uint64_t)status.st_size - kept->end - sizeof(head);

		if (head.sizes[STREAM_OUT] > left ||
		    head.sizes[STREAM_ERR] > left - head.sizes[STREAM_OUT])
			break;
		add_entry(kept, &head);
	}
}

bool
kept_has(const struct kept *kept, uint64_t key)
{
	return hash_map_get(&kept->offsets, key) != 0;
}

static int
append(struct kept *kept, const struct head *head, const struct spool output[STREAMS])
{
	uint64_t offset = kept->end + sizeof(*head);
	int fd = kept->file.fd;

	/* What a kill has left of an entry could make this one look whole too soon. */
	if (ftruncate(fd, (off_t)kept->end) == -1 ||
	    write_at(fd, head, sizeof(*head), kept->end) == -1 ||
	    spool_save(&output[STREAM_OUT], fd, offset) == -1)
		return -1;
	return spool_save(&output[STREAM_ERR], fd, offset + head->sizes[STREAM_OUT]);
}

int
kept_save(struct kept *kept, uint64_t key, const struct spool output[STREAMS])
{
	struct head head = { key, { output[STREAM_OUT].size, output[STREAM_ERR].size } };
	struct head old;

	if (kept_has(kept, key) && read_head(kept, key, &old) == 0 &&
	    output_size(&old) == output_size(&head))
		return 0; /* none of it has been written since */
	if (sidecar_create(&kept->file) == -1)
		return -1;
	if (append(kept, &head, output) == -1) {
		int error = errno;

		/* On a full disk, the log needs the room. */
		if (ftruncate(kept->file.fd, (off_t)kept->end) == 0)
			errno = error;
		return -1;
	}
	add_entry(kept, &head);
	return 0;
}

int
kept_load(const struct kept *kept, uint64_t key, enum std_stream stream, struct spool *output)
{
	uint64_t offset = hash_map_get(&kept->offsets, key) + sizeof(struct head);
	struct head head;

	if (read_head(kept, key, &head) == -1)
		return -1;
	return spool_load(output, kept->file.fd,
	    offset + (stream == STREAM_ERR ? head.sizes[STREAM_OUT] : 0), head.sizes[stream]);
}

void
kept_close(struct kept *kept, bool is_needed)
{
	sidecar_close(&kept->file, is_needed);
	hash_map_free(&kept->offsets);
}
