/* What --colsep splits at: a string, or one of the few patterns that people give GNU parallel. */
#ifndef CMD_SEPARATOR_H
#define CMD_SEPARATOR_H

#include "common/text.h"

/* The end of a message about a field in quotes. */
#define NOT_CSV                                                                                    \
	", and --colsep does not read CSV; use --csv, or if quotes are plain text, "               \
	"write the separator in brackets, as in --colsep '[,]'"

struct separator {
	struct text bytes;
	bool any;     /* each of the bytes is a separator by itself */
	bool repeats; /* and so is a run of them */
};

enum field_kind {
	FIELD_PLAIN,
	FIELD_QUOTED_SEPARATOR, /* CSV would read it as one value, and GNU parallel as several */
	FIELD_OPEN_QUOTE        /* in CSV it would go on in the next line */
};

struct field {
	struct span bytes;
	enum field_kind kind;
	bool last;
};

/* The separator must be all zeros.  Returns NULL, or what was expected in place of the string. */
const char *separator_parse(struct separator *separator, const char *string);
/* Takes the first field, and the separator after it, off a record that has no NUL. */
struct field separator_take_field(const struct separator *separator, struct span *record);
bool separator_leaves_quote_open(const struct separator *separator, struct span record);

#endif
