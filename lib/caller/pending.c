#include "caller/pending.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "caller/outcome.h"

enum { FIRST_BUCKETS = 16 };

void
ledger_init(struct ledger *ledger)
{
	*ledger = (struct ledger){ 0 };
	TAILQ_INIT(&ledger->open);
	TAILQ_INIT(&ledger->spare);
}

static void
empty_stores(struct claim *claim)
{
	for (int i = 0; i < STORED_COUNT; i++) {
		free(claim->stores[i].data);
		claim->stores[i] = (struct store){ 0 };
	}
}

void
ledger_free(struct ledger *ledger)
{
	struct claim *claim, *next;

	TAILQ_CONCAT(&ledger->spare, &ledger->open, link);
	TAILQ_FOREACH_SAFE(claim, &ledger->spare, link, next) {
		empty_stores(claim);
		free(claim);
	}
	free(ledger->buckets);
}

/* Open indexes are mostly consecutive, so their low bits spread them evenly. */
static struct claim **
bucket_of(const struct ledger *ledger, size_t index)
{
	return &ledger->buckets[index & (ledger->bucket_count - 1)];
}

static void
file_claim(struct ledger *ledger, struct claim *claim)
{
	struct claim **bucket = bucket_of(ledger, claim->index);

	claim->next_in_bucket = *bucket;
	*bucket = claim;
}

static int
add_buckets(struct ledger *ledger)
{
	size_t count = MAX(ledger->bucket_count * 2, FIRST_BUCKETS);
	struct claim **buckets = calloc(count, sizeof(struct claim *)), *claim;

	if (buckets == NULL)
		return -1;
	free(ledger->buckets);
	ledger->buckets = buckets;
	ledger->bucket_count = count;
	TAILQ_FOREACH(claim, &ledger->open, link)
		file_claim(ledger, claim);
	return 0;
}

int
ledger_reserve(struct ledger *ledger)
{
	struct claim *claim;

	if (ledger->count == ledger->bucket_count && add_buckets(ledger) == -1)
		return -1;
	if (!TAILQ_EMPTY(&ledger->spare))
		return 0;
	if ((claim = calloc(1, sizeof(*claim))) == NULL)
		return -1;
	TAILQ_INSERT_HEAD(&ledger->spare, claim, link);
	return 0;
}

void
ledger_add(struct ledger *ledger, const struct job *job)
{
	struct claim *claim = TAILQ_FIRST(&ledger->spare);

	TAILQ_REMOVE(&ledger->spare, claim, link);
	claim->index = (size_t)job->index;
	claim->tag = job->tag;
	claim->is_command = job->fn == NULL;
	claim->is_spoilt = false;
	TAILQ_INSERT_TAIL(&ledger->open, claim, link);
	file_claim(ledger, claim);
	ledger->count++;
}

static struct claim **
place_of(const struct ledger *ledger, size_t index)
{
	struct claim **place = bucket_of(ledger, index);

	while (*place != NULL && (*place)->index != index)
		place = &(*place)->next_in_bucket;
	return place;
}

struct claim *
ledger_find(const struct ledger *ledger, size_t index)
{
	return ledger->count > 0 ? *place_of(ledger, index) : NULL;
}

static int
make_room(struct store *store, size_t needed)
{
	size_t capacity = MAX(needed, store->capacity * 2);
	char *data;

	if (needed <= store->capacity)
		return 0;
	if ((data = realloc(store->data, capacity)) == NULL)
		return -1;
	store->data = data;
	store->capacity = capacity;
	return 0;
}

void
claim_store(struct claim *claim, enum frame_type type, weft_bytes piece)
{
	struct store *store = &claim->stores[type];

	if (claim->is_spoilt || make_room(store, store->size + piece.size + 1) == -1) {
		claim->is_spoilt = true;
		return;
	}
	memcpy(store->data + store->size, piece.data, piece.size);
	store->size += piece.size;
	store->data[store->size] = '\0';
}

static weft_bytes
take_bytes(struct store *store)
{
	weft_bytes bytes = { store->data, store->size };

	*store = (struct store){ 0 };
	return bytes.data != NULL ? bytes : no_bytes;
}

static void
fill(weft_outcome *outcome, struct claim *claim, struct summary summary)
{
	if (claim->is_spoilt && summary.verdict.cause == WEFT_CAUSE_RETURNED)
		summary.verdict = (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_SYSTEM, ENOMEM };
	outcome_from_summary(outcome, claim->index, &summary);
	outcome->tag = claim->tag;
	outcome->output = take_bytes(&claim->stores[FRAME_STDOUT]);
	outcome->diagnostics = take_bytes(&claim->stores[FRAME_STDERR]);
	if (claim->is_command)
		outcome->value = outcome->output;
	else if (outcome->cause == WEFT_CAUSE_RETURNED)
		outcome->value = take_bytes(&claim->stores[FRAME_VALUE]);
}

void
ledger_settle(struct ledger *ledger, struct claim *claim, const struct summary *summary,
    weft_outcome *outcome)
{
	fill(outcome, claim, *summary);
	empty_stores(claim);
	*place_of(ledger, claim->index) = claim->next_in_bucket;
	TAILQ_REMOVE(&ledger->open, claim, link);
	TAILQ_INSERT_HEAD(&ledger->spare, claim, link);
	ledger->count--;
}
