#include "once/modes.h"

#include <stdlib.h>
#include <string.h>

enum { ESC = 033, CURSOR = 25, WRAPPING = 7 };

/* ESC [ ? NUMBER h sets one, and the same with l resets it.  The second screens are left first. */
static const long PRIVATE_MODES[] = { 1049, 1047, 47, 1 /* cursor keys */, WRAPPING, CURSOR, 1000,
	1002, 1003, 1006 /* the mouse */, 1004 /* focus */, 2004 /* pasting */ };

/* The bits after those of the private modes. */
enum { KEYPAD = LENGTH(PRIVATE_MODES), COLOURS, MARGINS, MODIFIED_KEYS, MODE_COUNT };

static const char *const UNDOING[MODE_COUNT] = { [KEYPAD] = "\033>",
	[COLOURS] = "\033[m",
	[MARGINS] = "\0337\033[r\0338", /* it moves the cursor, which is saved and put back */
	[MODIFIED_KEYS] = "\033[>4m" };

static bool
is_usually_set(long number)
{
	return number == CURSOR || number == WRAPPING;
}

static void
note(struct modes *modes, size_t bit, bool is_switched)
{
	modes->switched = (modes->switched & ~(1U << bit)) | (unsigned)is_switched << bit;
}

static void
note_private(struct modes *modes, char *numbers, bool sets)
{
	do {
		long number = strtol(numbers, &numbers, 10);

		for (size_t i = 0; i < LENGTH(PRIVATE_MODES); i++)
			if (PRIVATE_MODES[i] == number)
				note(modes, i, sets != is_usually_set(number));
	} while (*numbers++ == ';');
}

static void
note_sequence(struct modes *modes, char *sequence, char last)
{
	if (is_one_of(sequence, "= >"))
		note(modes, KEYPAD, last == '=');
	else if (has_prefix(sequence, "[?") && is_in(last, "hl"))
		note_private(modes, sequence + 2, last == 'h');
	else if (has_prefix(sequence, "[>4") && last == 'm')
		note(modes, MODIFIED_KEYS, is_one_of(sequence, "[>4;1m [>4;2m"));
	else if (*sequence == '[' && is_in(sequence[1], DIGITS ";mr") && is_in(last, "mr"))
		note(
		    modes, last == 'm' ? COLOURS : MARGINS, !is_one_of(sequence, "[m [0m [00m [r"));
}

static void
follow_byte(struct modes *modes, char byte)
{
	bool is_last;

	if (byte == ESC) {
		modes->is_in_sequence = true;
		modes->length = 0;
	} else if (modes->is_in_sequence) {
		is_last = modes->length == 0 ? byte != '[' : byte >= '@';
		modes->sequence[modes->length++] = byte;
		modes->sequence[modes->length] = '\0';
		modes->is_in_sequence = !is_last && modes->length + 1 < sizeof(modes->sequence);
		if (is_last)
			note_sequence(modes, modes->sequence, byte);
	}
}

void
modes_follow(struct modes *modes, struct span output)
{
	for (size_t i = 0; i < output.size; i++)
		follow_byte(modes, output.data[i]);
}

void
modes_undo(struct modes *modes, struct text *output)
{
	for (size_t i = 0; i < MODE_COUNT; i++) {
		if ((modes->switched >> i & 1) == 0)
			continue;
		if (UNDOING[i] != NULL)
			text_puts(output, UNDOING[i]);
		else
			text_printf(output, "\033[?%ld%c", PRIVATE_MODES[i],
			    is_usually_set(PRIVATE_MODES[i]) ? 'h' : 'l');
	}
	*modes = (struct modes){ 0 };
}
