/* Cuts a stream into the blocks of --pipe, each of whole records.  No byte is altered. */
#ifndef CMD_BLOCKS_H
#define CMD_BLOCKS_H

#include "input/row_ends.h"

enum { MAX_BLOCK_BYTES = 512 << 20 };

struct block_rules {
	struct span boundary; /* what lies around a cut; if it is empty, a cut may be anywhere */
	size_t cut_at;        /* how much of it ends a record; the rest starts the next */
	size_t lines;         /* if set, a record reaches over this many boundaries */
	size_t records;       /* if set, a block has this many, whatever its size */
	size_t size;
	size_t header_lines;
	struct span line_end; /* what ends a line of the header */
	bool csv; /* the boundaries are the ends of its rows, which the next two define */
	char separator;
	struct span delimiter;
};

/* How far the search for one block's end has come.  Offsets are from its start. */
struct block_search {
	size_t searched;
	size_t fitting; /* the end of the last record that fits */
	size_t boundaries;
	struct row_search rows;
};

struct blocks {
	struct block_rules rules;
	struct block_search search;
	struct row_ends rows;
	struct text header;
	bool has_header;
};

void blocks_init(struct blocks *blocks, struct block_rules rules);
/* Reads no more than the header.  It is ready at once if there is to be none. */
enum pull blocks_read_header(struct blocks *blocks, struct reader *reader);
/* The block is without the header, and valid until the reader is next fed. */
enum pull blocks_next(struct blocks *blocks, struct reader *reader, struct span *block);
void blocks_free(struct blocks *blocks);

#endif
