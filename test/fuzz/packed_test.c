/* A spec must come out of its block as it went in, with nothing of what the buffer held before. */
#include <errno.h>
#include <unistd.h>

#include "fuzz/target.h"
#include "proto/grants.h"
#include "proto/packed.h"

enum { MOST = 3, DIRT = 4096 };
enum { IS_COMMAND = 1, HAS_ENVIRONMENT = 2, HAS_DIRECTORY = 4, HAS_GRANT = 8 };

/* Flags, then counts of arguments, variables and descriptors, then those, then the input. */
const struct input seeds[] = { SEED("\0\0\0\0input of a function"),
	SEED("\7\3\2\2\1\5sh\0-c\0\0A=1\0B=\0/tmp\0stdin\0too"), SEED("\2\0\0\1\0"),
	SEED("\17\1\1\0sh\0A=1\0/tmp\0\1/usr\0stdin"), { 0 } };

struct draft {
	weft_spec spec;
	char *argv[MOST + 1], *environment[MOST + 1], *directory;
	weft_descriptor descriptors[MOST];
	weft_sandbox grants;
	bool is_valid;
};

static int
nothing(weft_task *task, void *arg)
{
	return 0;
}

static void
take_descriptors(struct draft *draft, struct input *input, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		draft->descriptors[i] = (weft_descriptor){ STDERR_FILENO, take_byte(input) - 1 };
		draft->is_valid &= draft->descriptors[i].as >= 0;
		for (size_t j = 0; j < i; j++)
			draft->is_valid &= draft->descriptors[j].as != draft->descriptors[i].as;
	}
	draft->spec.descriptors = draft->descriptors;
	draft->spec.descriptor_count = count;
}

static void
take_draft(struct draft *draft, struct input input)
{
	unsigned flags = take_byte(&input), arguments = take_byte(&input) % (MOST + 1);
	unsigned variables = take_byte(&input) % (MOST + 1);

	*draft = (struct draft){ .is_valid = !(flags & IS_COMMAND) || arguments > 0 };
	take_descriptors(draft, &input, take_byte(&input) % (MOST + 1));
	for (unsigned i = 0; i < arguments; i++)
		draft->argv[i] = take_string(&input);
	for (unsigned i = 0; i < variables; i++)
		draft->environment[i] = take_string(&input);
	if (flags & IS_COMMAND)
		draft->spec.argv = (const char *const *)draft->argv;
	else
		draft->spec.fn = nothing;
	if (flags & HAS_ENVIRONMENT)
		draft->spec.environment = (const char *const *)draft->environment;
	if (flags & HAS_DIRECTORY)
		draft->spec.directory = draft->directory = take_string(&input);
	if (flags & HAS_GRANT) {
		char *grant = draft->grants.grants = take_string(&input);

		draft->grants.grants_size = *grant != '\0' ? strlen(grant) + 1 : 0;
		draft->spec.grants = &draft->grants;
	}
	draft->spec.input = (weft_bytes){ input.data, input.size };
}

static void
check_strings(char *const *found, const char *const *given)
{
	for (; given != NULL && *given != NULL; found++, given++)
		REQUIRE(*found != NULL && strcmp(*found, *given) == 0);
	REQUIRE(found == NULL || *found == NULL);
}

static void
check_spec(const struct packed *packed, const weft_spec *spec)
{
	char **pointers = calloc(packed_pointer_count(packed), sizeof(*pointers));
	struct packed_strings strings = packed_unpack(packed, pointers);
	weft_bytes input = packed_input(packed);

	REQUIRE(packed->fn == spec->fn && packed->descriptor_count == spec->descriptor_count);
	REQUIRE(memcmp(packed_descriptors(packed), spec->descriptors,
	            spec->descriptor_count * sizeof(weft_descriptor)) == 0);
	REQUIRE((strings.environment == NULL) == (spec->environment == NULL));
	REQUIRE(spec->directory != NULL ? strcmp(strings.directory, spec->directory) == 0 :
	                                  strings.directory == NULL);
	REQUIRE(spec->grants != NULL ? strcmp(strings.grants, spec->grants->grants) == 0 :
	                               strings.grants == NULL);
	check_strings(strings.argv, spec->argv);
	check_strings(strings.environment, spec->environment);
	REQUIRE(
	    input.size == spec->input.size && (uintptr_t)input.data % alignof(max_align_t) == 0);
	REQUIRE(memcmp(input.data, spec->input.data, input.size) == 0);
	REQUIRE(((const char *)input.data)[input.size] == '\0');
	free(pointers);
}

static const struct packed *
pack_over(struct buffer *buffer, int dirt, const weft_spec *spec)
{
	const struct packed *packed;

	buffer_consume(buffer, buffer_size(buffer));
	memset(buffer_reserve(buffer, DIRT), dirt, DIRT);
	packed = spec_pack(buffer, spec, 0);
	REQUIRE(buffer_size(buffer) == (packed != NULL ? packed->size : 0));
	REQUIRE(buffer_size(buffer) % alignof(struct packed) == 0);
	return packed;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct buffer buffers[2];
	const struct packed *packed;
	struct draft draft;

	take_draft(&draft, (struct input){ (const char *)data, size });
	packed = pack_over(&buffers[0], 0xaa, &draft.spec);
	REQUIRE(draft.is_valid ? packed != NULL : packed == NULL && errno == EINVAL);
	if (packed != NULL) {
		check_spec(packed, &draft.spec);
		REQUIRE(
		    memcmp(packed, pack_over(&buffers[1], 0x55, &draft.spec), packed->size) == 0);
	}
	for (int i = 0; i < MOST; i++) {
		free(draft.argv[i]);
		free(draft.environment[i]);
	}
	free(draft.directory);
	free(draft.grants.grants);
	return 0;
}
