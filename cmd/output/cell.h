/* One cell of a table, quoted as in RFC 4180, that no spreadsheet takes for a formula. */
#ifndef CMD_CELL_H
#define CMD_CELL_H

#include "common/spool.h"

void cell_double_quotes(struct text *row, struct span bytes); /* adds them, with each " twice */
void cell_put(struct text *row, struct span cell);
/* Does the same from one spool, which stays full, to another.  Returns -1 with errno. */
int cell_put_spool(struct spool *row, struct spool *cell);

#endif
