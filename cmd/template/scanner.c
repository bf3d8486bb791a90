#include "template/scanner.h"

#include <stdlib.h>
#include <string.h>

#include "template/shell.h"

/* Text that is read again counts for many levels, since each can double the work. */
enum { MAX_DEPTH = 100, CODE_DEPTH = 15 };

void
script_refuse(struct text *error, const char *place)
{
	if (error->size > 0)
		return;
	text_printf(
	    error, "a placeholder stands in %s, where the shell could run an item as code", place);
	if (strcmp(place, INNER_WEFT) == 0)
		text_puts(error, "; pass it after that weft's :::, and tell the two apart with -I");
}

bool
scan_has_more(const struct scanner *s)
{
	return *s->in != '\0' && s->error->size == 0;
}

bool
scan_sees_placeholder(const struct scanner *s, size_t skip)
{
	struct placeholder placeholder;

	return placeholder_at(s->in + skip, s->how.syntax, &placeholder) > 0;
}

bool
scan_sees_background(const struct scanner *s)
{
	return s->in[0] == '&' && !is_in(s->in[1], "&>");
}

bool
scan_descend(struct scanner *s)
{
	if (s->depth >= MAX_DEPTH) {
		text_printf(s->error, "the script nests more than %d levels deep", MAX_DEPTH);
		return false;
	}
	s->depth++;
	return true;
}

void
scan_emit(struct scanner *s, const char *text)
{
	text_puts(&s->out->text, text);
}

struct command *
scan_add_command(struct scanner *s)
{
	struct command *command = outline_add(s->how.outline, s->in);

	command->carriers = s->at.carriers;
	command->output = s->at.output;
	command->depth = s->depth + CODE_DEPTH;
	return command;
}

/* Code that another script has built names the carriers that went into it, even in a comment. */
void
scan_copy(struct scanner *s, size_t size)
{
	for (; size > 0 && *s->in != '\0'; size--) {
		if (*s->in == *CARRIER_START) {
			struct command *paste = scan_add_command(s);

			paste->is_paste = true;
			paste->quote = s->quote;
			text_add(&paste->input, s->in, 1 + strspn(s->in + 1, NAME_BYTES));
		}
		text_putc(&s->out->text, *s->in++);
	}
}

bool
scan_copy_if(struct scanner *s, const char *prefix)
{
	if (!has_prefix(s->in, prefix))
		return false;
	scan_copy(s, strlen(prefix));
	return true;
}

void
scan_drop_documents(struct scanner *s)
{
	s->needs_its_shell |= s->document_count > 0;
	while (s->document_count > 0)
		text_free(&s->documents[--s->document_count].delimiter);
	free(s->documents);
}
