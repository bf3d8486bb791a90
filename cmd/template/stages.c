#include "template/stages.h"

#include <string.h>

#include "template/document.h"

/* It stands for an exec that has a program to run, which must not lose a known failure. */
#define STAGES_EXEC "\"${weft_exec-exec}\""

size_t
stages_replace_exec(struct scanner *s)
{
	size_t at = s->out->text.size;

	scan_emit(s, STAGES_EXEC);
	s->in += strlen("exec");
	text_puts(&command_add_word(s->at.command)->bare.text, "exec");
	return at;
}

void
stages_restore_exec(struct scanner *s, size_t at)
{
	memcpy(memset(s->out->text.data + at, ' ', strlen(STAGES_EXEC)), "exec", 4);
}

size_t
stages_begin_pipeline(struct scanner *s)
{
	size_t opening = s->out->text.size;

	scan_emit(s, s->how.stages != NULL ? "  " : "");
	return opening;
}

static void
put_check(struct text *script, struct pipeline_stages *stages, struct span names)
{
	text_printf(script, "%seval \"${" STAGES_CHECK "-(exit $?) #} %zu\" && :; %s} ",
	    stages->is_traced ? "{ " : "", stages->count, stages->is_traced ? "} 9>&2 2>&-; " : "");
	text_add(&stages->names, names.data, names.size);
	stages->count += count_strings(names);
}

/*
 * Within a substitution, bash 5.2 loses the first semicolon after a here-document.  There the check
 * gets a line of its own, or is left out if more follows on the pipeline's line.
 */
void
stages_end_pipeline(struct scanner *s, size_t opening, struct span names)
{
	bool needs_line = s->substitutions > 0 && s->has_documents;

	if (s->how.stages == NULL || names.size == 0 ||
	    (scan_sees_background(s) && !s->how.stages->in_background))
		return;
	if (needs_line && *s->in != '\n' && (*s->in != ')' || s->document_count > 0))
		return;
	s->out->text.data[opening] = '{';
	if (needs_line && scan_copy_if(s, "\n"))
		scan_bodies(s);
	else
		scan_emit(s, needs_line ? "\n" : "; ");
	put_check(&s->out->text, s->how.stages, names);
	/* In the background bash leaves a pipeline its stdin, but gives braces /dev/null. */
	scan_emit(s, !needs_line && scan_sees_background(s) ? "<&0 " : "");
	scan_emit(s, needs_line ? "\n" : "");
	s->how.stages->may_be_in_subshell |= s->depth > 0;
}
