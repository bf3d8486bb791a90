/*
 * pgzip [workers] <file >file.gz
 *
 * Compresses each block of stdin in a process of its own, and writes the results in order.  Each is
 * a gzip member, and gzip(1) reads a row of members as one file.
 *
 * To build it:
 *
 *	cc -o pgzip pgzip.c $(pkg-config --cflags --libs weft libbsd zlib)
 */
#include <bsd/stdlib.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

#define ZLIB_CONST
#include <zlib.h>

enum { BLOCK_SIZE = 1 << 20, MOST_WORKERS = 1024, GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8 };

static int
compress_block(weft_task *task, void *arg)
{
	weft_bytes block = weft_input(task);
	z_stream zip = { .next_in = block.data, .avail_in = (uInt)block.size };
	Bytef piece[64 << 10];
	int status = deflateInit2(
	    &zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	(void)arg;
	while (status == Z_OK) {
		zip.next_out = piece;
		zip.avail_out = sizeof(piece);
		status = deflate(&zip, Z_FINISH);
		if (weft_write(task, piece, sizeof(piece) - zip.avail_out) == -1)
			status = Z_ERRNO;
	}
	deflateEnd(&zip);
	return status == Z_STREAM_END ? 0 : status;
}

/* Whole members alone would pass for a shorter file, so the output ends in the start of one. */
static _Noreturn void
give_up(size_t block, const char *reason)
{
	fputs("\x1f\x8b", stdout);
	errx(1, "block %zu: %s", block, reason);
}

static void
write_member(const weft_outcome *member)
{
	char ending[128];

	if (member->kind != WEFT_COMPLETED) {
		weft_describe(member, ending, sizeof(ending));
		give_up(member->index, ending);
	}
	if (fwrite(member->value.data, 1, member->value.size, stdout) < member->value.size ||
	    fflush(stdout) == EOF)
		err(1, "standard output");
}

/* Returns how many blocks there were. */
static size_t
compress_blocks(weft_stream *blocks, const weft_run *settings)
{
	weft_stream *members = weft_map_ordered(blocks, compress_block, NULL, settings);
	weft_outcome *member;
	size_t count = 0;
	int result;

	if (members == NULL)
		err(1, "cannot start");
	for (; (result = weft_stream_next(members, &member)) == 1; count++) {
		write_member(member);
		weft_outcome_free(member);
	}
	if (result == -1)
		give_up(count, strerror(errno));
	weft_stream_close(members);
	return count;
}

int
main(int argc, char **argv)
{
	const char *problem = NULL;
	int workers =
	    argc > 1 ? (int)strtonum(argv[1], 1, MOST_WORKERS, &problem) : weft_default_limit();
	weft_run *settings;

	if (argc > 2 || problem != NULL || isatty(STDOUT_FILENO))
		errx(2, "usage: pgzip [workers] <file >file.gz");
	if ((settings = weft_new()) == NULL)
		err(1, "weft_new");
	weft_limit(settings, workers);
	weft_buffer(settings, 4 * workers);
	/* Even an empty input needs one member. */
	if (compress_blocks(weft_stream_blocks(STDIN_FILENO, BLOCK_SIZE), settings) == 0)
		compress_blocks(weft_stream_array(NULL, 1, 0), settings);
	weft_free(settings);
	return 0;
}
