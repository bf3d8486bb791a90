/* A quoted one that holds a placeholder is rewritten without quotes, and with escapes. */
#include "template/document.h"

#include <stdlib.h>
#include <string.h>

#include "template/quoting.h"

void
scan_delimiter(struct scanner *s)
{
	struct here_document document = { s->at.command, .strips_tabs = scan_copy_if(s, "-") };
	char quote = '\0';

	scan_copy(s, strspn(s->in, " \t"));
	document.at = s->out->text.size;
	for (; scan_has_more(s) && (quote != '\0' || !is_in(*s->in, WORD_ENDS)); scan_copy(s, 1)) {
		if (quote != '\0' ? *s->in == quote : is_in(*s->in, "'\"")) {
			quote ^= *s->in;
			continue;
		}
		if (quote == '\0' && s->in[0] == '\\' && s->in[1] != '\0')
			scan_copy(s, 1);
		text_putc(&document.delimiter, *s->in);
	}
	document.size = s->out->text.size - document.at;
	s->has_documents = true;
	APPEND(s->documents, s->document_count, document);
}

/* Where the line that ends a here-document begins. */
static const char *
body_end(const char *line, const struct here_document *document)
{
	const struct span delimiter = text_span(&document->delimiter);

	while (*line != '\0') {
		const char *start = line + (document->strips_tabs ? strspn(line, "\t") : 0);
		size_t length = strcspn(start, "\n");

		if (length == delimiter.size && memcmp(start, delimiter.data, length) == 0)
			break;
		line = start + length + (start[length] == '\n');
	}
	return line;
}

static void
scan_quoted_body(struct scanner *s, const struct here_document *document)
{
	const struct span delimiter = text_span(&document->delimiter);
	bool is_rewritten = placeholder_within(s->in, s->how.syntax);

	if (is_rewritten) {
		if (delimiter.size == 0 || strspn(delimiter.data, NAME_BYTES) != delimiter.size)
			text_puts(s->error,
			    "a here-document with a placeholder must end in a plain name");
		memcpy(memset(s->out->text.data + document->at, ' ', document->size),
		    delimiter.data, delimiter.size);
	}
	while (scan_has_more(s)) {
		if (scan_placeholder(s, '"', "", ""))
			continue;
		scan_emit(s, is_rewritten && is_in(*s->in, "$`\\") ? "\\" : "");
		if (scan_sees_parameter(s))
			scan_literal(s, '\0');
		scan_literal(s, '\0');
	}
}

static void
scan_body(struct scanner *s, const struct here_document *document)
{
	const struct context outer = s->at;
	const char *end = body_end(s->in, document);
	char *body = checked(strndup(s->in, (size_t)(end - s->in)));
	struct operand given = { 0 };

	s->at.command = document->command;
	s->at.operand = &given;
	s->at.repeats = NULL;
	s->in = body;
	s->quotes_are_uncertain =
	    true; /* even within $(...), a value's line could end the document */
	if (document->size != document->delimiter.size)
		scan_quoted_body(s, document);
	while (scan_has_more(s))
		scan_quoted(s);
	text_puts(&document->command->input, text_string(&given.bare.text));
	s->at = outer;
	s->in = end;
	s->open_end = NULL;
	s->needs_its_shell |= *end == '\0';
	scan_copy(s, strcspn(s->in, "\n") + 1);
	word_free(&given.bare);
	free(body);
}

void
scan_bodies(struct scanner *s)
{
	for (size_t i = 0; i < s->document_count; i++) {
		scan_body(s, &s->documents[i]);
		text_free(&s->documents[i].delimiter);
	}
	s->document_count = 0;
}
