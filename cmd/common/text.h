/* Growing strings and arrays.  weft ends when memory runs out, and its jobs end with it. */
#ifndef CMD_TEXT_H
#define CMD_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DIGITS "0123456789"
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* The status for bad usage, or an error of weft's own.  Under --once, 2 may be the command's. */
enum { TROUBLE_IN_BATCH = 2, TROUBLE_IN_ONCE = 125 };
extern int trouble_status;
#define EXIT_TROUBLE trouble_status

/* Borrowed bytes. */
struct span {
	const char *data;
	size_t size;
};

/* Owned bytes, with a NUL after them once there are any.  All zeros is the empty text. */
struct text {
	char *data;
	size_t size, capacity;
};

void *checked(void *memory); /* exits if it is NULL */
void *allocate(size_t size); /* zeroed */
/* Makes room for one more element, in an array that has only ever grown through this function. */
void *grow(void *array, size_t count, size_t size);
#define APPEND(array, count, value)                                                                \
	((array) = grow(array, count, sizeof(__typeof__(*(array)))), (array)[(count)++] = (value))

char *text_reserve(struct text *text, size_t size); /* room at the end, to fill and then resize */
void text_resize(struct text *text, size_t size);
void text_add(struct text *text, const void *data, size_t size);
void text_putc(struct text *text, char byte);
void text_puts(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vprintf(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
const char *text_string(const struct text *text);
struct span text_span(const struct text *text);
void text_free(struct text *text);

struct span span_of(const char *string);
/* Steps from NULL through strings that each end in a NUL.  Returns false after the last. */
bool next_string(struct span strings, const char **string);
size_t count_strings(struct span strings);

/* Is the word among those of a list that is separated by spaces? */
bool is_one_of(const char *word, const char *list);
bool span_is_one_of(struct span word, const char *list);
/* Like strchr, but a NUL is in no set. */
bool is_in(char byte, const char *set);
bool has_prefix(const char *string, const char *prefix);

#endif
