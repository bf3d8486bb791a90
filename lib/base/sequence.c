/*
 * A worker cannot call srandom.  That takes a lock, which in a forked copy may belong for ever to a
 * thread that is not there.  It also has only 32 bits of seed, and costs as much as a whole task in
 * a reused worker.  So the caller asks glibc for the generator's table, and workers fill it.
 *
 * The numbers also depend on the generator's position in the table, which only a call that takes
 * the lock can reveal or move.  So a forked copy keeps a checksum of the table.  While that
 * matches, the position is known.  Once it does not, something in this process has taken the lock,
 * which proves that it is safe to ask again.
 *
 * The checksum is kept in the word before the table, so that a worker writes to no further page.
 * glibc stores the position there when it switches to another table, and reads it only on return.
 *
 * Holding the lock on the list of stdio streams keeps other threads from forking meanwhile.
 */
#include "base/sequence.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/stdio_list.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define NOT_A_POSITION (UINT32_C(1) << 31)

/* More bits than a seed has, so that a task cannot work back from its seed to these numbers. */
enum { DRAWS_PER_SEED = 4 };

/* Both are set only in a scope, a spawner and their descendants. */
static struct random_table table;
static struct drand48_data *rand48;

/* The output function of the SplitMix64 generator: each bit of the result depends on all. */
static uint64_t
mix(uint64_t number)
{
	number = (number ^ number >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	number = (number ^ number >> 27) * UINT64_C(0x94d049bb133111eb);
	return number ^ number >> 31;
}

static uint64_t
derive(uint64_t seed, uint64_t number)
{
	return mix(seed + (number + 1) * GOLDEN_RATIO);
}

static uint32_t
checksum(void)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < table.count; i++)
		sum += table.words[i];
	return sum | NOT_A_POSITION;
}

static bool
is_unused_copy(void)
{
	return table.words != NULL && table.words[-1] == checksum();
}

/*
 * The seed is well mixed already, so one round for each word is enough.  A table of even numbers
 * alone would have a short period.
 */
static void
fill_table(uint64_t seed)
{
	uint32_t *word = table.words + table.next, *end = table.words + table.count;
	uint32_t sum = *word = (uint32_t)seed | (table.count > 1);

	for (size_t left = table.count - 1; left > 0; left--) {
		if (++word == end)
			word = table.words;
		seed += GOLDEN_RATIO;
		sum += *word = (uint32_t)((seed ^ seed >> 30) * GOLDEN_RATIO >> 32);
	}
	table.words[-1] = sum | NOT_A_POSITION;
}

static uint64_t
draw_without_lock(void)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < table.count; i++)
		digest = derive(digest, table.words[(table.next + i) % table.count]);
	fill_table(derive(digest, 0));
	return derive(digest, 1);
}

static uint64_t
draw_with_lock(void)
{
	uint64_t digest = 0;

	for (int i = 0; i < DRAWS_PER_SEED; i++)
		digest = derive(digest, (uint64_t)rand()); /* NOLINT(cert-msc30-c,cert-msc50-cpp) */
	return digest;
}

void
sequence_draw(uint64_t seeds[SEED_COUNT])
{
	stdio_list_lock();
	seeds[SEED_RANDOM] = is_unused_copy() ? draw_without_lock() : draw_with_lock();
	seeds[SEED_RAND48] = 0;
	for (int i = 0; i < DRAWS_PER_SEED; i++)
		seeds[SEED_RAND48] = derive(seeds[SEED_RAND48], (uint64_t)lrand48());
	stdio_list_unlock();
}

/* glibc returns its table only on a switch to another, which other threads may briefly use. */
static char *
switch_table(void)
{
	static int32_t stand_in[32];
	static atomic_bool is_seeded; /* ThreadSanitizer cannot see the stdio lock */

	if (atomic_exchange(&is_seeded, true))
		return setstate((char *)stand_in);
	return initstate((unsigned)clock_now(), (char *)stand_in, sizeof(stand_in));
}

/* A table from initstate may have any of five sizes, the least of which is a single word. */
static struct random_table
describe(char *state)
{
	struct random_data view = { 0 };
	int32_t least[2];

	initstate_r(1, (char *)least, sizeof(least), &view);
	setstate_r(state, &view);
	if (view.rand_deg == 0)
		return (struct random_table){ (uint32_t *)view.state, 1, 0 };
	return (struct random_table){ (uint32_t *)view.state, (size_t)view.rand_deg,
		(size_t)(view.rptr - view.state) };
}

struct random_table
sequence_locate(void)
{
	struct random_table located = table;

	stdio_list_lock();
	if (!is_unused_copy()) {
		char *state = switch_table();

		located = describe(state);
		setstate(state);
	}
	stdio_list_unlock();
	return located;
}

/* What drand48 makes of 0 and of 1 reveals its addend and its factor. */
static uint64_t
rand48_successor(unsigned short number)
{
	unsigned short parts[3] = { number, 0, 0 };

	nrand48(parts);
	return parts[0] | (uint64_t)parts[1] << 16 | (uint64_t)parts[2] << 32;
}

/*
 * Finds the state of drand48, so that a worker can set it without the page fault of a call.  seed48
 * returns a pointer into that state.  It also undoes any lcong48, so that is put back.
 */
static void
locate_rand48(void)
{
	uint64_t addend = rand48_successor(0), factor = rand48_successor(1) - addend;
	char *old = (char *)seed48((unsigned short[3]){ 0 });

	rand48 = (struct drand48_data *)(old - offsetof(struct drand48_data, __old_x));
	rand48->__a = factor;
	rand48->__c = (unsigned short)addend;
}

void
sequence_inherit(struct random_table located)
{
	table = located;
	table.words[-1] = checksum();
	locate_rand48();
}

void
sequence_begin(const uint64_t seeds[SEED_COUNT], uint64_t index)
{
	uint64_t start = derive(seeds[SEED_RAND48], index);

	if (!is_unused_copy())
		table = sequence_locate();
	fill_table(derive(seeds[SEED_RANDOM], index));
	for (int i = 0; i < 3; i++)
		rand48->__x[i] = (unsigned short)(start >> 16 * i);
}

bool
sequence_has_left_table(void)
{
	return (table.words[-1] & NOT_A_POSITION) == 0;
}
