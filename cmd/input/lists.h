/*
 * Every combination of one record from each source, the last source turning fastest.  The first
 * is read as it is needed; the others come round again, so they are read whole at the start.
 */
#ifndef CMD_PRODUCT_H
#define CMD_PRODUCT_H

#include "input/reader.h"

struct source {
	const char *path; /* "-" for stdin; NULL for arguments */
	char *const *arguments;
	size_t count;
};

struct product;

/* Exits with a message if a source cannot be opened, or a later one cannot be read. */
struct product *product_open(const struct source *sources, size_t count, struct format format);
/* One record for each source, valid until the next call or fill. */
enum pull product_next(struct product *product, const struct span **records);
int product_fd(const struct product *product); /* to poll after PULL_WAIT */
void product_fill(struct product *product);
const char *product_error(struct product *product);
double product_progress(const struct product *product); /* from 0 to 1, and 0 if unknown */
void product_close(struct product *product);

#endif
