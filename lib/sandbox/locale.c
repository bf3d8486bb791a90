#include "sandbox/locale.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/threads.h"

/* Not all of LC_*: ssh passes those on, so people put other things there. */
static const char *const prefixes[] = { "TZ=", "TZDIR=", "LANG=", "LANGUAGE=", "LOCPATH=",
	"LC_ALL=", "LC_ADDRESS=", "LC_COLLATE=", "LC_CTYPE=", "LC_IDENTIFICATION=",
	"LC_MEASUREMENT=", "LC_MESSAGES=", "LC_MONETARY=", "LC_NAME=", "LC_NUMERIC=", "LC_PAPER=",
	"LC_TELEPHONE=", "LC_TIME=" };

enum { PREFIX_COUNT = sizeof(prefixes) / sizeof(*prefixes) };

static const char *
find_variable(const char *prefix)
{
	for (char **entry = environ; entry != NULL && *entry != NULL; entry++)
		if (strncmp(*entry, prefix, strlen(prefix)) == 0)
			return *entry;
	return NULL;
}

char **
locale_copy_variables(void)
{
	const char *found[PREFIX_COUNT];
	size_t count = 0, size = 0;
	char **copies, *text;

	for (size_t i = 0; i < PREFIX_COUNT; i++)
		if ((found[count] = find_variable(prefixes[i])) != NULL)
			size += strlen(found[count++]) + 1;
	if ((copies = calloc(1, (count + 1) * sizeof(*copies) + size)) == NULL)
		return NULL;
	text = (char *)(copies + count + 1);
	for (size_t i = 0; i < count; i++) {
		copies[i] = text;
		text = mempcpy(text, found[i], strlen(found[i]) + 1);
	}
	return copies;
}

/* libc keeps what it has loaded, and finds it again by name. */
void
locale_preload(void)
{
	/* Both take a lock, which another thread may have held at the fork. */
	if (!threads_were_none())
		return;
	if (find_variable("TZ=") != NULL)
		tzset();
	if (find_variable("LOCPATH=") != NULL)
		(void)newlocale(LC_ALL_MASK, "", (locale_t)0);
}
