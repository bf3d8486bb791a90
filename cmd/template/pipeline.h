/* Makes a script for bash fail if a pipeline hides the failure of one of its stages. */
#ifndef CMD_PIPELINE_H
#define CMD_PIPELINE_H

#include "template/script.h"

/* All zeros means that there is nothing to check. */
struct checked_script {
	struct word word;    /* with the same holes as the plain one */
	struct text prelude; /* definitions that bash must evaluate first */
};

/* With is_strict, any status but SIGPIPE's fails a stage; otherwise only one from 126 on. */
void pipeline_check(
    struct checked_script *checked, const char *script, struct syntax syntax, bool is_strict);
void pipeline_free(struct checked_script *checked);

#endif
