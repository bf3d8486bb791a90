/*
 * A frame is BEGIN, the bytes, a letter for the part, END, and a newline that has srun pass it on.
 * Among the bytes a NUL, a newline and the three marks are written as ESCAPE and the byte plus 64.
 */
#include "output/uplink.h"

#include <errno.h>

#include "output/writer.h"

enum { BEGIN = '\035', END = '\036', ESCAPE = '\037', SHIFT = 64, MOST_DIGITS = 10 };

static bool is_open;

void
frame_put(struct text *to, enum uplink_part part, struct span bytes)
{
	char *at;

	text_putc(to, BEGIN);
	at = text_reserve(to, 2 * bytes.size);
	for (size_t i = 0; i < bytes.size; i++) {
		char byte = bytes.data[i];

		if (byte == '\0' || byte == '\n' || (byte >= BEGIN && byte <= ESCAPE)) {
			*at++ = ESCAPE;
			byte += SHIFT;
		}
		*at++ = byte;
	}
	text_resize(to, (size_t)(at - to->data));
	text_add(to, (char[]){ (char)('a' + part), END, '\n' }, 3);
}

static void
decode(struct frame *frame)
{
	char *to = frame->bytes.data;
	const char *letter = to + frame->bytes.size - 2;

	frame->state = *letter >= 'a' && *letter < 'a' + UPLINK_PARTS ? FRAME_WHOLE : FRAME_NONE;
	if (frame->state == FRAME_WHOLE)
		frame->part = (enum uplink_part)(*letter - 'a');
	for (const char *from = to + 1; from < letter; from++)
		*to++ = (char)(*from == ESCAPE ? *++from - SHIFT : *from);
	text_resize(&frame->bytes, (size_t)(to - frame->bytes.data));
}

void
frame_add_line(struct frame *frame, struct span line)
{
	if (frame->state != FRAME_BEGUN) {
		text_resize(&frame->bytes, 0);
		frame->state = line.size > 0 && line.data[0] == BEGIN ? FRAME_BEGUN : FRAME_NONE;
	}
	if (frame->state == FRAME_NONE)
		return;
	text_add(&frame->bytes, line.data, line.size);
	if (frame->bytes.data[frame->bytes.size - 1] == END)
		decode(frame);
}

/* The number is padded with spaces to the width of the highest. */
uint64_t
take_label(struct span *line)
{
	const char *at = line->data, *end = at + line->size, *digits;
	uint64_t task = 0;

	while (at < end && *at == ' ')
		at++;
	for (digits = at; at < end && at < digits + MOST_DIGITS && is_in(*at, DIGITS); at++)
		task = task * 10 + (uint64_t)(*at - '0');
	if (at == digits || end - at < 2 || at[0] != ':' || at[1] != ' ')
		return UINT64_MAX;
	*line = (struct span){ at + 2, (size_t)(end - at - 2) };
	return task;
}

static void
send_message(struct span line)
{
	uplink_send(UPLINK_MESSAGE, line);
}

void
uplink_open(void)
{
	is_open = true;
	writer_serve_node(send_message);
}

bool
uplink_is_open(void)
{
	return is_open;
}

void
uplink_send(enum uplink_part part, struct span bytes)
{
	static struct text frame;

	text_resize(&frame, 0);
	frame_put(&frame, part, bytes);
	writer_write(STREAM_OUT, text_span(&frame), NULL);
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
			uplink_send((enum uplink_part)i, bytes);
		}
	}
}
