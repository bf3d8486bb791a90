#include "common/quote.h"

#define LIBBSD_OPENBSD_VIS /* or the header warns of two functions that we do not call */
#include <bsd/vis.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>
#include <wctype.h>

enum { MESSAGE_BYTES = 400 };

static const char PLAIN[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@%=";

/* Unicode's default ignorable characters, and its spaces: printable, but not to be told by eye. */
static bool
is_invisible(wchar_t wide)
{
	static const wchar_t ranges[][2] = { { 0xa0, 0xa0 }, { 0xad, 0xad }, { 0x34f, 0x34f },
		{ 0x61c, 0x61c }, { 0x115f, 0x1160 }, { 0x1680, 0x1680 }, { 0x17b4, 0x17b5 },
		{ 0x180b, 0x180f }, { 0x2000, 0x200f }, { 0x2028, 0x202f }, { 0x205f, 0x206f },
		{ 0x3000, 0x3000 }, { 0x3164, 0x3164 }, { 0xfe00, 0xfe0f }, { 0xfeff, 0xfeff },
		{ 0xffa0, 0xffa0 }, { 0xfff0, 0xfffb }, { 0x1bca0, 0x1bca3 }, { 0x1d173, 0x1d17a },
		{ 0xe0000, 0xe0fff } };

	for (size_t i = 0; i < LENGTH(ranges); i++)
		if (wide >= ranges[i][0] && wide <= ranges[i][1])
			return true;
	return false;
}

/* The size of the first character, or 0 if it cannot be printed, or must be seen and would not. */
static size_t
printable(const char *data, size_t size, bool to_be_seen)
{
	mbstate_t state = { 0 };
	wchar_t wide;
	size_t length;

	if (*data >= ' ' && *data <= '~')
		return 1;
	length = mbrtowc(&wide, data, size, &state);
	if (length > size || !iswprint((wint_t)wide))
		return 0;
	return to_be_seen && is_invisible(wide) ? 0 : length;
}

bool
is_visible(struct span bytes)
{
	for (size_t at = 0, length; at < bytes.size; at += length)
		if ((length = printable(bytes.data + at, bytes.size - at, true)) == 0)
			return false;
	return true;
}

/* The log's format has names for only four bytes, and three digits for each of the others. */
static void
escape_byte(struct text *out, char byte)
{
	int style = is_in(byte, "\\\t\n\r") ? VIS_CSTYLE : VIS_OCTAL;
	char spelled[8];

	checked(vis(spelled, (unsigned char)byte, style | VIS_WHITE | VIS_NOLOCALE, '\0'));
	text_puts(out, spelled);
}

/*
 * strvisx(3) cannot do the whole string: in a UTF-8 locale it garbles characters that cannot be
 * printed, and all that stand beside an invalid byte.
 */
static void
spell_out(struct text *out, struct span bytes, bool in_quotes)
{
	for (size_t at = 0; at < bytes.size;) {
		size_t length = printable(bytes.data + at, bytes.size - at, in_quotes);
		char byte = bytes.data[at];

		if (length == 0 || byte == '\\')
			escape_byte(out, byte);
		else if (in_quotes && byte == '\'')
			text_puts(out, "\\'");
		else
			text_add(out, bytes.data + at, length);
		at += MAX(length, 1);
	}
}

void
escape(struct text *out, struct span bytes)
{
	spell_out(out, bytes, false);
}

/* unvis(3) takes nearly anything, such as \q or \777, so what is an escape is decided here. */
static size_t
escape_length(const char *string)
{
	size_t length, first;
	const char *digits;

	if (string[0] != '\\')
		return 0;
	if (is_in(string[1], "\\abfnrtv"))
		return 2;
	first = string[1] == 'x' ? 2 : 1;
	digits = string[1] == 'x' ? "0123456789abcdefABCDEF" : "01234567";
	for (length = first; length < 4 && is_in(string[length], digits);)
		length++;
	return length == first || (length == 4 && is_in(string[1], "4567")) ? 0 : length;
}

size_t
unescape(const char *string, char *byte)
{
	size_t length = escape_length(string);
	char spelled[5] = "", decoded[5];

	memcpy(spelled, string, length);
	if (length == 0 || strunvis(decoded, spelled) != 1)
		return 0;
	*byte = decoded[0];
	return length;
}

bool
unescape_all(struct text *out, const char *string)
{
	bool is_sound = true;

	for (size_t length; *string != '\0'; string += MAX(length, 1)) {
		char byte = *string;

		length = unescape(string, &byte);
		is_sound &= length > 0 || byte != '\\' || string[1] == '\0';
		text_putc(out, byte);
	}
	return is_sound;
}

void
quote(struct text *out, struct span bytes, enum quoting quoting)
{
	if (quoting == QUOTE_VISIBLE && !is_visible(bytes)) {
		text_puts(out, "$'");
		spell_out(out, bytes, true);
	} else {
		text_putc(out, '\'');
		for (size_t i = 0; i < bytes.size; i++)
			if (bytes.data[i] == '\'')
				text_puts(out, "'\\''");
			else
				text_putc(out, bytes.data[i]);
	}
	text_putc(out, '\'');
}

void
quote_argument(struct text *out, const char *word, enum quoting quoting)
{
	if (*word == '\0' || *word == '=' || word[strspn(word, PLAIN)] != '\0')
		quote(out, span_of(word), quoting);
	else
		text_puts(out, word);
}

/* A first word must not pass for an assignment, a job or a keyword either. */
void
quote_command(struct text *out, const char *const *argv, enum quoting quoting)
{
	for (size_t i = 0; argv[i] != NULL; i++) {
		if (i > 0)
			text_putc(out, ' ');
		if (i == 0 &&
		    (strpbrk(*argv, "=%") != NULL || is_one_of(*argv, "time select coproc")))
			quote(out, span_of(*argv), quoting);
		else
			quote_argument(out, argv[i], quoting);
	}
}

const char *
quoted(const char *string)
{
	static struct text out;
	size_t size = strlen(string);

	text_resize(&out, 0);
	quote(&out, (struct span){ string, MIN(size, MESSAGE_BYTES) }, QUOTE_VISIBLE);
	if (size > MESSAGE_BYTES)
		text_printf(&out, "... (%zu bytes)", size);
	return out.data;
}
