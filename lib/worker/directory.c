#include "worker/directory.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "PWD="

struct room {
	char variable[sizeof(PREFIX) + PATH_MAX];
	char *environment[];
};

size_t
directory_room(char *const *environment)
{
	size_t count = 0;

	while (environment != NULL && environment[count] != NULL)
		count++;
	return sizeof(struct room) + (count + 4) * sizeof(char *);
}

/* Like a shell, keep the links in a name that is fit for PWD: absolute, and with no dots. */
static bool
name_directory(const char *directory, char *path)
{
	size_t length = strlen(directory);

	if (*directory != '/' || strstr(directory, "/.") != NULL || directory[length - 1] == '/')
		return getcwd(path, PATH_MAX) != NULL;
	memcpy(path, directory, length + 1); /* chdir has found it short enough */
	return true;
}

/* Moves the environment to the room, if it is not there yet.  Returns its end. */
static char **
copy_without(struct room *room, const char *prefix, size_t length)
{
	char **end = room->environment;

	for (char **variable = environ; variable != NULL && *variable != NULL; variable++)
		if (strncmp(*variable, prefix, length) != 0)
			*end++ = *variable;
	environ = room->environment;
	return end;
}

void
directory_put_variable(char *variable, void *room)
{
	char **end = copy_without(room, variable, strcspn(variable, "=") + 1);

	end[0] = variable;
	end[1] = NULL;
}

int
directory_enter(const char *directory, bool is_there, void *memory)
{
	struct room *room = memory;
	char **end;

	if (chdir(is_there ? "." : directory) == -1)
		return -1;
	end = copy_without(room, PREFIX, strlen(PREFIX));
	/* A directory that has no name gets no PWD, rather than the caller's. */
	if (name_directory(directory, mempcpy(room->variable, PREFIX, strlen(PREFIX))))
		*end++ = room->variable;
	*end = NULL;
	return 0;
}
