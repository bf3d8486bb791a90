/* Tells from the first lines of a CSV file what separates its fields, and where its table is. */
#ifndef CMD_LAYOUT_H
#define CMD_LAYOUT_H

#include "input/cells.h"

enum { SAMPLE_ROWS = 32, MOST_TRIALS = 3 };

struct layout {
	char separator;
	uint64_t header_line; /* or 0; all before it is a title */
	size_t fields;        /* how many a row should have */
	size_t usual_fields;  /* how many most rows have; accepted if the extra are empty */
	size_t width;         /* the fields that are values; the others must be empty */
	bool has_sections;    /* the header comes after a row such as [Data] */
};

/* A row that begins a section, as in the sample sheets of sequencers. */
enum heading { NO_HEADING, OTHER_HEADING, DATA_HEADING };

/* The first lines, parsed with one of the possible separators. */
struct trial {
	struct cells cells;
	struct shape rows[SAMPLE_ROWS]; /* not the empty ones; a garbled one has no fields */
	bool follows_gap[SAMPLE_ROWS];
	bool is_named[SAMPLE_ROWS]; /* the command has one of its cells in braces */
	enum heading headings[SAMPLE_ROWS];
	size_t count;
};

struct survey {
	const char *command;
	struct trial trials[MOST_TRIALS];
	size_t count, bytes;
};

bool layout_is_heading(const char *cell); /* such as [Data] */

/* The separator is NUL if it is to be found.  The command, or NULL, helps to find the header. */
void survey_init(struct survey *survey, char separator, const char *command);
/* Is it a first line such as sep=;, which names the separator?  If so, add it as an empty one. */
bool survey_take_hint(struct survey *survey, struct span line);
/* Returns true once it has seen enough. */
bool survey_add_line(struct survey *survey, struct span line);
/* Returns false, with the reason in error, if the lines read equally well in two ways. */
bool survey_conclude(
    const struct survey *survey, bool has_header, struct layout *layout, struct text *error);
void survey_free(struct survey *survey);

#endif
