#include "input/held.h"

#include <string.h>

/* It comes before a row's values, and its refusal after them. */
struct label {
	uint32_t size : 30;
	uint32_t is_refused : 1, is_blank : 1;
};

void
held_add(struct held *held, struct row row)
{
	struct label label = { row.values.size & 0x3fffffff, row.refusal != NULL, row.is_blank };

	text_add(&held->packed, &label, sizeof(label));
	text_add(&held->packed, row.values.data, row.values.size);
	if (row.refusal != NULL)
		text_add(&held->packed, row.refusal, strlen(row.refusal) + 1);
}

bool
held_next(struct held *held, struct row *row)
{
	struct label label;
	const char *values;

	if (held->at == held->packed.size)
		return false;
	memcpy(&label, held->packed.data + held->at, sizeof(label));
	values = held->packed.data + held->at + sizeof(label);
	*row = (struct row){ { values, label.size }, label.is_refused ? values + label.size : NULL,
		label.is_blank };
	held->at += sizeof(label) + label.size + (label.is_refused ? strlen(row->refusal) + 1 : 0);
	return true;
}

void
held_free(struct held *held)
{
	text_free(&held->packed);
	held->at = 0;
}
