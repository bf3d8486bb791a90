#include "worker/explain.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"

enum { HEAD_SIZE = 256 }; /* as much of a #! line as the kernel reads */

static bool
read_head(const char *path, char *head)
{
	return access(path, X_OK) == 0 && fd_read_text(AT_FDCWD, path, head, HEAD_SIZE) > 0;
}

/* Finds the file as execvp did. */
static bool
find_head(const char *program, char *head)
{
	const char *directories = getenv("PATH");
	char path[PATH_MAX];

	if (strchr(program, '/') != NULL)
		return read_head(program, head);
	for (directories = directories != NULL ? directories : "/bin:/usr/bin";; directories++) {
		int length = (int)strcspn(directories, ":");

		snprintf(path, sizeof(path), "%.*s%s%s", length, directories, length > 0 ? "/" : "",
		    program);
		if (read_head(path, head))
			return true;
		if (*(directories += length) == '\0')
			return false;
	}
}

static void
explain_script(char *line, int error, char *why, size_t size)
{
	char *interpreter = line + strspn(line, " \t");
	size_t length = strcspn(interpreter, " \t\n");
	const char *trouble = "may not be run";

	interpreter[length] = '\0';
	if (strchr(interpreter, '\r') != NULL) {
		snprintf(why, size,
		    "its #! line ends in a carriage return (CR); save it with LF line ends");
		return;
	}
	if (error == ENOENT)
		trouble = access(interpreter, F_OK) == 0 ?
		    "needs an interpreter or loader that is missing" :
		    "is missing";
	for (char *at = interpreter; *at != '\0'; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
	snprintf(why, size, "its interpreter %s %s", interpreter, trouble);
}

/* In the sandbox the program itself may be what is denied, so EACCES needs a second look. */
static bool
is_interpreter_denied(char *line)
{
	char *interpreter = line + strspn(line, " \t"), head[HEAD_SIZE];

	interpreter[strcspn(interpreter, " \t\n")] = '\0';
	return !read_head(interpreter, head);
}

void
explain_exec(const char *program, int error, char *why, size_t size)
{
	char head[HEAD_SIZE];

	*why = '\0';
	if ((error != ENOENT && error != EACCES) || !find_head(program, head))
		return;
	if (strncmp(head, "#!", 2) == 0 && (error == ENOENT || is_interpreter_denied(head + 2)))
		explain_script(head + 2, error, why, size);
	else if (strncmp(head, ELFMAG, SELFMAG) == 0 && error == ENOENT)
		snprintf(
		    why, size, "its dynamic loader is missing; it may be built for another system");
}
