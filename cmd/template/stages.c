#include "template/stages.h"

void
stages_close(struct text *script, struct stages *stages, struct span names)
{
	text_printf(script, "%seval \"${" STAGES_CHECK "-(exit $?) #} %zu\" && :; %s} ",
	    stages->is_traced ? "{ " : "", stages->count, stages->is_traced ? "} 9>&2 2>&-; " : "");
	text_add(&stages->names, names.data, names.size);
	for (const char *name = NULL; next_string(names, &name);)
		stages->count++;
}
