#include "run/node.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/quote.h"
#include "input/copy.h"
#include "output/uplink.h"

#define HIDDEN "WEFT_"

/* These override whatever the site or the job has set, since the frames and the shares need them.
 */
static const char *const SRUN[] = { "srun", "--ntasks-per-node=1", "--whole", "--label",
	"--mpi=none", "--export=ALL", "--input=all", "--output=all", "--error=all",
	"--kill-on-bad-exit=0", "--no-kill", "--wait=0" };

/*
 * srun would take these for options, with which it gives a node's weft only what one task of the
 * job has asked for, or alters its output.  Jobs may want them, so they travel under other names.
 */
static const char NOT_FOR_SRUN[] =
    "SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_GPUS_PER_TASK "
    "SLURM_NTASKS_PER_CORE SLURM_NTASKS_PER_GPU SLURM_NTASKS_PER_SOCKET SLURM_DISTRIBUTION "
    "SLURM_EXACT SLURM_EXCLUSIVE SLURM_UNBUFFEREDIO";

/* The file of --pipe-part is not sent, since each node reads its own parts of it. */
static bool
is_sent(const struct input_options *o, const struct list_origin *origin)
{
	return origin->path != NULL && !o->has_parts;
}

static void
pack_list(struct list_origin *origin, struct spool *packed)
{
	int fd = list_open(origin);
	uint64_t size = list_copy(origin, fd, UINT64_MAX);

	if (spool_add(packed, (struct span){ (char *)&size, sizeof(size) }, SPOOL_FOR_NOW) == -1 ||
	    spool_load(packed, origin->copy, 0, size) == -1)
		err(EXIT_TROUBLE, "temporary file in %s", quoted(spool_directory()));
	if (fd != STDIN_FILENO)
		close(fd);
}

void
node_pack_lists(const struct options *o, struct spool *packed)
{
	for (size_t i = 0; i < o->input.list_count; i++)
		if (is_sent(&o->input, &o->input.origins[i]))
			pack_list(&o->input.origins[i], packed);
}

void
node_signal(struct outlet *to_nodes, int signal)
{
	outlet_write(to_nodes, (struct span){ (char *)&signal, sizeof(signal) });
}

void
node_release(struct outlet *to_nodes, size_t node)
{
	node_signal(to_nodes, -(int)node);
}

static char *
joined(const char *first, const char *second)
{
	struct text both = { 0 };

	text_printf(&both, "%s%s", first, second);
	return both.data;
}

char *const *
node_command(const struct options *o)
{
	static struct text nodes, tasks;
	static char **words;
	char *self = realpath("/proc/self/exe", NULL);
	size_t count = 0;

	if (self == NULL)
		err(EXIT_TROUBLE, "/proc/self/exe");
	text_printf(&nodes, "--nodes=%" PRIu64, o->slurm.share.in_step.count);
	text_printf(&tasks, "--ntasks=%" PRIu64, o->slurm.share.in_step.count);
	for (size_t i = 0; i < LENGTH(SRUN); i++)
		APPEND(words, count, checked(strdup(SRUN[i])));
	APPEND(words, count, nodes.data);
	APPEND(words, count, tasks.data);
	APPEND(words, count, self);
	for (char **word = o->slurm.arguments; *word != NULL; word++)
		APPEND(words, count,
		    is_in(**word, ":" NODE_ESCAPE) ? joined(NODE_ESCAPE, *word) : *word);
	APPEND(words, count, NULL);
	return words;
}

static bool
is_not_for_srun(const char *variable)
{
	return span_is_one_of((struct span){ variable, strcspn(variable, "=") }, NOT_FOR_SRUN);
}

char *const *
node_environment(void)
{
	static char **variables;
	char *directory = get_current_dir_name();
	size_t count = 0;

	if (directory == NULL)
		err(EXIT_TROUBLE, "the current directory");
	for (char **variable = environ; *variable != NULL; variable++)
		APPEND(variables, count,
		    is_not_for_srun(*variable) ? joined(HIDDEN, *variable) : *variable);
	APPEND(variables, count, joined(NODE_VARIABLE "=", directory));
	APPEND(variables, count, NULL);
	free(directory);
	return variables;
}

/* Options have been read by now, so the number of slots is that of the whole node. */
static void
restore_variables(void)
{
	for (char **variable = environ; *variable != NULL; variable++)
		if (has_prefix(*variable, HIDDEN) && is_not_for_srun(*variable + strlen(HIDDEN)))
			*variable += strlen(HIDDEN);
	unsetenv(NODE_VARIABLE);
}

static bool
receive(char *data, size_t size)
{
	for (ssize_t got; size > 0; data += got, size -= (size_t)got)
		if ((got = read(STDIN_FILENO, data, size)) <= 0)
			return false;
	return true;
}

static void
unpack_list(struct list_origin *origin)
{
	uint64_t size;

	if (!receive((char *)&size, sizeof(size)) || list_copy(origin, STDIN_FILENO, size) != size)
		errx(EXIT_TROUBLE, "%s did not arrive whole", list_name(origin));
}

/* Where a node lacks the directory, Slurm goes to /tmp, in which jobs must not run instead. */
void
node_join(const struct options *o)
{
	const char *directory = getenv(NODE_VARIABLE);

	if (directory == NULL || chdir(directory) == -1)
		err(EXIT_TROUBLE, "on a node: %s", quoted(directory != NULL ? directory : ""));
	restore_variables();
	for (size_t i = 0; i < o->input.list_count; i++)
		if (is_sent(&o->input, &o->input.origins[i]))
			unpack_list(&o->input.origins[i]);
	uplink_open();
	uplink_send(UPLINK_ROW, span_of("")); /* which tells the launcher that the step has begun */
}

int
node_take_signal(const struct options *o, int *fd)
{
	int word;

	if (!receive((char *)&word, sizeof(word))) {
		*fd = -1;
		return SIGHUP;
	}
	if (word == -(int)o->slurm.share.in_step.index)
		*fd = -1;
	return word > 0 ? word : 0;
}
