/* Parsers for the values of options.  Those that take the option's name exit on a bad value. */
#ifndef CMD_VALUES_H
#define CMD_VALUES_H

#include "common/text.h"

enum { UNSET = -1 }; /* a time that was not given */

_Noreturn void usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void bad_value(const char *option, const char *value, const char *expected);

int parse_count(const char *option, const char *value);
int64_t parse_duration(const char *option, const char *value, int64_t least_ms);
uint64_t parse_size(const char *option, const char *value, bool small_is_decimal, uint64_t most);
/* As in GNU parallel, a small letter is a power of 1000, unless an i follows. */
size_t parse_block_size(const char *option, const char *value, size_t most);
uint64_t check_size(const char *option, const char *value, uint64_t size, uint64_t most);
/* A number from 1 to most at the start of a string, up to one of the given bytes; or 0. */
int leading_number(const char *string, const char *ends, int most);

/* For a value that can come from an item.  Returns NULL and a result above 0, or what it expected.
 */
typedef const char *value_reader(const char *value, uint64_t *result);
value_reader read_weight, read_size, read_time_limit;

/*
 * Which words are placeholders is known only after the last option.  So this returns 0 for a value
 * that cannot be read, and keeps it in *word, which it otherwise clears.
 */
uint64_t read_or_keep(value_reader *read, const char *value, const char **word);
int64_t read_time_or_keep(const char *value, const char **word); /* UNSET in place of 0 */

#endif
