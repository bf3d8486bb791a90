/*
 * A block has as many records as fit, or else one.  How the bytes arrived has no say in where it
 * ends, so a resume agrees, and a search goes on from where it stopped.
 */
#include "input/blocks.h"

#include <string.h>
#include <sys/param.h>

static bool
is_in_quotes(struct block_search *search, struct span bytes, size_t at)
{
	for (; search->quotes_counted < at; search->quotes_counted++)
		search->in_quotes ^= bytes.data[search->quotes_counted] == '"';
	return search->in_quotes;
}

/* The next place for a cut, or 0 if none has come. */
static size_t
next_cut(struct block_search *search, const struct block_rules *rules, struct span bytes)
{
	struct span boundary = rules->boundary;
	const char *found;

	while ((found = memmem(bytes.data + search->searched, bytes.size - search->searched,
	            boundary.data, boundary.size)) != NULL) {
		size_t cut = (size_t)(found - bytes.data) + rules->cut_at;

		search->searched = rules->cut_at > 0 ? cut : cut + boundary.size;
		if (cut > 0 && !(rules->csv && is_in_quotes(search, bytes, cut)))
			return cut;
	}
	search->searched = MAX(search->searched, bytes.size - MIN(bytes.size, boundary.size - 1));
	return 0;
}

/* Each of these gives the size of the first block, or 0 if its end has not come. */
static size_t
block_by_count(struct block_search *search, const struct block_rules *rules, struct span bytes)
{
	for (size_t cut; (cut = next_cut(search, rules, bytes)) != 0;)
		if (++search->boundaries / MAX(rules->lines, 1) == rules->records)
			return cut;
	return 0;
}

static size_t
block_by_size(struct block_search *search, const struct block_rules *rules, struct span bytes)
{
	if (bytes.size <= rules->size)
		return 0;
	if (rules->boundary.size == 0)
		return rules->size;
	for (size_t cut; (cut = next_cut(search, rules, bytes)) != 0;) {
		if (++search->boundaries % MAX(rules->lines, 1) != 0)
			continue;
		if (cut > rules->size)
			return search->fitting > 0 ? search->fitting : cut;
		search->fitting = cut;
	}
	return search->searched + rules->cut_at > rules->size ? search->fitting : 0;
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
cut_block(struct block_search *search, const struct block_rules *rules, struct reader *reader,
    struct span *block)
{
	struct span rest = reader_unread(reader);
	size_t most = rules->records > 0 ? MAX_BLOCK_BYTES : rules->size + MAX_RECORD_BYTES, size;

	if (reader->error.size > 0)
		return PULL_ERROR;
	size = (rules->records > 0 ? block_by_count : block_by_size)(search, rules, rest);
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
	if ((pull = cut_block(&blocks->search, &rules, reader, &header)) == PULL_READY)
		text_add(&blocks->header, header.data, header.size);
	blocks->has_header = pull == PULL_READY;
	return pull;
}

enum pull
blocks_next(struct blocks *blocks, struct reader *reader, struct span *block)
{
	enum pull pull = blocks_read_header(blocks, reader);

	return pull == PULL_READY ? cut_block(&blocks->search, &blocks->rules, reader, block) :
	                            pull;
}

void
blocks_free(struct blocks *blocks)
{
	text_free(&blocks->header);
}
