/* Makes a script for bash fail if a pipeline hides the failure of one of its stages. */
#ifndef CMD_PIPELINE_H
#define CMD_PIPELINE_H

#include "template/script.h"
#include "template/template_types.h"

/* All zeros means that there is nothing to check. */
struct checked_script {
	struct word word;    /* with the same holes as the plain one */
	struct text prelude; /* definitions that bash must evaluate first */
};

/* A status from 126 on fails a stage, and with pipefail or {out} any does.  SIGPIPE's never does.
 */
void pipeline_check(struct checked_script *checked, const char *script, struct syntax syntax,
    const struct template_options *options);
void pipeline_free(struct checked_script *checked);

#endif
