/*
 * Tells which quotes are open at each placeholder, and which carriers each word draws on.  A `...`
 * that holds a placeholder is rewritten as $(...).
 */
#include "template/quoting.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool scan_expansion(struct scanner *s, bool in_quotes);
static void scan_unquoted(struct scanner *s);

static void
note(struct scanner *s, const char *text)
{
	text_puts(&s->at.operand->bare.text, text);
}

static void
note_carrier(struct scanner *s, const char *name, bool splits)
{
	bare_add_carrier(&s->at.operand->bare, name);
	s->at.operand->splits |= splits;
}

static void
expose(struct scanner *s, enum exposure exposure)
{
	guard_expose(s->how.guard, exposure, s->at.command);
}

void
scan_literal(struct scanner *s, char quote)
{
	note(s, (const char[]){ *s->in, '\0' });
	s->quote = quote;
	scan_copy(s, 1);
	s->quote = '\0';
}

static void
copy_closing(struct scanner *s, const char *closing)
{
	s->is_unclosed |= !scan_copy_if(s, closing);
}

/* With several values the whole word repeats.  Under -m a hole outside quotes repeats by itself. */
static void
repeat_hole(struct scanner *s, struct hole *hole)
{
	size_t quotes = hole->quotes.quote == '\0' && s->how.syntax.lacks_context;

	if (s->at.repeats != NULL && quotes == 0) {
		*s->at.repeats = true;
		return;
	}
	hole->repeats = true;
	hole->from = hole->at - quotes;
	hole->to = hole->at + quotes;
}

bool
scan_placeholder(struct scanner *s, char quote, const char *before, const char *after)
{
	struct placeholder placeholder;
	size_t length = placeholder_at(s->in, s->how.syntax, &placeholder);
	struct hole *hole;

	if (length == 0)
		return false;
	if (placeholder_is_text(placeholder)) {
		word_add_hole(&s->at.operand->bare, placeholder);
		note_carrier(s, ITEM_CARRIER,
		    s->how.several_values && placeholder_is_every_value(placeholder));
	} else {
		note(s, "0");
	}
	scan_emit(s, before);
	word_add_hole(s->out, placeholder);
	scan_emit(s, after);
	hole = &s->out->holes[s->out->count - 1];
	hole->quotes = (struct hole_quotes){ quote, (unsigned char)strlen(before),
		(unsigned char)strlen(after),
		s->quotes_are_uncertain || s->at.in_operand || s->at.in_arithmetic ||
		    s->at.repeats == NULL || strlen(before) != strlen(after) };
	if (placeholder_is_every_value(placeholder))
		repeat_hole(s, hole);
	s->needs_its_shell |= s->at.is_bash_syntax;
	s->in += length;
	return true;
}

bool
scan_sees_parameter(const struct scanner *s)
{
	return s->in[0] == '$' && s->in[1] == '{' && is_in(s->in[2], NAME_BYTES "#!@*?$-");
}

static void
scan_single_quotes(struct scanner *s, bool escapes)
{
	while (scan_has_more(s) && *s->in != '\'') {
		if (scan_placeholder(s, '\'', "'\"", escapes ? "\"$'" : "\"'"))
			continue;
		s->needs_its_shell |= escapes && has_prefix(s->in, "\\'");
		if (scan_sees_parameter(s) ||
		    (escapes && *s->in == '\\' && !scan_sees_placeholder(s, 1)))
			scan_literal(s, '\0');
		scan_literal(s, escapes ? '"' : '\'');
	}
	copy_closing(s, "'");
}

void
scan_quoted(struct scanner *s)
{
	if (scan_placeholder(s, '"', "", "") || scan_expansion(s, true))
		return;
	if (*s->in == '\\' && scan_sees_placeholder(s, 1))
		scan_emit(s, "\\");
	else if (*s->in == '\\')
		scan_copy(s, 1);
	scan_literal(s, s->at.repeats != NULL && !s->at.in_arithmetic ? '"' : '\0');
}

/* Stops before the closing byte that matches an opening one which was just copied. */
static void
scan_arithmetic(struct scanner *s, char opening, char closing)
{
	const struct context outer = s->at;
	struct operand expression = { 0 };

	s->at.operand = &expression;
	s->at.in_arithmetic = true;
	for (size_t open = 0; scan_has_more(s) && (*s->in != closing || open > 0); scan_quoted(s)) {
		open += *s->in == opening;
		open -= *s->in == closing;
		s->how.outline->has_subscripts |= *s->in == '[';
		s->quotes_are_uncertain |= is_in(*s->in, "'\"#") && !scan_sees_placeholder(s, 0);
	}
	s->at = outer;
	guard_take_number(s->how.guard, &expression.bare, s->at.command);
	word_free(&expression.bare);
}

static void
scan_brackets(struct scanner *s)
{
	s->how.outline->has_subscripts |= !is_in(*s->in, "@*");
	scan_arithmetic(s, '[', ']');
	copy_closing(s, "]");
}

void
scan_double_parentheses(struct scanner *s)
{
	scan_arithmetic(s, '(', ')');
	copy_closing(s, ")");
	scan_arithmetic(s, '(', ')'); /* empty, unless they were two subshells after all */
	copy_closing(s, ")");
}

/* Copies the name that follows $ or ${.  A placeholder from -I can look like a part of it. */
static void
scan_variable(struct scanner *s, bool in_quotes)
{
	bool is_argument = is_in(*s->in, s->how.depth > 0 ? "0123456789@*" : "123456789@*");
	bool has_braces = s->in[-1] == '{';
	size_t length = is_in(*s->in, has_braces ? "@*" : "@*0123456789");
	char *name;

	if (length == 0)
		while (is_in(s->in[length], NAME_BYTES) &&
		    (has_braces || !scan_sees_placeholder(s, length)))
			length++;
	name = checked(strndup(s->in, length));
	scan_copy(s, length);
	s->uses_arguments |= is_argument && !s->at.in_function;
	if (has_prefix(s->in, "@Q") || has_prefix(s->in, "[@]@Q")) /* quoted for eval */
		note_carrier(s, "", !in_quotes);
	else if (is_argument)
		note_carrier(s,
		    (is_in(*name, "@*") ? &s->at.carriers.all : &s->at.carriers.one)->name,
		    !in_quotes || *name == '@');
	else
		note_carrier(s, name, !in_quotes || has_prefix(s->in, "[@"));
	free(name);
}

/* What follows the operator in ${name...}.  In a pattern, single quotes always quote. */
static void
scan_operand(struct scanner *s, bool in_quotes)
{
	bool plain_apostrophes = in_quotes && !is_in(*s->in, "#%/^,");
	bool was_operand = s->at.in_operand;

	s->at.in_operand = true;
	while (scan_has_more(s) && *s->in != '}') {
		s->quotes_are_uncertain |= is_in(*s->in, "'\"");
		if (plain_apostrophes && *s->in == '\'')
			scan_literal(s, '\0');
		else
			scan_unquoted(s);
	}
	s->at.in_operand = was_operand;
}

/* Adds the command name=value, for an assignment that is written in some other way. */
static void
add_assignment(struct scanner *s, const char *name, const char *value)
{
	struct word *bare = &command_add_word(scan_add_command(s))->bare;

	text_printf(&bare->text, "%.*s=%s", (int)strspn(name, NAME_BYTES), name, value);
}

/* ${!name} and the flags of zsh evaluate a value, and zsh's ~ even lets a pattern run a command. */
static void
judge_modifier(struct scanner *s, char modifier)
{
	expose(s, modifier == '!' ? EXPOSED_TO_ARITHMETIC : EXPOSED_TO_EXPANSION);
	if (modifier == '~')
		guard_parse(s->how.guard, '\0', s->at.command);
}

static void
scan_parameter(struct scanner *s, bool in_quotes)
{
	const struct text *bare = &s->at.operand->bare.text;
	const char *name = s->in;
	size_t start = bare->size;
	bool assigns;

	if (is_in(*s->in, "#?$-")) {
		note(s, "0");
		scan_copy(s, 1 + strspn(s->in + 1, NAME_BYTES));
	} else {
		if (!is_in(*s->in, NAME_BYTES "@*"))
			judge_modifier(s, *s->in);
		if (scan_copy_if(s, "!") && s->in[strspn(s->in, NAME_BYTES)] != '[')
			note_carrier(s, ITEM_CARRIER, !in_quotes); /* it may be any variable */
		scan_variable(s, in_quotes);
	}
	if (scan_copy_if(s, "["))
		scan_brackets(s);
	if (has_prefix(s->in, "@P"))
		expose(s, EXPOSED_TO_EXPANSION);
	assigns = s->in[strspn(s->in, ":")] == '=';
	if (*s->in == '{' && scan_sees_placeholder(s, 0))
		script_refuse(s->error, "the name of a variable");
	else if (s->in[0] == ':' && !is_in(s->in[1], "-=?+"))
		scan_arithmetic(s, '{', '}');
	else
		scan_operand(s, in_quotes);
	if (assigns)
		add_assignment(s, name, bare->data + start);
	copy_closing(s, "}");
}

/* Reads the commands of a substitution, and returns the carrier of their output. */
static struct carrier
scan_inner_commands(struct scanner *s, char closing)
{
	const struct scanner outer = *s;
	struct carrier output;

	snprintf(output.name, sizeof(output.name), "3%zu", s->how.outline->count);
	s->at.output = output;
	s->at.in_arithmetic = false;
	s->documents = NULL;
	s->document_count = 0;
	s->has_documents = false;
	s->substitutions++;
	s->scan_commands(s, closing);
	s->substitutions--;
	scan_drop_documents(s);
	s->documents = outer.documents;
	s->document_count = outer.document_count;
	s->has_documents |= outer.has_documents;
	s->at = outer.at;
	return output;
}

static void
scan_substitution(struct scanner *s, const char *closing, bool in_quotes)
{
	note_carrier(s, scan_inner_commands(s, *closing).name, !in_quotes);
	copy_closing(s, closing);
}

/* An item can pass through the pipe of <(...) just as through stdin, so it counts as input. */
static void
scan_process(struct scanner *s)
{
	scan_copy(s, 2);
	text_printf(&s->at.command->input, CARRIER_START "%s" CARRIER_END,
	    scan_inner_commands(s, ')').name);
	copy_closing(s, ")");
	note(s, "/dev/fd/0");
}

static void
scan_plain_dollar(struct scanner *s, bool in_quotes)
{
	/* zsh needs no braces around a modifier and a name, nor around a subscript. */
	if (is_in(s->in[1], "+=^~") && is_in(s->in[2], NAME_BYTES))
		judge_modifier(s, s->in[1]);
	if (scan_sees_placeholder(s, 1) || !is_in(s->in[1], NAME_BYTES "@*")) {
		scan_emit(s, scan_sees_placeholder(s, 1) ? "\\" : "");
		scan_literal(s, '\0');
		return;
	}
	scan_copy(s, 1);
	scan_variable(s, in_quotes);
	if (*s->in == '[')
		expose(s, EXPOSED_TO_EXPANSION);
}

static void
scan_dollar(struct scanner *s, bool in_quotes)
{
	if (s->in[1] == '#' && is_in(s->in[2], NAME_BYTES))
		expose(s, EXPOSED_TO_EXPANSION); /* in zsh a subscript may follow */
	if (scan_copy_if(s, "$((")) {
		scan_double_parentheses(s);
		note(s, "0");
	} else if (scan_copy_if(s, "$[")) {
		scan_brackets(s);
		note(s, "0");
	} else if (scan_copy_if(s, "$(")) {
		scan_substitution(s, ")", in_quotes);
	} else if (s->in[1] == '{' && is_in(s->in[2], " \t\n|")) {
		scan_copy(s, 3);
		scan_substitution(s, "}", in_quotes);
	} else if ((scan_sees_parameter(s) || !scan_sees_placeholder(s, 1)) &&
	    scan_copy_if(s, "${")) {
		scan_parameter(s, in_quotes);
	} else if (!in_quotes && scan_copy_if(s, "$'")) {
		scan_single_quotes(s, true);
	} else if (!scan_copy_if(s, "$$") && !scan_copy_if(s, "$#")) {
		scan_plain_dollar(s, in_quotes);
	}
}

/* Undoes the escapes of backquotes, and returns where the closing one stands. */
static const char *
read_backquotes(const char *in, bool in_quotes, struct text *commands)
{
	for (in++; *in != '\0' && *in != '`'; in++) {
		if (*in == '\\' && is_in(in[1], in_quotes ? "$`\\\"" : "$`\\"))
			in++;
		text_putc(commands, *in);
	}
	return in;
}

/* The commands are read in any case, but their copy is kept only if it has to differ. */
static void
scan_backquotes(struct scanner *s, bool in_quotes)
{
	struct text commands = { 0 };
	const char *start = s->in;
	const char *end = read_backquotes(start, in_quotes && s->at.repeats != NULL, &commands);
	const struct pipeline_stages *stages = s->how.stages;
	size_t size = s->out->text.size, holes = s->out->count;
	size_t stage_count = stages != NULL ? stages->count : 0;

	s->in = text_string(&commands);
	scan_emit(s, *s->in == '(' ? "$( " : "$(");
	note_carrier(s, scan_inner_commands(s, '\0').name, !in_quotes);
	scan_emit(s, strpbrk(text_string(&commands), "#\n") != NULL ? "\n)" : ")");
	s->is_unclosed |= *end != '`';
	s->in = end + (*end == '`');
	s->open_end = NULL;
	if (s->out->count == holes && (stages == NULL || stages->count == stage_count)) {
		text_resize(&s->out->text, size);
		text_add(&s->out->text, start, (size_t)(s->in - start));
	} else if (*end != '`') {
		scan_emit(s, "`"); /* it is still the shell's error */
	}
	text_free(&commands);
}

static bool
sees_process(const struct scanner *s)
{
	return is_in(s->in[0], "<>") && s->in[1] == '(';
}

static bool
scan_expansion(struct scanner *s, bool in_quotes)
{
	if (!is_in(*s->in, "$`") && (in_quotes || !sees_process(s)))
		return false;
	if (!scan_descend(s))
		return true;
	if (*s->in == '$')
		scan_dollar(s, in_quotes);
	else if (*s->in == '`')
		scan_backquotes(s, in_quotes);
	else
		scan_process(s);
	s->depth--;
	return true;
}

/* One step outside quotes.  Here a backslash keeps a placeholder as it is. */
static void
scan_unquoted(struct scanner *s)
{
	if ((s->at.in_arithmetic ? scan_placeholder(s, '"', "", "") :
	                           scan_placeholder(s, '\0', "\"", "\"")) ||
	    scan_expansion(s, false) || scan_copy_if(s, "\\\n"))
		return;
	if (scan_copy_if(s, "'")) {
		scan_single_quotes(s, false);
	} else if (scan_copy_if(s, "\"")) {
		while (scan_has_more(s) && *s->in != '"')
			scan_quoted(s);
		copy_closing(s, "\"");
	} else {
		s->is_unclosed |= scan_copy_if(s, "\\") && *s->in == '\0';
		scan_literal(s, '\0');
	}
}

/* The subscript in name[...]=value and in name=([...]=value) is arithmetic. */
static void
scan_subscript(struct scanner *s)
{
	size_t name = strspn(s->in, NAME_BYTES), length = strcspn(s->in, "=\n");

	if (s->in[name] != '[' || is_in(s->in[name + 1], name > 0 ? "" : " [") ||
	    scan_sees_placeholder(s, 0) || s->in[length] != '=' ||
	    (strstr(s->in, "]=") == NULL && strstr(s->in, "]+=") == NULL))
		return;
	do
		scan_literal(s, '\0');
	while (name-- > 0);
	scan_brackets(s);
}

/* Reads the elements of an array, after name=(. */
static void
scan_array(struct scanner *s)
{
	s->how.outline->has_arrays = true;
	while (scan_has_more(s) && *s->in != ')') {
		struct operand element = { 0 };

		s->quotes_are_uncertain |= *s->in == '#';
		if (*s->in == '#' && !scan_sees_placeholder(s, 0)) {
			scan_copy(s, strcspn(s->in, "\n"));
		} else if (scan_sees_word(s)) {
			scan_word(s, &element, *s->in == '[');
			text_putc(&element.bare.text, ' '); /* as when it is joined to the others */
			add_assignment(s, text_string(&s->at.operand->bare.text),
			    text_string(&element.bare.text));
		} else {
			scan_copy(s, 1);
		}
		word_free(&element.bare);
	}
}

/* Reads a pattern after its parenthesis.  In *(e:code:), zsh runs what follows the e, or a +. */
static void
scan_pattern(struct scanner *s)
{
	const struct word *bare = &s->at.operand->bare;
	size_t start = bare->text.size, holes = bare->count;

	for (size_t open = 0; scan_has_more(s) && (*s->in != ')' || open > 0); scan_unquoted(s)) {
		open += *s->in == '(';
		open -= *s->in == ')';
		s->quotes_are_uncertain |= *s->in == '#';
	}
	if (bare->count > holes &&
	    (bare->text.data[start] == '+' || strstr(bare->text.data + start, "e:") != NULL))
		script_refuse(s->error, "a glob qualifier");
}

/* Reads a parenthesis within a word, unless it is that of a function, as in name(). */
static bool
scan_parentheses(struct scanner *s)
{
	bool is_array = s->in[-1] == '=';

	if (*s->in != '(' || (!is_array && s->in[1 + strspn(s->in + 1, " \t")] == ')') ||
	    !scan_descend(s))
		return false;
	scan_copy(s, 1);
	s->needs_its_shell |= !is_array;
	(is_array ? scan_array : scan_pattern)(s);
	copy_closing(s, ")");
	s->depth--;
	return true;
}

bool
scan_sees_word(const struct scanner *s)
{
	return !is_in(*s->in, WORD_ENDS) || sees_process(s) || scan_sees_placeholder(s, 0);
}

void
scan_word(struct scanner *s, struct operand *operand, bool may_assign)
{
	const struct context outer = s->at;
	const char *start = s->in;
	size_t from = s->out->text.size, first_hole = s->out->count;
	bool repeats = false;

	s->at.operand = operand;
	s->at.repeats = &repeats;
	if (may_assign)
		scan_subscript(s);
	while (scan_has_more(s))
		if (scan_sees_word(s))
			scan_unquoted(s);
		else if (s->in == start || !scan_parentheses(s))
			break;
	if (repeats)
		word_repeat(s->out, from, first_hole);
	s->at = outer;
}
