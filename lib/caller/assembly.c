#include "caller/assembly.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/sealed.h"
#include "caller/outcome.h"
#include "proto/packed.h"

/* Below this, a copy is as cheap as a mapping and its page faults. */
enum { SMALLEST_MAPPED = 256 << 10 };

void
assembly_init(struct assembly *assembly)
{
	*assembly = (struct assembly){ 0 };
	outcome_init(&assembly->parts, 0, (struct verdict){ 0 });
}

static weft_bytes *
bytes_for(struct assembly *assembly, unsigned type)
{
	weft_outcome *parts = &assembly->parts;

	return type == FRAME_VALUE ? &parts->value :
	    type == FRAME_STDOUT   ? &parts->output :
	                             &parts->diagnostics;
}

/* Lengthens the bytes by size, with a NUL after them.  Returns where the new ones belong. */
static char *
lengthen(struct assembly *assembly, unsigned type, size_t size)
{
	weft_bytes *bytes = bytes_for(assembly, type);
	size_t *capacity = &assembly->capacities[type], needed = bytes->size + size + 1;
	char *data = *capacity > 0 ? (char *)bytes->data : NULL;

	if (needed <= size) /* it has wrapped around */
		return NULL;
	if (data == NULL || needed > *capacity) {
		if ((data = realloc(data, MAX(needed, *capacity * 2))) == NULL)
			return NULL;
		*capacity = MAX(needed, *capacity * 2);
	}
	*bytes = (weft_bytes){ data, bytes->size + size };
	data[bytes->size] = '\0';
	return data + bytes->size - size;
}

void
assembly_store(struct assembly *assembly, unsigned type, weft_bytes piece)
{
	char *room = assembly->error == 0 ? lengthen(assembly, type, piece.size) : NULL;

	if (room != NULL)
		memcpy(room, piece.data, piece.size);
	else if (assembly->error == 0)
		assembly->error = ENOMEM;
}

/* The start of the value, which came in frames, fills the gap that the file has for it. */
static int
map_file(struct assembly *assembly, int file, size_t size)
{
	weft_bytes start = assembly->parts.value;
	char *data;

	if (size < SMALLEST_MAPPED || sealed_has_many_mappings() ||
	    (data = sealed_map(file, size + 1)) == NULL)
		return -1;
	assembly->parts.value = (weft_bytes){ memcpy(data, start.data, start.size), size };
	assembly->parts.is_value_mapped = true;
	data[size] = '\0';
	if (assembly->capacities[FRAME_VALUE] > 0)
		free((void *)start.data);
	return 0;
}

static int
copy_file(struct assembly *assembly, int file, size_t size)
{
	size_t at = assembly->parts.value.size;
	char *room = lengthen(assembly, FRAME_VALUE, size - at);

	return room != NULL ? fd_read_at(file, room, size - at, at) : -1;
}

static int
take_file(struct assembly *assembly, int file)
{
	int64_t size = file != -1 ? sealed_size(file) : -1;

	if (size == -1)
		return -1;
	if ((uint64_t)size <= assembly->parts.value.size || (uint64_t)size > SSIZE_MAX)
		return fail(EPROTO);
	return map_file(assembly, file, (size_t)size - 1) == 0 ?
	    0 :
	    copy_file(assembly, file, (size_t)size - 1);
}

void
assembly_take_file(struct assembly *assembly, int file)
{
	if (assembly->error == 0 && take_file(assembly, file) == -1)
		assembly->error = errno;
}

void
assembly_finish(struct assembly *assembly, size_t index, const struct conclusion *conclusion,
    weft_outcome *outcome)
{
	weft_outcome *parts = &assembly->parts;

	outcome_from_conclusion(outcome, index, conclusion);
	outcome->value = parts->value;
	outcome->is_value_mapped = parts->is_value_mapped;
	outcome->output = parts->output;
	outcome->diagnostics = parts->diagnostics;
	outcome->trace = parts->trace;
	parts->value = parts->output = parts->diagnostics = no_bytes;
	parts->is_value_mapped = false;
	parts->trace = NULL;
	memset(assembly->capacities, 0, sizeof(assembly->capacities));
	assembly->error = 0;
}
