/* For -X: holds items until there are more than fit in one command line. */
#ifndef CMD_PACKER_H
#define CMD_PACKER_H

#include "job/job.h"

struct packer {
	struct template *template;
	struct item_queue items;
	size_t count, cost, cost_limit;      /* a cost is in bytes of the argument vector */
	size_t chars, max_chars, base_chars; /* the sizes as -s counts them, if it is given */
};

void packer_init(struct packer *packer, struct template *template, size_t max_chars);
void packer_add(struct packer *packer, struct item *item);
bool packer_is_full(const struct packer *packer, size_t most);
/* Takes at least one item, even if that does not fit.  A refused item makes a group by itself. */
void packer_take_group(struct packer *packer, size_t most, struct item_queue *group);

#endif
