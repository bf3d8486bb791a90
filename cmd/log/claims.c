#include "log/claims.h"

#include <string.h>

#include "common/file.h"

/* The item's values follow, and then the place with a NUL. */
struct entry {
	uint64_t occurrence, number, values_size;
};

/* Returns where the next begins, or 0 if this one is torn. */
static size_t
read_entry(const struct text *all, size_t at, struct entry *entry)
{
	size_t place;

	if (at + sizeof(*entry) > all->size)
		return 0;
	memcpy(entry, text_string(all) + at, sizeof(*entry));
	if (entry->values_size > all->size - at - sizeof(*entry))
		return 0;
	place = at + sizeof(*entry) + (size_t)entry->values_size;
	at = place + strlen(text_string(all) + place) + 1;
	return at <= all->size ? at : 0;
}

void
claims_open(struct claims *claims, const struct joblog *log,
    void (*clear)(void *context, const char *place, struct span values), void *context)
{
	struct text all = { 0 };
	struct entry entry;

	*claims = (struct claims){ .file.fd = -1 };
	/* An item may go to another share in a resume, which would then lose its files. */
	if (log->path == NULL || log->is_share)
		return;
	sidecar_find(&claims->file, log->path, SIDECAR_CLAIMS);
	claims->end = claims->file.start;
	if (claims->file.fd != -1 && !log->is_new)
		read_whole(claims->file.fd, &all);
	for (size_t at = claims->file.start, next; (next = read_entry(&all, at, &entry)) != 0;
	     at = next) {
		struct span values = { all.data + at + sizeof(entry), (size_t)entry.values_size };

		if (!history_knows(log->history, values, entry.occurrence, entry.number))
			clear(context, values.data + values.size, values);
	}
	sidecar_remove(&claims->file);
	text_free(&all);
}

int
claims_add(struct claims *claims, const struct job *job, const char *place)
{
	const struct item *item = STAILQ_FIRST(&job->items);
	struct entry entry = { item->occurrence, job->number, item->size };
	struct text bytes = { 0 };
	int result;

	if (claims->end == 0 || item->first_number != 0)
		return 0;
	text_add(&bytes, &entry, sizeof(entry));
	text_add(&bytes, item->values, item->size);
	text_add(&bytes, place, strlen(place) + 1);
	if ((result = sidecar_create(&claims->file)) == 0 &&
	    (result = write_at(claims->file.fd, bytes.data, bytes.size, claims->end)) == 0)
		claims->end += bytes.size;
	text_free(&bytes);
	return result;
}
