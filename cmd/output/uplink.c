/*
 * A frame is MARK, a letter for the part, + or . for whether more follows, the node's number, a
 * space, and the bytes.  Among those a NUL, a newline, MARK and ESCAPE are written as ESCAPE and
 * the byte plus 64.  A node that is killed may leave a frame without its newline, to which srun
 * joins another node's, so only what follows the last MARK of a line counts.
 */
#include "output/uplink.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "output/writer.h"

enum { MARK = '\036', ESCAPE = '\037', SHIFT = 64 };

static uint64_t own_node;
static bool is_open;

void
frame_put(struct text *lines, struct frame *frame)
{
	const char *from = frame->bytes.data, *end = from + frame->bytes.size;
	size_t start = lines->size;
	char *to, *line;

	text_printf(lines, "%c%c+%" PRIu64 " ", MARK, 'a' + frame->part, frame->node);
	to = text_reserve(lines, MAX_FRAME_BYTES);
	line = lines->data + start;
	for (; from < end && to + strlen("^J\n") <= line + MAX_FRAME_BYTES; from++)
		if (*from == '\0' || *from == '\n' || *from == MARK || *from == ESCAPE) {
			*to++ = ESCAPE;
			*to++ = (char)(*from + SHIFT);
		} else {
			*to++ = *from;
		}
	*to++ = '\n';
	if (from == end && frame->is_last)
		line[2] = '.';
	text_resize(lines, (size_t)(to - lines->data));
	frame->bytes = (struct span){ from, (size_t)(end - from) };
}

bool
frame_parse(struct text *line, struct frame *frame)
{
	const char *mark = memrchr(text_string(line), MARK, line->size);
	char *from, *to = line->data;

	if (mark == NULL || mark[1] < 'a' || mark[1] >= 'a' + UPLINK_PARTS ||
	    !is_in(mark[2], "+.") || !is_in(mark[3], DIGITS))
		return false;
	frame->part = (enum uplink_part)(mark[1] - 'a');
	frame->is_last = mark[2] == '.';
	frame->node = strtoull(mark + 3, &from, 10);
	if (*from != ' ')
		return false;
	for (const char *end = line->data + line->size; ++from < end;)
		*to++ = (char)(*from == ESCAPE && from + 1 < end ? *++from - SHIFT : *from);
	text_resize(line, (size_t)(to - line->data));
	frame->bytes = text_span(line);
	return true;
}

void
uplink_open(uint64_t node)
{
	own_node = node;
	is_open = true;
	writer_withhold_jobs();
}

bool
uplink_is_open(void)
{
	return is_open;
}

static void
send_frames(struct frame frame)
{
	static struct text lines;

	text_resize(&lines, 0);
	do
		frame_put(&lines, &frame);
	while (frame.bytes.size > 0);
	writer_write(STREAM_OUT, text_span(&lines), NULL);
}

void
uplink_send(enum uplink_part part, struct span bytes)
{
	send_frames((struct frame){ own_node, part, true, bytes });
}

/* After an error nothing more is sent, or a row would vouch for output that is not whole. */
void
uplink_send_output(struct job *job)
{
	struct span bytes;

	for (int i = 0; i < STREAMS; i++) {
		struct spool *output = &job->unwritten.spools[i];

		for (; output->size > 0; spool_drop(output, bytes.size)) {
			if (spool_peek(output, &bytes) == -1) {
				writer_break(STREAM_OUT, errno);
				return;
			}
			send_frames((struct frame){ own_node, (enum uplink_part)i, false, bytes });
		}
	}
}
