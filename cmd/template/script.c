/*
 * Follows the grammar of commands, loosely: what no shell would accept is copied as it is, for the
 * shell to complain of.  Items never enter the text, only the names of variables do, so a script
 * that is misread here can split a value but cannot run it.
 */
#include "template/script.h"

#include <string.h>

#include "template/document.h"
#include "template/quoting.h"
#include "template/stages.h"

static void scan_list(struct scanner *s);
static void scan_command(struct scanner *s);

static void
scan_blanks(struct scanner *s)
{
	while (scan_copy_if(s, " ") || scan_copy_if(s, "\t") || scan_copy_if(s, "\\\n"))
		continue;
}

static bool
sees_comment(const struct scanner *s)
{
	return *s->in == '#' && !scan_sees_placeholder(s, 0);
}

/* Blanks, comments and newlines. */
static void
scan_space(struct scanner *s)
{
	for (scan_blanks(s); scan_has_more(s); scan_blanks(s)) {
		s->quotes_are_uncertain |= sees_comment(s) && s->depth > 0;
		if (sees_comment(s))
			scan_copy(s, strcspn(s->in, "\n"));
		else if (scan_copy_if(s, "\n"))
			scan_bodies(s);
		else
			break;
	}
}

static bool
sees_keyword(const struct scanner *s, const char *keywords)
{
	struct span word = { s->in, strcspn(s->in, WORD_ENDS) };

	return span_is_one_of(word, keywords) && !scan_sees_placeholder(s, 0);
}

static bool
scan_keyword(struct scanner *s, const char *keywords)
{
	if (!sees_keyword(s, keywords))
		return false;
	scan_copy(s, strcspn(s->in, WORD_ENDS));
	scan_blanks(s);
	return true;
}

static bool
sees_operand(const struct scanner *s)
{
	return scan_has_more(s) && scan_sees_word(s) && !sees_comment(s);
}

/* A word that the shell takes as data, whatever it holds. */
static void
scan_data(struct scanner *s)
{
	struct operand operand = { 0 };

	scan_word(s, &operand, false);
	word_free(&operand.bare);
	scan_blanks(s);
}

static void
scan_operand(struct scanner *s, bool may_assign)
{
	struct operand operand = { 0 };

	scan_word(s, &operand, may_assign);
	*command_add_word(s->at.command) = operand;
	scan_blanks(s);
}

static bool
sees_redirection(const struct scanner *s)
{
	const char *at = s->in + strspn(s->in, DIGITS);

	return !scan_sees_placeholder(s, 0) &&
	    ((is_in(*at, "<>") && at[1] != '(') || has_prefix(s->in, "&>"));
}

/* bash expands the target of >& twice. */
static void
judge_duplication(struct scanner *s, const struct word *target)
{
	if (target->count > 0)
		script_refuse(s->error, "the target of >&");
	if (bare_expands(text_string(&target->text)))
		guard_expose(s->how.guard, EXPOSED_TO_EXPANSION, s->at.command);
}

/* Returns false if its target is missing. */
static bool
scan_redirection(struct scanner *s)
{
	struct operand target = { 0 };
	const char *sign = s->in + strspn(s->in, DIGITS);
	bool is_string = has_prefix(sign, "<<<"), has_target;

	scan_copy(s, (size_t)(sign - s->in));
	if (!is_string && scan_copy_if(s, "<<")) {
		scan_delimiter(s);
		scan_blanks(s);
		return true;
	}
	scan_copy(s, is_string ? 3 : 1 + (size_t)is_in(sign[1], "&|>"));
	scan_copy(s, *sign == '&' && *s->in == '>');
	scan_blanks(s);
	has_target = scan_has_more(s);
	scan_word(s, &target, false);
	if (is_string)
		text_printf(&s->at.command->input, "%s\n", text_string(&target.bare.text));
	else if (has_prefix(sign, ">&"))
		judge_duplication(s, &target.bare);
	else
		s->how.outline->keeps_output |= *sign != '<';
	s->at.is_bash_syntax |= *sign == '&';
	word_free(&target.bare);
	scan_blanks(s);
	return has_target;
}

static bool
scan_empty_parentheses(struct scanner *s)
{
	if (*s->in != '(' || s->in[1 + strspn(s->in + 1, " \t")] != ')')
		return false;
	scan_copy(s, strcspn(s->in, ")") + 1);
	return true;
}

/* The command's words have turned out to name a function. */
static void
scan_function(struct scanner *s)
{
	const struct command *names = s->at.command;

	s->at.carriers = carriers_of(names->count == 1 ? command_word(names, 0) : ANY_FUNCTION);
	s->at.output = s->at.carriers.output;
	s->at.in_function = true;
	scan_space(s);
	scan_command(s);
}

/* Reads the words and redirections of a simple command. */
static void
scan_simple(struct scanner *s)
{
	const struct command *command = s->at.command;
	size_t exec_at = 0, exec_count = 0;
	bool has_target = true, has_name = false;

	while (scan_has_more(s) && (sees_redirection(s) || sees_operand(s))) {
		if (sees_redirection(s)) {
			has_target = scan_redirection(s);
		} else if (s->how.stages != NULL && !has_name && sees_keyword(s, "exec")) {
			exec_at = stages_replace_exec(s);
			exec_count = command->count;
			scan_blanks(s);
		} else {
			/* As in exec {fd}>file, which has no program. */
			exec_count += exec_count > 0 && *s->in == '{' &&
			    !scan_sees_placeholder(s, 0) &&
			    is_in(s->in[strcspn(s->in, WORD_ENDS)], "<>");
			scan_operand(s, !has_name);
			has_name = has_name ||
			    (!bare_is_assignment(command_word(command, command->count - 1)) &&
			        command_name(command) < command->count);
		}
	}
	if (exec_count > 0 && exec_count == command->count)
		stages_restore_exec(s, exec_at);
	if (has_name || !has_target)
		s->open_end = s->in;
	if (scan_empty_parentheses(s))
		scan_function(s);
}

/* Between [[ and ]] the operators of the shell are a part of the expression. */
static void
scan_condition(struct scanner *s)
{
	s->at.is_bash_syntax = true;
	for (; scan_has_more(s) && !sees_keyword(s, "]]"); scan_space(s))
		if (scan_sees_word(s))
			scan_operand(s, false);
		else
			scan_copy(s, 1);
	s->is_unbalanced |= !scan_keyword(s, "]]");
}

static void
scan_compound(struct scanner *s, const char *closing)
{
	scan_list(s);
	s->is_unbalanced |= !scan_copy_if(s, closing);
}

static void
scan_loop(struct scanner *s)
{
	scan_operand(s, false);
	if (scan_copy_if(s, "(("))
		scan_double_parentheses(s);
	while (sees_operand(s) && !(s->at.command->count <= 2 && sees_keyword(s, "do")))
		scan_operand(s, false);
	scan_copy_if(s, ";");
	scan_space(s);
	scan_compound(s, scan_keyword(s, "{") ? "}" : "done");
}

/* Some shells take the parenthesis after a pattern for the end of a substitution. */
static void
scan_case(struct scanner *s)
{
	s->quotes_are_uncertain |= s->substitutions > 0;
	scan_data(s);
	scan_space(s);
	s->is_unbalanced |= !scan_keyword(s, "in");
	for (scan_space(s); scan_has_more(s) && !sees_keyword(s, "esac"); scan_space(s)) {
		scan_copy_if(s, "(");
		for (scan_blanks(s); sees_operand(s) || scan_copy_if(s, "|"); scan_blanks(s))
			scan_data(s);
		if (!scan_copy_if(s, ")"))
			break;
		scan_list(s);
		scan_copy(s, strspn(s->in, ";&|"));
	}
	s->is_unbalanced |= !scan_keyword(s, "esac");
}

static void
scan_named_function(struct scanner *s)
{
	while (sees_operand(s) && !sees_keyword(s, "{"))
		scan_operand(s, false);
	scan_empty_parentheses(s);
	scan_function(s);
}

static void
scan_any_compound(struct scanner *s)
{
	if (scan_copy_if(s, "((")) {
		s->needs_its_shell = true; /* for a POSIX shell, a command in two subshells */
		scan_double_parentheses(s);
	} else if (*s->in == '(' && !scan_sees_placeholder(s, 0)) {
		scan_copy(s, 1);
		scan_compound(s, ")");
	} else if (scan_keyword(s, "{")) {
		scan_compound(s, "}");
	} else if (scan_keyword(s, "if")) {
		scan_compound(s, "fi");
	} else if (scan_keyword(s, "while until")) {
		scan_compound(s, "done");
	} else if (sees_keyword(s, "for select")) {
		scan_loop(s);
	} else if (scan_keyword(s, "case")) {
		scan_case(s);
	} else if (scan_keyword(s, "function")) {
		scan_named_function(s);
	} else if (sees_keyword(s, "[[")) {
		scan_condition(s);
	}
}

/* The redirections after a compound command are read as a simple command of their own. */
static void
scan_command(struct scanner *s)
{
	const struct context outer = s->at;
	const char *start = s->in;

	if (!scan_descend(s))
		return;
	if (scan_keyword(s, "coproc") && has_prefix(s->in + strspn(s->in, NAME_BYTES), " { "))
		scan_data(s);
	s->at.command = scan_add_command(s);
	scan_any_compound(s);
	if (s->in != start) {
		scan_blanks(s);
		s->at = outer;
		s->at.command = scan_add_command(s);
	}
	scan_simple(s);
	s->at = outer;
	s->depth--;
}

static void
scan_pipeline(struct scanner *s)
{
	struct text names = { 0 };
	const char *start;
	size_t opening;

	while (scan_keyword(s, "! time"))
		scan_keyword(s, "-p");
	opening = stages_begin_pipeline(s);
	for (start = s->in, scan_command(s); s->in[0] == '|' && s->in[1] != '|'; scan_command(s)) {
		text_add(&names, start, (size_t)(s->in - start));
		text_putc(&names, '\0');
		s->how.outline->keeps_output = true;
		scan_copy(s, s->in[1] == '&' ? 2 : 1);
		scan_space(s);
		start = s->in;
	}
	s->is_unbalanced |= names.size > 0 && s->in == start;
	stages_end_pipeline(s, opening, text_span(&names));
	text_free(&names);
}

static bool
sees_end_of_list(const struct scanner *s)
{
	if (scan_sees_placeholder(s, 0))
		return false;
	return is_in(*s->in, ")}") || sees_keyword(s, "fi done esac") ||
	    (*s->in == ';' && is_in(s->in[1], ";&|"));
}

static void
scan_list(struct scanner *s)
{
	for (scan_space(s); scan_has_more(s) && !sees_end_of_list(s); scan_space(s)) {
		if (s->how.stages != NULL)
			s->how.stages->may_be_in_subshell |= scan_sees_background(s);
		if (scan_copy_if(s, "&&") || scan_keyword(s, "then elif else do"))
			continue;
		if ((is_in(*s->in, ";|") || scan_sees_background(s)) &&
		    !scan_sees_placeholder(s, 0))
			scan_copy(s, 1);
		else
			scan_pipeline(s);
	}
}

static void
scan_commands(struct scanner *s, char closing)
{
	for (scan_list(s); scan_has_more(s) && *s->in != closing; scan_list(s)) {
		s->is_unbalanced = true;
		if (!scan_keyword(s, "fi done esac"))
			scan_copy(s, 1);
	}
}

struct script_facts
script_parse(struct word *word, const char *script, struct script_reading how, struct text *error)
{
	struct scanner s = { .in = script,
		.out = word,
		.how = how,
		.error = error,
		.scan_commands = scan_commands,
		.at.carriers = carriers_of(how.depth > 0 ? ANY_FUNCTION : WHOLE_SCRIPT),
		.depth = how.depth };

	scan_commands(&s, '\0');
	scan_drop_documents(&s);
	return (struct script_facts){ .uses_arguments = s.uses_arguments,
		.takes_argument = s.open_end == s.in && !s.is_unclosed,
		.stands_alone = !s.is_unclosed && !s.is_unbalanced && !s.needs_its_shell,
		.is_well_formed = !s.is_unclosed && !s.is_unbalanced && error->size == 0 };
}
