/* What a fuzz target defines, and how it takes its input apart. */
#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct input {
	const char *data;
	size_t size;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
extern const struct input seeds[]; /* up to an empty one */

#define SEED(literal)                                                                              \
	{                                                                                          \
		literal, sizeof(literal) - 1                                                       \
	}

#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);            \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

static inline struct input
take_bytes(struct input *input, size_t most)
{
	struct input front = { input->data, MIN(input->size, most) };

	input->data += front.size;
	input->size -= front.size;
	return front;
}

/* Zeros once the input is used up. */
static inline uint8_t
take_byte(struct input *input)
{
	return input->size > 0 ? (uint8_t)*take_bytes(input, 1).data : 0;
}

/* Up to the next NUL, in a block of its own so that a sanitizer sees any overrun. */
static inline char *
take_string(struct input *input)
{
	char *string = strndup(input->data, input->size);

	REQUIRE(string != NULL);
	take_bytes(input, strlen(string) + 1);
	return string;
}

#endif
