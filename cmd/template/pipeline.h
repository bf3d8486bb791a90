/* Makes a script for bash fail if a pipeline hides the failure of one of its stages. */
#ifndef CMD_PIPELINE_H
#define CMD_PIPELINE_H

#include "template/script.h"

/* It stands in the script for an exec that has a program to run. */
#define PIPELINE_EXEC "\"${weft_exec-exec}\""

/* All zeros means that there is nothing to check. */
struct checked_script {
	struct word word;    /* with the same holes as the plain one */
	struct text prelude; /* which bash must evaluate first */
};

/* If it is strict any status but SIGPIPE's is a failure, and otherwise only one from 126 on. */
void pipeline_check(
    struct checked_script *checked, const char *script, struct syntax syntax, bool is_strict);
void pipeline_free(struct checked_script *checked);
/* For script.c: writes the check and the closing brace.  names has its stages but the last. */
void pipeline_close(struct text *script, struct stages *stages, struct span names);

#endif
