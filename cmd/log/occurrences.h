/* Works out which occurrence of an item each row means, in a log of version 1 or 2. */
#ifndef CMD_OCCURRENCES_H
#define CMD_OCCURRENCES_H

#include "common/hash.h"
#include "log/parse.h"

/* All zeros at the start. */
struct occurrences {
	struct mention *mentions; /* of an item by a row, in the order of the log */
	size_t count;
	struct hash_map items_by_number;
	bool numbers_have_moved; /* they are not places in one list; the caller may set this */
	struct text values;
};

bool occurrences_add_row(struct occurrences *all, struct log_row *row); /* false if damaged */
void occurrences_work_out(struct occurrences *all);
uint64_t occurrences_at(const struct occurrences *all, size_t mention);
void occurrences_free(struct occurrences *all);

#endif
