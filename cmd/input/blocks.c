/*
 * A block has as many records as fit, or else one.  Where it ends does not depend on how the bytes
 * arrived, so a resume cuts in the same places.  A search goes on from where it stopped.
 */
#include "input/blocks.h"

#include <string.h>
#include <sys/param.h>

/* The next place for a cut, or 0 if none has come. */
static size_t
next_cut(struct blocks *blocks, const struct block_rules *rules, struct reader *reader)
{
	struct span boundary = rules->boundary, bytes = reader_unread(reader);
	struct block_search *search = &blocks->search;
	const char *found;

	if (rules->csv) {
		size_t cut = row_ends_next(&blocks->rows, &search->rows, reader);

		search->searched = search->rows.line;
		return cut;
	}
	while ((found = memmem(bytes.data + search->searched, bytes.size - search->searched,
	            boundary.data, boundary.size)) != NULL) {
		size_t cut = (size_t)(found - bytes.data) + rules->cut_at;

		search->searched = rules->cut_at > 0 ? cut : cut + boundary.size;
		if (cut > 0)
			return cut;
	}
	search->searched = MAX(search->searched, bytes.size - MIN(bytes.size, boundary.size - 1));
	return 0;
}

/* Each of these gives the size of the first block, or 0 if its end has not come. */
static size_t
block_by_count(struct blocks *blocks, const struct block_rules *rules, struct reader *reader)
{
	struct block_search *search = &blocks->search;

	for (size_t cut; (cut = next_cut(blocks, rules, reader)) != 0;)
		if (++search->boundaries / MAX(rules->lines, 1) == rules->records)
			return cut;
	return 0;
}

static size_t
block_by_size(struct blocks *blocks, const struct block_rules *rules, struct reader *reader)
{
	struct block_search *search = &blocks->search;

	if (reader_unread(reader).size <= rules->size && !(rules->csv && reader->ended))
		return 0;
	if (rules->boundary.size == 0)
		return rules->size;
	for (size_t cut; (cut = next_cut(blocks, rules, reader)) != 0;) {
		if (++search->boundaries % MAX(rules->lines, 1) != 0)
			continue;
		if (cut > rules->size)
			return search->fitting > 0 ? search->fitting : cut;
		search->fitting = cut;
	}
	return search->searched + (rules->csv ? 1 : rules->cut_at) > rules->size ? search->fitting :
	                                                                           0;
}

static enum pull
refuse_length(struct reader *reader, const struct block_rules *rules)
{
	if (rules->records > 0)
		return reader_refuse(
		    reader, "a block is longer than 512 MiB; is the delimiter right?");
	return reader_refuse(reader, RECORD_TOO_LONG);
}

static enum pull
cut_block(struct blocks *blocks, const struct block_rules *rules, struct reader *reader,
    struct span *block)
{
	struct block_search *search = &blocks->search;
	struct span rest = reader_unread(reader);
	size_t most = rules->records > 0 ? MAX_BLOCK_BYTES : rules->size + MAX_RECORD_BYTES, size;

	if (reader->error.size > 0)
		return PULL_ERROR;
	size = (rules->records > 0 ? block_by_count : block_by_size)(blocks, rules, reader);
	if (reader->error.size > 0) {
		/* The rows before a bad one still make a block.  The error comes again later. */
		if ((size = search->fitting > 0 ? search->fitting : search->rows.row) == 0)
			return PULL_ERROR;
		text_resize(&reader->error, 0);
	}
	if ((size > 0 ? size : rest.size) > most + rules->boundary.size)
		return refuse_length(reader, rules);
	if (size == 0 && !reader->ended)
		return PULL_WAIT;
	if (size == 0)
		size = search->fitting > 0 ? search->fitting : rest.size;
	if (size == 0)
		return PULL_END;
	*block = (struct span){ rest.data, size };
	*search = (struct block_search){ 0 };
	reader_take(reader, size);
	return PULL_READY;
}

void
blocks_init(struct blocks *blocks, struct block_rules rules)
{
	*blocks = (struct blocks){ .rules = rules };
	if (rules.csv)
		row_ends_init(&blocks->rows, rules.separator, rules.delimiter);
}

enum pull
blocks_read_header(struct blocks *blocks, struct reader *reader)
{
	struct block_rules rules = { .boundary = blocks->rules.line_end,
		.cut_at = blocks->rules.line_end.size,
		.records = blocks->rules.header_lines,
		.csv = blocks->rules.csv };
	struct span header = { 0 };
	enum pull pull;

	if (blocks->has_header || rules.records == 0)
		return PULL_READY;
	if ((pull = cut_block(blocks, &rules, reader, &header)) == PULL_READY)
		text_add(&blocks->header, header.data, header.size);
	blocks->has_header = pull == PULL_READY;
	return pull;
}

enum pull
blocks_next(struct blocks *blocks, struct reader *reader, struct span *block)
{
	enum pull pull = blocks_read_header(blocks, reader);

	return pull == PULL_READY ? cut_block(blocks, &blocks->rules, reader, block) : pull;
}

void
blocks_free(struct blocks *blocks)
{
	text_free(&blocks->header);
	row_ends_free(&blocks->rows);
}
