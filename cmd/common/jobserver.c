/*
 * A token that is not given back is a slot that the whole build has lost, so the state is static,
 * for atexit and for signal handlers.  The first job needs no token and weft keeps none in hand, so
 * that jobs which are makes themselves can always get on.
 */
#include "common/jobserver.h"

#include <bsd/stdlib.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "common/file.h"

static int server = -1;
static char tokens[1 << 16]; /* make wants each token back as the byte that it was */
static size_t token_count;

/* make puts a backslash before a blank that is within a word. */
static bool
next_word(const char **at, struct text *word)
{
	text_resize(word, 0);
	for (*at += strspn(*at, " \t"); **at != '\0' && !is_in(**at, " \t"); (*at)++) {
		*at += **at == '\\' && (*at)[1] != '\0';
		text_putc(word, **at);
	}
	return word->size > 0;
}

static const char *
after(const char *word, const char *prefix)
{
	return has_prefix(word, prefix) ? word + strlen(prefix) : NULL;
}

/* If an option is repeated, the last one counts.  What follows a "--" is variables, not options. */
struct make_flags
make_flags_parse(const char *flags)
{
	struct make_flags found = { 0 };
	struct text word = { 0 };
	const char *value;
	size_t letters;

	if (flags == NULL)
		return found;
	letters = strspn(flags, "abcdefghijklmnopqrstuvwxyzBLRS");
	/* The options of one letter make up the first word, which is empty if there are none. */
	found.is_dry = letters == strcspn(flags, " \t") && strcspn(flags, "nqt") < letters;
	while (next_word(&flags, &word) && strcmp(word.data, "--") != 0)
		if ((value = after(word.data, "--jobserver-auth=")) != NULL ||
		    (value = after(word.data, "--jobserver-fds=")) != NULL) {
			text_resize(&found.auth, 0);
			text_puts(&found.auth, value);
		} else if ((value = after(word.data, "-j")) != NULL) {
			found.slots = (int)strtonum(value, 1, INT_MAX, NULL);
		}
	text_free(&word);
	return found;
}

static int
open_fifo(const char *path)
{
	struct stat status;

	if (stat(path, &status) == -1 || !S_ISFIFO(status.st_mode))
		return -1;
	return open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

/*
 * make closes the pipe for most recipes and still names it, so the numbers may be those of other
 * files.  It is opened anew because O_NONBLOCK on the shared one would upset the other clients.
 */
static int
open_pipe(const char *numbers)
{
	char *copy = checked(strdup(numbers)), *second = copy, link[FD_LINK_SIZE];
	int in = (int)strtonum(strsep(&second, ","), STDERR_FILENO + 1, INT_MAX, NULL);
	int out = second != NULL ? (int)strtonum(second, STDERR_FILENO + 1, INT_MAX, NULL) : 0;

	free(copy);
	if (in == 0 || out == 0 || !is_same_file(in, out) ||
	    (fcntl(in, F_GETFL) & O_ACCMODE) == O_WRONLY ||
	    (fcntl(out, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return -1;
	return open_fifo(fd_link(link, in));
}

bool
jobserver_join(const char *auth)
{
	server = has_prefix(auth, "fifo:") ? open_fifo(auth + strlen("fifo:")) : open_pipe(auth);
	return server != -1;
}

int
jobserver_fd(void)
{
	return server;
}

/* Signals are blocked, since a handler that ran before the count was updated would lose a token. */
static bool
move_token(bool is_taken)
{
	sigset_t all, before;
	bool has_moved;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	has_moved = (is_taken ? read(server, &tokens[token_count], 1) :
	                        write(server, &tokens[token_count - 1], 1)) == 1;
	if (has_moved)
		token_count = is_taken ? token_count + 1 : token_count - 1;
	sigprocmask(SIG_SETMASK, &before, NULL);
	return has_moved;
}

bool
jobserver_cover(size_t jobs)
{
	while (server != -1 && token_count + 1 < jobs)
		if (token_count == sizeof(tokens) || !move_token(true))
			return false;
	return true;
}

void
jobserver_keep(size_t jobs)
{
	while (token_count > 0 && token_count >= jobs && move_token(false))
		continue;
}

static void
give_all_back(void)
{
	jobserver_keep(0);
}

static void
give_back_and_die(int signal)
{
	give_all_back();
	raise(signal);
}

static bool
is_fatal(int signal)
{
	static const int harmless[] = { SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG,
		SIGWINCH };
	struct sigaction action;

	for (size_t i = 0; i < LENGTH(harmless); i++)
		if (signal == harmless[i])
			return false;
	return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

void
jobserver_guard(void)
{
	struct sigaction action = { .sa_handler = give_back_and_die,
		.sa_flags = (int)SA_RESETHAND };

	if (server == -1)
		return;
	atexit(give_all_back);
	for (int signal = 1; signal < NSIG; signal++)
		if (is_fatal(signal))
			sigaction(signal, &action, NULL);
}
