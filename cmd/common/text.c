#include "common/text.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

int trouble_status = TROUBLE_IN_BATCH;

void *
checked(void *memory)
{
	if (memory == NULL)
		errx(EXIT_TROUBLE, "out of memory");
	return memory;
}

void *
allocate(size_t size)
{
	return checked(calloc(1, size));
}

void *
grow(void *array, size_t count, size_t size)
{
	return powerof2(count) ? checked(reallocarray(array, MAX(2 * count, 1), size)) : array;
}

char *
text_reserve(struct text *text, size_t size)
{
	if (text->capacity - text->size <= size) {
		text->capacity = MAX(2 * text->capacity, text->size + size + 32);
		text->data = checked(realloc(text->data, text->capacity));
	}
	return text->data + text->size;
}

void
text_resize(struct text *text, size_t size)
{
	text->size = size;
	if (text->data != NULL)
		text->data[size] = '\0';
}

void
text_add(struct text *text, const void *data, size_t size)
{
	if (size == 0)
		return;
	memcpy(text_reserve(text, size), data, size);
	text_resize(text, text->size + size);
}

void
text_putc(struct text *text, char byte)
{
	text_add(text, &byte, 1);
}

void
text_puts(struct text *text, const char *string)
{
	text_add(text, string, strlen(string));
}

void
text_vprintf(struct text *text, const char *format, va_list arguments)
{
	char *string;

	if (vasprintf(&string, format, arguments) == -1)
		string = NULL;
	text_puts(text, checked(string));
	free(string);
}

void
text_printf(struct text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(text, format, arguments);
	va_end(arguments);
}

const char *
text_string(const struct text *text)
{
	return text->data != NULL ? text->data : "";
}

struct span
text_span(const struct text *text)
{
	return (struct span){ text_string(text), text->size };
}

void
text_free(struct text *text)
{
	free(text->data);
	*text = (struct text){ 0 };
}

struct span
span_of(const char *string)
{
	return (struct span){ string, strlen(string) };
}

bool
next_string(struct span strings, const char **string)
{
	*string = *string == NULL ? strings.data : strchr(*string, '\0') + 1;
	return *string < strings.data + strings.size;
}

size_t
count_strings(struct span strings)
{
	size_t count = 0;

	for (const char *string = NULL; next_string(strings, &string);)
		count++;
	return count;
}

bool
span_is_one_of(struct span word, const char *list)
{
	while (*list != '\0') {
		size_t length = strcspn(list, " ");

		if (length == word.size && memcmp(list, word.data, length) == 0)
			return true;
		list += length + (list[length] == ' ');
	}
	return false;
}

bool
is_one_of(const char *word, const char *list)
{
	return span_is_one_of(span_of(word), list);
}

bool
is_in(char byte, const char *set)
{
	return byte != '\0' && strchr(set, byte) != NULL;
}

bool
has_prefix(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}
