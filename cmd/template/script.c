/*
 * A scanner that knows as much of the shell's grammar as it takes to tell which quotes are open.
 * It copies the script, one function for each context.  Items never enter the text, only the
 * names of variables do, so a script that is misread here can split a value but cannot run it.
 *
 * Two forms are rewritten when they hold a placeholder: `...` becomes $(...), and a quoted
 * here-document becomes an unquoted one with its special characters escaped.
 */
#include "template/script.h"

#include <bsd/string.h>
#include <stdlib.h>
#include <string.h>

#define WORD_ENDS " \t\n;&|<>()"

/* Text that is read again counts for many levels, since each can double the work. */
enum { MAX_DEPTH = 100, CODE_DEPTH = 15 };

struct here_document {
	struct text delimiter;
	size_t at, size; /* of the delimiter as it was written, in the output */
	bool quoted, strips_tabs;
	bool is_pending, is_code; /* its command has not ended; that is a shell, which runs it */
};

/* The shell word that is being copied. */
struct token {
	struct operand operand;
	bool repeats;
};

enum redirection { NO_REDIRECTION, TO_FILE, TO_DESCRIPTOR, FROM_FILE, FROM_STRING };

/* A list of commands: the whole script, or what a substitution holds. */
struct list {
	struct simple_command command;
	unsigned parentheses, braces, cases;
	bool in_definition;           /* between the parentheses of name() */
	bool owns_function;           /* the outermost function that is being defined began here */
	unsigned function_level;      /* the parentheses and braces that were open then */
	enum redirection redirection; /* whose target comes next */
	bool in_array, in_qualifier, in_comment;
	bool joins_streams; /* the command has had &>, which ends it in a POSIX shell */
	struct text here_string;
	struct text assigned;            /* the word before that array's parenthesis */
	struct here_document *documents; /* whose bodies follow the next newline */
	size_t document_count;
};

struct scanner {
	const char *in;
	struct word *out;
	struct syntax syntax;
	struct token *token; /* NULL in a here-document */
	struct text *body;   /* what a command gets from that document, with marks for items */
	bool in_arithmetic, uses_arguments, takes_argument, unclosed;
	bool in_function, several_values;
	bool in_operand; /* of ${name...} */
	bool in_doubt;   /* from here on, shells may disagree on which quotes are open */
	bool is_exotic; /* here, a shell that lacks bash's syntax would take a word for a command */
	bool needs_its_shell;
	unsigned depth;
	size_t taints; /* how many placeholders and variables with an item have gone by */
	struct hazards *hazards;
	struct text *error;
};

static void scan_list(struct scanner *s, char closing);
static bool scan_expansion(struct scanner *s, bool in_quotes);
static void scan_unquoted(struct scanner *s);

static bool
more(const struct scanner *s)
{
	return *s->in != '\0' && s->error->size == 0;
}

static bool
placeholder_ahead(const struct scanner *s, size_t skip)
{
	struct placeholder placeholder;

	return placeholder_at(s->in + skip, s->syntax, &placeholder) > 0;
}

void
script_refuse(struct text *error, const char *place)
{
	text_printf(
	    error, "a placeholder stands in %s, where the shell could run an item as code", place);
	if (strcmp(place, INNER_WEFT) == 0)
		text_puts(error, "; pass it after that weft's :::, and tell the two apart with -I");
}

static void
refuse(struct scanner *s, const char *context)
{
	if (s->error->size == 0)
		script_refuse(s->error, context);
}

static void
emit(struct scanner *s, const char *text)
{
	text_puts(&s->out->text, text);
}

static void
copy(struct scanner *s, size_t size)
{
	size = strnlen(s->in, size);
	/* In text that is parsed again, an item can end even a comment. */
	if (memchr(s->in, TAINT_MARK, size) != NULL || memchr(s->in, ITEM_MARK, size) != NULL)
		guard_parse(s->hazards->guard, '\0');
	text_add(&s->out->text, s->in, size);
	s->in += size;
}

static bool
copy_if(struct scanner *s, const char *prefix)
{
	if (strncmp(s->in, prefix, strlen(prefix)) != 0)
		return false;
	copy(s, strlen(prefix));
	return true;
}

static void
note(struct scanner *s, char byte)
{
	if (s->token != NULL && byte != '\0')
		text_putc(&s->token->operand.bare.text, byte);
	else if (s->body != NULL && byte != '\0')
		text_putc(s->body, byte);
}

static void
copy_literal(struct scanner *s)
{
	if (s->token != NULL)
		s->token->operand.has_text = true;
	note(s, *s->in);
	copy(s, 1);
}

/* In text that is parsed again, the quotes around an item decide which bytes are syntax. */
static void
copy_within(struct scanner *s, char quote)
{
	if (*s->in != TAINT_MARK && *s->in != ITEM_MARK) {
		copy_literal(s);
		return;
	}
	guard_parse(s->hazards->guard, quote);
	s->taints++;
	note(s, TAINT_MARK);
	if (s->token != NULL)
		s->token->operand.has_text = true;
	text_putc(&s->out->text, *s->in++);
}

static void
expose(struct scanner *s, enum exposure exposure)
{
	guard_expose(s->hazards->guard, exposure);
}

/* The word or expression gets text that the script does not spell out. */
static void
note_expansion(struct scanner *s, bool splits)
{
	if (s->in_arithmetic)
		expose(s, EXPOSED_TO_ARITHMETIC);
	if (s->token == NULL)
		return;
	s->token->operand.expands = true;
	s->token->operand.splits |= splits;
}

static void
note_item(struct scanner *s, struct placeholder placeholder)
{
	s->taints++;
	note_expansion(s, s->several_values && placeholder_is_every_value(placeholder));
	note(s, ITEM_MARK);
	if (s->in_arithmetic)
		guard_add_numbers(s->hazards->guard,
		    &(struct word){
		        .holes = &(struct hole){ .placeholder = placeholder }, .count = 1 });
	else if (s->token != NULL)
		word_add_hole(&s->token->operand.bare, placeholder);
}

/* A placeholder from -I can look like a part of a name. */
static size_t
name_length(const struct scanner *s)
{
	size_t length = 0;

	if (is_in(*s->in, "@*") || (*s->in == '0' && s->in[-1] != '{'))
		return 1;
	while (
	    is_in(s->in[length], NAME_BYTES) && (s->in[-1] == '{' || !placeholder_ahead(s, length)))
		length++;
	return length;
}

/* Copies the name that follows $ or ${.  Returns true if the variable may hold an item. */
static bool
scan_variable(struct scanner *s, bool in_quotes)
{
	bool is_argument = is_in(*s->in, "123456789@*");
	char *name = checked(strndup(s->in, name_length(s)));
	bool is_tainted = hazard_is_tainted(s->hazards, name);

	s->uses_arguments |= is_argument && !s->in_function;
	note_expansion(
	    s, !in_quotes || *name == '@' || strncmp(s->in + strlen(name), "[@", 2) == 0);
	if (s->token != NULL) {
		text_printf(&s->token->operand.bare.text, "$%s", name);
		s->token->operand.is_mixed |= hazard_is_mixed(s->hazards, name);
	}
	copy(s, strlen(name));
	free(name);
	return is_tainted;
}

static void
note_taint(struct scanner *s)
{
	s->taints++;
	note(s, TAINT_MARK);
}

static void
copy_closing(struct scanner *s, const char *closing)
{
	s->unclosed |= !copy_if(s, closing);
}

/* As a rule its whole word repeats.  Under -m it repeats alone, unless the script had it quoted. */
static void
repeat_last_hole(struct scanner *s, bool has_own_quotes)
{
	struct hole *hole = &s->out->holes[s->out->count - 1];
	size_t quotes = has_own_quotes && s->syntax.lacks_context;

	if (s->token != NULL && quotes == 0) {
		s->token->repeats = true;
		return;
	}
	hole->repeats = true;
	hole->from = hole->at - quotes;
	hole->to = hole->at + quotes;
}

static struct setting
setting_here(const struct scanner *s, const char *before, const char *after)
{
	struct setting setting = { .quote = *before == '\0' ? '"' :
		    *before == '"'                          ? '\0' :
		                                              '\'',
		.before = (unsigned char)strlen(before),
		.after = (unsigned char)strlen(after) };

	setting.is_doubtful = s->in_doubt || s->in_operand || s->in_arithmetic ||
	    s->token == NULL || setting.before != setting.after;
	return setting;
}

/* before and after lead from the quotes that are open into double quotes, and back. */
static bool
scan_placeholder(struct scanner *s, const char *before, const char *after)
{
	struct placeholder placeholder;
	size_t length = placeholder_at(s->in, s->syntax, &placeholder);

	if (length == 0)
		return false;
	if (placeholder_is_text(placeholder))
		note_item(s, placeholder);
	else
		note(s, '0');
	emit(s, before);
	word_add_hole(s->out, placeholder);
	s->out->holes[s->out->count - 1].setting = setting_here(s, before, after);
	s->needs_its_shell |= s->is_exotic;
	emit(s, after);
	if (placeholder_is_every_value(placeholder))
		repeat_last_hole(s, *before == '"');
	s->in += length;
	return true;
}

/* ${1} and ${#} are the shell's, although a placeholder seems to follow the dollar. */
static bool
at_parameter(const struct scanner *s)
{
	return s->in[0] == '$' && s->in[1] == '{' && is_in(s->in[2], NAME_BYTES "#!@*?$-");
}

static void
scan_single_quotes(struct scanner *s, bool escapes)
{
	while (more(s) && *s->in != '\'') {
		if (scan_placeholder(s, "'\"", escapes ? "\"$'" : "\"'"))
			continue;
		s->needs_its_shell |= escapes && strncmp(s->in, "\\'", 2) == 0;
		if (at_parameter(s) || (escapes && *s->in == '\\' && !placeholder_ahead(s, 1)))
			copy_literal(s);
		copy_within(s, escapes ? '"' : '\'');
	}
	copy_closing(s, "'");
}

/* One step between double quotes or in a here-document. */
static void
scan_quoted(struct scanner *s)
{
	if (scan_placeholder(s, "", "") || scan_expansion(s, true))
		return;
	if (*s->in == '\\' && placeholder_ahead(s, 1))
		emit(s, "\\");
	else if (*s->in == '\\')
		copy(s, 1);
	copy_within(s, s->token != NULL && !s->in_arithmetic ? '"' : '\0');
}

static void
scan_double_quotes(struct scanner *s)
{
	while (more(s) && *s->in != '"')
		scan_quoted(s);
	copy_closing(s, "\"");
}

/* Stops before the closing byte that matches an opening one which was just copied. */
static void
scan_arithmetic(struct scanner *s, char opening, char closing)
{
	bool was_arithmetic = s->in_arithmetic;
	size_t open = 0;

	s->in_arithmetic = true;
	while (more(s) && (*s->in != closing || open > 0)) {
		open += *s->in == opening;
		open -= *s->in == closing;
		if (is_in(*s->in, NAME_BYTES) && !is_in(*s->in, "0123456789"))
			expose(s, EXPOSED_TO_ARITHMETIC);
		s->hazards->has_subscripts |= *s->in == '[';
		s->in_doubt |= is_in(*s->in, "'\"#") && !placeholder_ahead(s, 0);
		scan_quoted(s);
	}
	s->in_arithmetic = was_arithmetic;
}

static void
scan_brackets(struct scanner *s)
{
	s->hazards->has_subscripts |= !is_in(*s->in, "@*");
	scan_arithmetic(s, '[', ']');
	copy_closing(s, "]");
}

static void
scan_double_parentheses(struct scanner *s)
{
	scan_arithmetic(s, '(', ')');
	copy_closing(s, ")");
	scan_arithmetic(s, '(', ')'); /* empty, unless they were two subshells after all */
	copy_closing(s, ")");
}

/* What follows the operator in ${name...}.  In a pattern, single quotes always quote. */
static void
scan_operand(struct scanner *s, bool in_quotes)
{
	bool plain_apostrophes = in_quotes && !is_in(*s->in, "#%/^,");
	bool was_operand = s->in_operand;

	s->in_operand = true;
	while (more(s) && *s->in != '}') {
		s->in_doubt |= is_in(*s->in, "'\"");
		if (plain_apostrophes && *s->in == '\'')
			copy_literal(s);
		else
			scan_unquoted(s);
	}
	s->in_operand = was_operand;
}

/* Copies what stands before the name in ${name}.  Returns false if that makes it a number. */
static bool
scan_modifiers(struct scanner *s)
{
	if (is_in(*s->in, "#?$-")) {
		note(s, '0');
		copy(s, 1);
		return false;
	}
	/* Indirection, and the flags of zsh, of which ~ lets a pattern run a command. */
	if (copy_if(s, "!"))
		expose(s, EXPOSED_TO_ARITHMETIC);
	else if (!is_in(*s->in, NAME_BYTES "@*"))
		expose(s, EXPOSED_TO_EXPANSION);
	if (*s->in == '~')
		guard_parse(s->hazards->guard, '\0');
	return true;
}

static void
scan_parameter(struct scanner *s, bool in_quotes)
{
	const char *name = s->in;
	bool is_tainted = false, assigns;
	size_t taints = s->taints;

	if (scan_modifiers(s))
		is_tainted = scan_variable(s, in_quotes);
	else
		copy(s, strspn(s->in, NAME_BYTES));
	if (copy_if(s, "["))
		scan_brackets(s);
	if (strncmp(s->in, "@P", 2) == 0)
		expose(s, EXPOSED_TO_EXPANSION);
	if (is_tainted && strncmp(s->in, "@Q", 2) != 0)
		note_taint(s);
	assigns = s->in[strspn(s->in, ":")] == '=';
	if (*s->in == '{' && placeholder_ahead(s, 0))
		refuse(s, "the name of a variable");
	else if (s->in[0] == ':' && !is_in(s->in[1], "-=?+"))
		scan_arithmetic(s, '{', '}');
	else
		scan_operand(s, in_quotes);
	if (assigns)
		hazard_assign(s->hazards, name,
		    &(struct operand){
		        .has_text = true, .expands = true, .is_tainted = s->taints > taints });
	copy_closing(s, "}");
}

/*
 * Reads code that the script keeps as text, only to learn what it does to values.  Returns true if
 * it uses $1 or the like.
 */
static bool
follow_code(struct scanner *s, const char *code)
{
	char *kept = checked(strdup(code)), scope[sizeof(s->hazards->scope)];
	struct word copy = { 0 };
	struct text error = { 0 };
	struct scanner inner = { .in = kept,
		.out = &copy,
		.syntax.none = true,
		.error = &error,
		.depth = s->depth + CODE_DEPTH,
		.hazards = s->hazards };

	memcpy(scope, s->hazards->scope, sizeof(scope));
	if (inner.depth < MAX_DEPTH)
		scan_list(&inner, '\0');
	if (inner.depth >= MAX_DEPTH || error.size > 0)
		guard_parse(s->hazards->guard, '\0');
	memcpy(s->hazards->scope, scope, sizeof(scope));
	s->taints += inner.taints;
	word_free(&copy);
	text_free(&error);
	free(kept);
	return inner.uses_arguments;
}

/* How much had gone by when a substitution began. */
struct tally {
	size_t taints, echoes;
};

static struct tally
tally_of(const struct scanner *s)
{
	return (struct tally){ s->taints, s->hazards->echoes };
}

/* A command's output may repeat an item that it was given. */
static void
note_output(struct scanner *s, struct tally before, bool in_quotes)
{
	note_expansion(s, !in_quotes);
	note(s, s->taints > before.taints ? TAINT_MARK : '$');
	if (s->token != NULL)
		s->token->operand.is_mixed |= s->hazards->echoes > before.echoes;
}

static void
scan_substitution(struct scanner *s, const char *closing, bool in_quotes)
{
	const char *start = s->in;
	struct tally before = tally_of(s);

	scan_list(s, *closing);
	if (strncmp(start, "printf ", strlen("printf ")) == 0 &&
	    memmem(start, (size_t)(s->in - start), "%q", 2) != NULL &&
	    s->hazards->echoes == before.echoes)
		s->taints = before.taints; /* quoted for eval */
	copy_closing(s, closing);
	note_output(s, before, in_quotes);
}

static void
scan_process(struct scanner *s)
{
	struct tally before = tally_of(s);

	copy(s, 2);
	scan_list(s, ')');
	copy_closing(s, ")");
	if (s->taints > before.taints)
		hazard_taint(s->hazards, ANY_STREAM);
	if (s->token != NULL)
		s->token->operand.is_stream |= s->hazards->echoes > before.echoes;
}

static void
scan_plain_dollar(struct scanner *s, bool in_quotes)
{
	if (placeholder_ahead(s, 1) || !is_in(s->in[1], NAME_BYTES "@*")) {
		emit(s, placeholder_ahead(s, 1) ? "\\" : "");
		copy_literal(s);
		return;
	}
	copy(s, 1);
	if (scan_variable(s, in_quotes))
		note_taint(s);
	if (*s->in == '[') /* a subscript, in zsh */
		expose(s, EXPOSED_TO_EXPANSION);
}

static void
scan_dollar(struct scanner *s, bool in_quotes)
{
	/* zsh needs no braces around a modifier and a name. */
	if (is_in(s->in[1], "#+=^~") && is_in(s->in[2], NAME_BYTES))
		expose(s, EXPOSED_TO_EXPANSION);
	if (s->in[1] == '~' && is_in(s->in[2], NAME_BYTES))
		guard_parse(s->hazards->guard, '\0');
	if (copy_if(s, "$((")) {
		scan_double_parentheses(s);
	} else if (copy_if(s, "$(")) {
		scan_substitution(s, ")", in_quotes);
	} else if (copy_if(s, "${ ") || copy_if(s, "${|")) {
		scan_substitution(s, "}", in_quotes);
	} else if (copy_if(s, "$[")) {
		scan_brackets(s);
	} else if (at_parameter(s) || (s->in[1] == '{' && !placeholder_ahead(s, 1))) {
		copy(s, 2);
		scan_parameter(s, in_quotes);
	} else if (!in_quotes && copy_if(s, "$'")) {
		scan_single_quotes(s, true);
	} else if (!copy_if(s, "$$") && !copy_if(s, "$#")) {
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

static void
scan_backquotes(struct scanner *s, bool in_quotes)
{
	struct text commands = { 0 };
	const char *end = read_backquotes(s->in, in_quotes && s->token != NULL, &commands);
	struct tally before = tally_of(s);

	if (*end == '`' && placeholder_within(text_string(&commands), s->syntax)) {
		s->in = text_string(&commands);
		emit(s, "$( ");
		scan_list(s, '\0');
		emit(s, strpbrk(text_string(&commands), "#\n") != NULL ? "\n)" : ")");
		s->in = end + 1;
	} else {
		if (follow_code(s, text_string(&commands)) && !s->in_function)
			s->uses_arguments = true;
		text_add(&s->out->text, s->in, (size_t)(end - s->in));
		s->in = end;
		copy_closing(s, "`");
	}
	note_output(s, before, in_quotes);
	text_free(&commands);
}

static bool
scan_expansion(struct scanner *s, bool in_quotes)
{
	bool substitutes_process = !in_quotes && is_in(s->in[0], "<>") && s->in[1] == '(';

	if (!is_in(*s->in, "$`") && !substitutes_process)
		return false;
	if (s->depth++ == MAX_DEPTH) {
		text_printf(s->error, "the script nests more than %d levels deep", MAX_DEPTH);
	} else if (substitutes_process) {
		scan_process(s);
	} else if (*s->in == '$') {
		scan_dollar(s, in_quotes);
	} else {
		scan_backquotes(s, in_quotes);
	}
	s->depth--;
	return true;
}

/* One step outside quotes.  Here a backslash keeps a placeholder as it is. */
static void
scan_unquoted(struct scanner *s)
{
	const char *quote = s->in_arithmetic ? "" : "\"";

	if (scan_placeholder(s, quote, quote) || scan_expansion(s, false) || copy_if(s, "\\\n"))
		return;
	if (copy_if(s, "'")) {
		scan_single_quotes(s, false);
	} else if (copy_if(s, "\"")) {
		scan_double_quotes(s);
	} else {
		s->unclosed |= copy_if(s, "\\") && *s->in == '\0';
		copy_within(s, '\0');
	}
}

/* The subscript in name[...]=value and in name=([...]=value) is arithmetic. */
static void
scan_subscript(struct scanner *s, const struct list *list)
{
	size_t name = strspn(s->in, NAME_BYTES);

	if (s->in[name] != '[' || list->redirection != NO_REDIRECTION || placeholder_ahead(s, 0))
		return;
	if (name > 0 ? !hazard_before_name(&list->command) : !list->in_array)
		return;
	if (strstr(s->in, "]=") == NULL && strstr(s->in, "]+=") == NULL)
		return;
	while (name-- > 0)
		copy_literal(s);
	copy_literal(s);
	scan_brackets(s);
}

/* In a function, $1 is its own argument and not the script's. */
static void
begin_function(struct scanner *s, struct list *list, unsigned level)
{
	if (s->in_function)
		return;
	s->in_function = list->owns_function = true;
	list->function_level = level;
	*s->hazards->scope = '\0';
}

/* From an inner function on, it is not known whose arguments are meant. */
static void
name_function(struct scanner *s, const char *name)
{
	char *scope = s->hazards->scope;

	hazard_define(s->hazards, name);
	if (*name == '\0' || (*scope != '\0' && strcmp(scope, name) != 0))
		name = ANY_FUNCTION;
	strlcpy(scope, name, sizeof(s->hazards->scope));
}

static void
end_function(struct scanner *s, struct list *list)
{
	s->in_function = list->owns_function = false;
	strlcpy(s->hazards->scope, s->syntax.none ? ANY_FUNCTION : "", sizeof(s->hazards->scope));
}

/* After a closing brace or parenthesis. */
static void
end_group(struct scanner *s, struct list *list)
{
	if (list->owns_function && list->parentheses + list->braces <= list->function_level)
		end_function(s, list);
}

static void
follow_keyword(struct scanner *s, struct list *list, const char *word)
{
	list->cases += strcmp(word, "case") == 0;
	s->in_doubt |= list->cases > 0 && s->depth > 0;
	list->cases -= strcmp(word, "esac") == 0 && list->cases > 0;
	list->braces += strcmp(word, "{") == 0;
	if (strcmp(word, "function") == 0)
		begin_function(s, list, list->parentheses + list->braces);
	if (strcmp(word, "}") == 0 && list->braces > 0) {
		list->braces--;
		end_group(s, list);
	}
}

/* Such code, as that of a trap, may see the arguments of any function. */
static void
follow_anywhere(struct scanner *s, const char *code)
{
	char scope[sizeof(s->hazards->scope)];

	memcpy(scope, s->hazards->scope, sizeof(scope));
	strlcpy(s->hazards->scope, ANY_FUNCTION, sizeof(scope));
	follow_code(s, code);
	memcpy(s->hazards->scope, scope, sizeof(scope));
}

static void
judge_word(struct scanner *s, struct list *list, const struct operand *operand)
{
	const char *word = text_string(&operand->bare.text), *code;

	if (hazard_before_name(&list->command))
		follow_keyword(s, list, word);
	else if (strcmp(list->command.name, "function") == 0 && list->command.operands == 0)
		name_function(s, word);
	else if (strcmp(list->command.name, "function") == 0)
		list->braces += strcmp(word, "{") == 0;
	/* zsh runs what follows e or + in a pattern such as *(e:code:). */
	if (list->in_qualifier && operand->bare.count > 0 &&
	    (*word == '+' || strstr(word, "e:") != NULL))
		refuse(s, "a glob qualifier");
	if ((code = hazard_add_word(&list->command, s->hazards, operand)) != NULL)
		follow_anywhere(s, code);
	text_resize(&list->assigned, 0);
	text_puts(&list->assigned, word);
}

/* bash expands the target of >& twice. */
static void
judge_duplication(struct scanner *s, const struct operand *operand)
{
	if (operand->bare.count > 0)
		refuse(s, "the target of >&");
	if (operand->expands)
		expose(s, EXPOSED_TO_EXPANSION);
}

/* A here-document or here-string has an item in it. */
static void
note_input(struct scanner *s)
{
	hazard_taint(s->hazards, ANY_STREAM);
	s->hazards->echoes++;
}

static void
judge_target(struct scanner *s, struct list *list, const struct operand *operand)
{
	if (list->redirection == TO_DESCRIPTOR)
		judge_duplication(s, operand);
	else if (list->redirection == TO_FILE)
		hazard_write(s->hazards, operand, s->taints > 0);
	else if (list->redirection == FROM_FILE)
		hazard_read(&list->command, s->hazards, operand);
	else
		text_puts(&list->here_string, text_string(&operand->bare.text));
	if (list->redirection == FROM_STRING && operand->is_tainted)
		note_input(s);
	if (list->redirection == FROM_FILE && operand->is_stream)
		text_putc(&list->here_string, TAINT_MARK);
}

static bool
in_word(const struct scanner *s)
{
	return !is_in(*s->in, WORD_ENDS) || (is_in(s->in[0], "<>") && s->in[1] == '(') ||
	    placeholder_ahead(s, 0);
}

static void
scan_word(struct scanner *s, struct list *list)
{
	size_t from = s->out->text.size, first_hole = s->out->count, taints = s->taints;
	bool is_descriptor =
	    !is_in(*s->in, "<>") && is_in(s->in[strspn(s->in, "0123456789")], "<>");
	bool was_exotic = s->is_exotic;
	struct token token = { 0 };

	s->is_exotic = was_exotic || hazard_in_condition(&list->command) ||
	    (list->joins_streams && list->redirection == NO_REDIRECTION);
	s->token = &token;
	scan_subscript(s, list);
	while (more(s) && in_word(s))
		scan_unquoted(s);
	s->token = NULL;
	s->is_exotic = was_exotic;
	if (token.repeats)
		word_repeat(s->out, from, first_hole);
	token.operand.is_tainted = s->taints > taints;
	if (list->redirection != NO_REDIRECTION)
		judge_target(s, list, &token.operand);
	else if (list->in_array)
		hazard_assign(s->hazards, text_string(&list->assigned), &token.operand);
	else if (!is_descriptor)
		judge_word(s, list, &token.operand);
	if (s->hazards->refusal != NULL)
		refuse(s, s->hazards->refusal);
	list->redirection = NO_REDIRECTION;
	word_free(&token.operand.bare);
}

static void
scan_delimiter(struct scanner *s, struct list *list)
{
	struct here_document document = { .strips_tabs = copy_if(s, "-"), .is_pending = true };
	char quote = '\0';

	copy(s, strspn(s->in, " \t"));
	document.at = s->out->text.size;
	for (; more(s) && (quote != '\0' || !is_in(*s->in, WORD_ENDS)); copy(s, 1)) {
		if (quote != '\0' ? *s->in == quote : is_in(*s->in, "'\"")) {
			quote ^= *s->in;
			continue;
		}
		if (quote == '\0' && s->in[0] == '\\' && s->in[1] != '\0')
			copy(s, 1);
		text_putc(&document.delimiter, *s->in);
	}
	document.size = s->out->text.size - document.at;
	document.quoted = document.size != document.delimiter.size;
	list->documents = grow(list->documents, list->document_count, sizeof(document));
	list->documents[list->document_count++] = document;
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
	char *written = s->out->text.data + document->at;

	if (delimiter.size == 0 || strspn(delimiter.data, NAME_BYTES) != delimiter.size) {
		text_puts(s->error, "a here-document with a placeholder must end in a plain name");
		return;
	}
	memset(written, ' ', document->size);
	memcpy(written, delimiter.data, delimiter.size);
	while (more(s)) {
		if (scan_placeholder(s, "", ""))
			continue;
		emit(s, is_in(*s->in, "$`\\") ? "\\" : "");
		if (at_parameter(s))
			copy_literal(s);
		copy_literal(s);
	}
}

static void
scan_body(struct scanner *s, const struct here_document *document)
{
	const char *end = body_end(s->in, document);
	struct text body = { 0 }, given = { 0 };
	size_t taints = s->taints;

	s->body = &given;
	text_add(&body, s->in, (size_t)(end - s->in));
	s->in = text_string(&body);
	if (document->quoted && !placeholder_within(s->in, s->syntax))
		while (more(s))
			copy_literal(s);
	else if (document->quoted)
		scan_quoted_body(s, document);
	while (more(s))
		scan_quoted(s);
	s->body = NULL;
	if (s->taints > taints)
		note_input(s);
	if (document->is_code)
		follow_anywhere(s, text_string(&given));
	s->in = end;
	s->needs_its_shell |= *end == '\0';
	s->in_doubt = true;
	copy(s, strcspn(s->in, "\n") + 1);
	text_free(&given);
	text_free(&body);
}

static void
scan_bodies(struct scanner *s, struct list *list)
{
	for (size_t i = 0; i < list->document_count; i++) {
		s->needs_its_shell |= !more(s);
		if (more(s))
			scan_body(s, &list->documents[i]);
		text_free(&list->documents[i].delimiter);
	}
	list->document_count = 0;
}

static void
scan_redirection(struct scanner *s, struct list *list)
{
	if (copy_if(s, "<<<")) {
		list->redirection = FROM_STRING;
	} else if (copy_if(s, "<<")) {
		scan_delimiter(s, list);
	} else if (copy_if(s, ">&")) {
		list->redirection = TO_DESCRIPTOR;
	} else if (copy_if(s, "<&")) {
		list->redirection =
		    TO_FILE; /* as good as: it is not evaluated, and names no file */
	} else {
		list->joins_streams |= *s->in == '&';
		list->redirection = *s->in == '<' ? FROM_FILE : TO_FILE;
		copy(s, 1);
		copy(s, is_in(*s->in, "&|>"));
	}
}

/* Only now is it known whether the command is a shell that runs what it is given on stdin. */
static void
end_command(struct scanner *s, struct list *list)
{
	bool runs_input = hazard_runs_its_input(&list->command);

	for (size_t i = list->document_count; i-- > 0 && list->documents[i].is_pending;) {
		list->documents[i].is_code = runs_input;
		list->documents[i].is_pending = false;
	}
	if (runs_input && list->here_string.size > 0)
		follow_anywhere(s, list->here_string.data);
	text_free(&list->here_string);
	list->joins_streams = false;
	hazard_end_command(&list->command, s->hazards);
}

static void
scan_separator(struct scanner *s, struct list *list)
{
	const struct text *out = &s->out->text;
	char separator = *s->in;

	if (separator == '(') {
		list->parentheses++;
		list->in_array = out->size > 0 && out->data[out->size - 1] == '=';
		list->in_qualifier =
		    out->size > 0 && !is_in(out->data[out->size - 1], WORD_ENDS "=");
		s->hazards->has_arrays |= list->in_array;
		list->in_definition = !list->in_array && s->in[1 + strspn(s->in + 1, " ")] == ')';
		if (list->in_definition) {
			begin_function(s, list, list->parentheses + list->braces - 1);
			name_function(s, list->command.previous);
		}
	} else if (separator == ')') {
		list->parentheses -= list->parentheses > 0;
		if (!list->in_definition && list->cases == 0)
			end_group(s, list);
		list->in_array = list->in_qualifier = list->in_definition = false;
	}
	if (!copy_if(s, "||")) {
		if (separator == '|' && s->taints > 0)
			hazard_taint(s->hazards, ANY_STREAM);
		copy(s, 1);
	}
	if (!hazard_in_condition(&list->command))
		end_command(s, list);
	if (separator == '\n')
		scan_bodies(s, list);
}

/* A POSIX shell takes it for a command in two subshells. */
static void
scan_arithmetic_command(struct scanner *s)
{
	s->needs_its_shell = true;
	scan_double_parentheses(s);
}

static void
scan_token(struct scanner *s, struct list *list)
{
	list->in_comment = *s->in == '#' && !placeholder_ahead(s, 0);
	if (copy_if(s, " ") || copy_if(s, "\t") || copy_if(s, "\\\n"))
		return;
	if (!s->syntax.none && hazard_before_name(&list->command) && !is_in(*s->in, ";&|)\n"))
		guard_reach(s->hazards->guard, s->in);
	s->in_doubt |= list->in_comment && (s->depth > 0 || list->parentheses > 0);
	if (list->in_comment)
		copy(s, strcspn(s->in, "\n"));
	else if (in_word(s))
		scan_word(s, list);
	else if (is_in(*s->in, "<>") || strncmp(s->in, "&>", 2) == 0)
		scan_redirection(s, list);
	else if (!hazard_in_condition(&list->command) && copy_if(s, "(("))
		scan_arithmetic_command(s);
	else
		scan_separator(s, list);
}

/* The parenthesis of a case pattern closes no list. */
static bool
at_closing(const struct scanner *s, const struct list *list, char closing)
{
	return *s->in == closing && list->parentheses + list->cases == 0;
}

static void
scan_list(struct scanner *s, char closing)
{
	struct token *token = s->token;
	struct text *body = s->body;
	bool in_arithmetic = s->in_arithmetic;
	struct list list = { 0 };

	s->body = NULL;
	s->token = NULL;
	s->in_arithmetic = false;
	while (more(s) && !at_closing(s, &list, closing))
		scan_token(s, &list);
	s->takes_argument = list.redirection != NO_REDIRECTION ||
	    (!list.in_comment && !hazard_before_name(&list.command));
	end_command(s, &list);
	s->needs_its_shell |= list.document_count > 0;
	for (size_t i = 0; i < list.document_count; i++)
		text_free(&list.documents[i].delimiter);
	free(list.documents);
	text_free(&list.assigned);
	if (list.owns_function)
		end_function(s, &list);
	s->body = body;
	s->token = token;
	s->in_arithmetic = in_arithmetic;
}

bool
script_parse(struct word *word, const char *script, struct syntax syntax, bool several_values,
    struct hazards *hazards, struct script_facts *facts, struct text *error)
{
	struct scanner s;
	size_t known;

	/* In a loop or a function, a variable can be used above the line that fills it. */
	do {
		known = hazard_knowledge(hazards);
		word_free(word);
		text_resize(&hazards->functions, 0);
		s = (struct scanner){ .in = script,
			.out = word,
			.syntax = syntax,
			.several_values = several_values,
			.hazards = hazards,
			.error = error };
		scan_list(&s, '\0');
	} while (hazard_knowledge(hazards) > known);
	facts->uses_arguments = s.uses_arguments;
	facts->takes_argument = s.takes_argument && !s.unclosed;
	facts->stands_alone = !s.unclosed && !s.needs_its_shell;
	return error->size == 0;
}
