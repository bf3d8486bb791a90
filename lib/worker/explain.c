#include "worker/explain.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"

static void
make_printable(char *text)
{
	for (; *text != '\0'; text++)
		if (*text < ' ' || *text > '~')
			*text = '?';
}

static bool
read_head(const char *path, char *head)
{
	return access(path, X_OK) == 0 && fd_read_text(AT_FDCWD, path, head, PROGRAM_HEAD_SIZE) > 0;
}

static void
explain_script(char *interpreter, int error, char *why, size_t size)
{
	const char *trouble = "may not be run";

	if (strchr(interpreter, '\r') != NULL) {
		snprintf(why, size,
		    "its #! line ends in a carriage return (CR); save it with LF line ends");
		return;
	}
	if (error == ENOENT)
		trouble = access(interpreter, F_OK) == 0 ?
		    "needs an interpreter or loader that is missing" :
		    "is missing";
	make_printable(interpreter);
	snprintf(why, size, "its interpreter %s %s", interpreter, trouble);
}

void
explain_exec(const char *program, int error, char *why, size_t size)
{
	char path[PATH_MAX], head[PROGRAM_HEAD_SIZE], other_head[PROGRAM_HEAD_SIZE], *interpreter;

	*why = '\0';
	if ((error != ENOENT && error != EACCES) || !path_find_program(program, false, path) ||
	    !read_head(path, head))
		return;
	interpreter = path_of_interpreter(head);
	/* In the sandbox, EACCES may be for the script itself, so try the interpreter to tell. */
	if (interpreter != NULL && (error == ENOENT || !read_head(interpreter, other_head)))
		explain_script(interpreter, error, why, size);
	else if (strncmp(head, ELFMAG, SELFMAG) == 0 && error == ENOENT)
		snprintf(
		    why, size, "its dynamic loader is missing; it may be built for another system");
}

int
explain_grant(const char *path, char *why, size_t size)
{
	int error = errno;
	const char *trouble = error == ENOENT ? "does not exist" :
	    error == ELOOP                    ? "goes through a symbolic link" :
	                                        "cannot be opened";

	snprintf(why, size, "its allowed path %.300s %s", path, trouble);
	make_printable(why);
	return fail(error);
}
