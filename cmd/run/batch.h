/* Runs the whole batch, or with --dry-run only prints it. */
#ifndef CMD_BATCH_H
#define CMD_BATCH_H

#include "options/options.h"
#include "template/template.h"

struct exit_status {
	int code;   /* to exit with */
	int signal; /* to end by instead, or 0 */
};

struct exit_status batch_run(const struct options *options, struct template *template);
int batch_print(const struct options *options, struct template *template);

#endif
