#include "common/quote.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>
#include <wctype.h>

enum { MESSAGE_BYTES = 400 };

static const char NAMED_BYTES[] = "\\\t\n\r", BYTE_NAMES[] = "\\tnr";
static const char PLAIN[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@%=";

/* The size of the first character, or 0 if it cannot be printed. */
static size_t
printable(const char *data, size_t size)
{
	mbstate_t state = { 0 };
	wchar_t wide;
	size_t length;

	if (*data >= ' ' && *data <= '~')
		return 1;
	length = mbrtowc(&wide, data, size, &state);
	return length <= size && iswprint((wint_t)wide) ? length : 0;
}

static bool
all_printable(struct span bytes)
{
	for (size_t at = 0, length; at < bytes.size; at += length)
		if ((length = printable(bytes.data + at, bytes.size - at)) == 0)
			return false;
	return true;
}

static void
escape_also(struct text *out, struct span bytes, const char *also)
{
	for (size_t at = 0; at < bytes.size;) {
		size_t length = printable(bytes.data + at, bytes.size - at);
		char byte = bytes.data[at];

		if (is_in(byte, NAMED_BYTES))
			text_printf(
			    out, "\\%c", BYTE_NAMES[strchr(NAMED_BYTES, byte) - NAMED_BYTES]);
		else if (is_in(byte, also))
			text_printf(out, "\\%c", byte);
		else if (length == 0)
			text_printf(out, "\\%03o", (unsigned char)byte);
		else
			text_add(out, bytes.data + at, length);
		at += MAX(length, 1);
	}
}

void
escape(struct text *out, struct span bytes)
{
	escape_also(out, bytes, "");
}

size_t
unescape(const char *string, char *byte)
{
	char digits[4] = "";
	size_t skip, count = 0;
	bool hex;
	long value;

	if (string[0] != '\\')
		return 0;
	if (is_in(string[1], BYTE_NAMES)) {
		*byte = NAMED_BYTES[strchr(BYTE_NAMES, string[1]) - BYTE_NAMES];
		return 2;
	}
	hex = string[1] == 'x';
	skip = hex ? 2 : 1;
	for (; skip + count < 4; count++) {
		if (!is_in(string[skip + count], hex ? "0123456789abcdefABCDEF" : "01234567"))
			break;
		digits[count] = string[skip + count];
	}
	value = strtol(digits, NULL, hex ? 16 : 8);
	*byte = (char)value;
	return count > 0 && value <= UCHAR_MAX ? skip + count : 0;
}

void
quote(struct text *out, struct span bytes, enum quoting quoting)
{
	if (quoting == QUOTE_VISIBLE && !all_printable(bytes)) {
		text_puts(out, "$'");
		escape_also(out, bytes, "'");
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

/* A first word must not pass for an assignment, a job or a keyword either. */
static bool
needs_quotes(const char *word, bool first)
{
	if (*word == '\0' || *word == '=' || word[strspn(word, PLAIN)] != '\0')
		return true;
	return first && (strpbrk(word, "=%") != NULL || is_one_of(word, "time select coproc"));
}

void
quote_command(struct text *out, const char *const *argv, enum quoting quoting)
{
	for (size_t i = 0; argv[i] != NULL; i++) {
		if (i > 0)
			text_putc(out, ' ');
		if (needs_quotes(argv[i], i == 0))
			quote(out, span_of(argv[i]), quoting);
		else
			text_puts(out, argv[i]);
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
