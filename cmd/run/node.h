/*
 * What a launcher sends its nodes.  srun gives each of them all of its standard input: first the
 * lists that are files, each after its size, and then a series of ints.  A positive one is a signal
 * that is passed on.  Any other, negated, is the number of a node that may exit.
 */
#ifndef CMD_NODE_H
#define CMD_NODE_H

#include "common/outlet.h"
#include "options/options.h"

/* For the launcher.  The first reads the lists to their ends, and exits if it cannot. */
void node_pack_lists(const struct options *options, struct spool *packed);
void node_signal(struct outlet *to_nodes, int signal);
void node_release(struct outlet *to_nodes, size_t node);  /* all that it sent has arrived */
char *const *node_command(const struct options *options); /* srun, with its arguments */
char *const *node_environment(void);                      /* for srun */

/* For a node.  It takes its place and its lists, or exits. */
void node_join(const struct options *options);
/*
 * Reads the next int, and returns its signal or 0.  A launcher that has gone counts as SIGHUP.
 * Sets *fd to -1 if there is nothing more to wait for.
 */
int node_take_signal(const struct options *options, int *fd);

#endif
