/* Runs a target without libFuzzer: on its seeds, and on seeded mutations of them. */
#include <err.h>
#include <unistd.h>

#include "fuzz/target.h"
#include "support/suite.h"

enum { MUTANTS = 5000, MOST_BYTES = 16384 };

static size_t
below(size_t bound)
{
	return (size_t)random() % bound;
}

static struct input
any_seed(void)
{
	size_t count = 1;

	while (seeds[count].size > 0)
		count++;
	return seeds[below(count)];
}

static void
run(const char *data, size_t size)
{
	uint8_t *exact = malloc(MAX(size, 1));

	REQUIRE(exact != NULL);
	LLVMFuzzerTestOneInput(memcpy(exact, data, size), size);
	free(exact);
}

/* Changes a byte, or puts a piece of some seed in the place of a stretch. */
static size_t
mutate(char *bytes, size_t size)
{
	struct input donor = any_seed();
	size_t at = below(size + 1), removed = below(8), added = below(12);

	if (at < size && below(2) == 0) {
		bytes[at] = (char)below(256);
		return size;
	}
	take_bytes(&donor, below(donor.size));
	removed = MIN(removed, size - at);
	added = MIN(MIN(added, donor.size), MOST_BYTES - size);
	memmove(bytes + at + added, bytes + at + removed, size - at - removed);
	memcpy(bytes + at, donor.data, added);
	return size + added - removed;
}

START_TEST(seeds_and_their_beginnings)
{
	for (const struct input *seed = seeds; seed->size > 0; seed++)
		for (size_t size = 0; size <= seed->size; size++)
			run(seed->data, size);
}
END_TEST

START_TEST(mutants)
{
	char bytes[MOST_BYTES];

	for (int i = 0; i < MUTANTS; i++) {
		struct input seed = any_seed();
		size_t size = seed.size;

		memcpy(bytes, seed.data, size);
		for (size_t left = 1 + below(4); left > 0; left--)
			size = mutate(bytes, size);
		run(bytes, size);
	}
}
END_TEST

static int
write_seeds(const char *directory)
{
	if (chdir(directory) == -1)
		err(1, "%s", directory);
	for (size_t i = 0; seeds[i].size > 0; i++) {
		char name[32];
		FILE *file;

		snprintf(name, sizeof(name), "seed-%zu", i);
		if ((file = fopen(name, "w")) == NULL ||
		    fwrite(seeds[i].data, seeds[i].size, 1, file) != 1 || fclose(file) == EOF)
			err(1, "%s", name);
	}
	return 0;
}

int
main(int argc, char **argv)
{
	const struct suite_entry entries[] = { ONCE(seeds_and_their_beginnings), ONCE(mutants) };

	if (argc == 3 && strcmp(argv[1], "--write-seeds") == 0)
		return write_seeds(argv[2]);
	return suite_run(entries, COUNT(entries), argv[1]);
}
