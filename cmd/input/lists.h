/*
 * All the input of a run.  Linked lists advance together, and make a group.  Jobs get every
 * combination of the groups, with the last group changing fastest.  The first group is read as it
 * is needed.  The others are gone through many times, so they are read whole at the start.
 */
#ifndef CMD_LISTS_H
#define CMD_LISTS_H

#include "input/list.h"
#include "input/parts.h"

struct lists_rules {
	struct list_rules each;
	bool wraps;          /* all are linked, and the shorter ones start again */
	bool drops_unpaired; /* linked lists end with the shortest, which is otherwise an error */
	struct block_rules blocks;
};

/* One job's stdin: under --pipe its bytes, and under --pipe-part their place. */
struct block {
	struct span header, body;
	struct file_part part;
	struct digest digest; /* of a part's body, if that was asked for */
};

struct lists;

/*
 * Waits for the headers, if any, and for all but the first group.  Exits with a message if a list
 * cannot be opened, or those cannot be read.
 */
struct lists *lists_open(
    const struct list_origin *origins, size_t count, const struct lists_rules *rules);
/* Cuts the only list, a file, into parts for --pipe-part: into count of them if that is set. */
void lists_use_parts(struct lists *lists, size_t count, bool wants_digests);
/* What the headers call each value, valid until the close.  NULL if a list was empty. */
const char *const *lists_names(const struct lists *lists, size_t *count);

/* One row for each list, or else a block; valid until the next call or fill. */
enum pull lists_next(struct lists *lists, const struct row **rows);
enum pull lists_next_block(struct lists *lists, struct block *block);
int lists_fd(const struct lists *lists); /* to poll after PULL_WAIT; it may differ each time */
void lists_wait(struct lists *lists, int timeout_ms); /* reads more, if any comes in that time */
const char *lists_error(struct lists *lists);
double lists_progress(const struct lists *lists); /* from 0 to 1, and 0 if unknown */
void lists_close(struct lists *lists);

#endif
