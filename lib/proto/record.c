#include "proto/record.h"

#include <string.h>
#include <sys/param.h>

static weft_bytes
take(weft_bytes *input, size_t most)
{
	weft_bytes front = { input->data, MIN(input->size, most) };

	input->data = (const char *)input->data + front.size;
	input->size -= front.size;
	return front;
}

static bool
is_valid(const struct record *record, size_t index)
{
	if (record->index != index || record->wall < 0)
		return false;
	if (record->type == RECORD_VALUE)
		return record->number > 0;
	return record->type > RECORD_VALUE && record->type <= RECORD_ALLOCATE;
}

enum parsed
record_parse(struct record_parser *parser, size_t index, weft_bytes *input, weft_bytes *piece)
{
	struct record *record = &parser->record;

	if (parser->value_left == 0) {
		weft_bytes part = take(input, sizeof(*record) - parser->filled);

		memcpy((char *)record + parser->filled, part.data, part.size);
		if ((parser->filled += part.size) < sizeof(*record))
			return PARSED_NOTHING;
		parser->filled = 0;
		if (!is_valid(record, index))
			return PARSED_GARBAGE;
		if (record->type != RECORD_VALUE)
			return PARSED_RECORD;
		parser->value_left = (size_t)record->number;
	}
	*piece = take(input, parser->value_left);
	parser->value_left -= piece->size;
	return piece->size > 0 ? PARSED_VALUE : PARSED_NOTHING;
}
