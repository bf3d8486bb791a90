/*
 * What a launcher sends its nodes.  srun gives each of them all of its standard input: first the
 * lists that are files, each after its size, and then a byte for each signal that is passed on.
 */
#ifndef CMD_NODE_H
#define CMD_NODE_H

#include "common/outlet.h"
#include "options/options.h"

/* For the launcher.  The first reads the lists to their ends, and exits if it cannot. */
void node_pack_lists(const struct options *options, struct spool *packed);
void node_signal(struct outlet *to_nodes, int signal);
char *const *node_command(const struct options *options); /* srun, with its arguments */
char *const *node_environment(void);                      /* for srun */

/* For a node.  The first takes its place and its lists, or exits; the second waits for a signal. */
void node_join(const struct options *options);
int node_take_signal(void); /* 0 if the launcher has gone */

#endif
