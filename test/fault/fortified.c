/*
 * What _FORTIFY_SOURCE calls in place of the functions that allocate.  Blocks from these have to be
 * counted too, or their release would show as a leak.  imports.sh lists the same names.
 */
#include <stdarg.h>
#include <stddef.h>

int faulty_vasprintf(char **text, const char *format, va_list arguments);
char *faulty_realpath(const char *path, char *room);

int
faulty_vasprintf_chk(char **text, int level, const char *format, va_list arguments)
{
	return faulty_vasprintf(text, format, arguments);
}

int
faulty_asprintf_chk(char **text, int level, const char *format, ...)
{
	va_list arguments;
	int size;

	va_start(arguments, format);
	size = faulty_vasprintf(text, format, arguments);
	va_end(arguments);
	return size;
}

char *
faulty_realpath_chk(const char *path, char *room, size_t size)
{
	return faulty_realpath(path, room);
}
