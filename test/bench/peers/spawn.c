/* Runs a command with each line of its input as one more argument, two at a time. */
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLOTS = 2 };

static void
collect(void)
{
	int status;

	if (wait(&status) == -1 || status != 0)
		errx(1, "the command failed");
}

int
main(int argc, char **argv)
{
	char line[4096];
	int running = 0;
	pid_t pid;

	memmove(argv, argv + 1, (size_t)(argc - 1) * sizeof(*argv));
	argv[argc - 1] = line;
	while (fgets(line, sizeof(line), stdin) != NULL) {
		line[strcspn(line, "\n")] = '\0';
		if (running == SLOTS)
			collect();
		else
			running++;
		if (posix_spawn(&pid, argv[0], NULL, NULL, argv, environ) != 0)
			errx(1, "cannot run %s", argv[0]);
	}
	while (running-- > 0)
		collect();
	return 0;
}
