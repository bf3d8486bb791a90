#include "job/figure.h"

#include <string.h>

/* The length of the blank that it begins with, or 0.  The last two are no-break spaces in UTF-8. */
static size_t
blank_at(const char *at)
{
	static const char *const blanks[] = { " ", "\t", "\xc2\xa0", "\xe2\x80\xaf" };

	for (size_t i = 0; i < LENGTH(blanks); i++)
		if (has_prefix(at, blanks[i]))
			return strlen(blanks[i]);
	return 0;
}

static bool
may_have_thousands(const char *number, const char *marks)
{
	size_t before = strspn(number, DIGITS);

	return before >= 1 && before <= 3 && *number != '0' && is_in(number[before], marks) &&
	    strspn(number + before + 1, DIGITS) == 3 && !is_in(number[before + 4], "eE");
}

bool
figure_make_plain(struct text *plain, const char *value, bool is_from_spreadsheet)
{
	bool is_clear, follows_blank = false;

	while (blank_at(value) > 0)
		value += blank_at(value);
	is_clear = !may_have_thousands(value, is_from_spreadsheet ? ",." : ",");
	for (size_t blank; *value != '\0'; value += blank > 0 ? blank : 1) {
		if ((blank = blank_at(value)) == 0) {
			text_puts(plain, follows_blank ? " " : "");
			text_putc(plain, (char)(*value == ',' ? '.' : *value));
		}
		follows_blank = blank > 0;
	}
	return is_clear;
}
