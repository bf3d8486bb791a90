/*
 * A program gets its arguments as data.  A builtin may do anything with them, so each one of bash,
 * dash, ksh, mksh, yash and zsh has a rule here, which names the operands that are surely data and
 * leaves the rest to the guard.  test/cmd/builtins_test.sh holds this against the installed shells.
 */
#include "template/hazard.h"

#include <bsd/string.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "template/program.h"

static const char PREFIXES[] = "! { } if then else elif while until do always time command builtin "
                               "exec coproc noglob nocorrect - -- -p -c -l";
static const char COMPARISONS[] = "-eq -ne -lt -le -gt -ge";

/* Variables whose values are commands, and those that are expanded when they are used. */
static const char CODE_VARIABLES[] =
    "BASH_ALIASES BASH_CMDS FCEDIT HISTEDIT NULLCMD PROMPT_COMMAND READNULLCMD STTY "
    "COMMAND_NOT_FOUND_HANDLER YASH_AFTER_CD aliases galiases saliases functions "
    "chpwd_functions zshexit_functions";
static const char PROMPT_VARIABLES[] =
    "BASH_ENV ENV MAILPATH PS0 PS1 PS2 PS3 PS4 PROMPT PROMPT2 PROMPT3 PROMPT4";

/* What is assigned to these is taken as arithmetic, by one shell or another. */
static const char INTEGER_VARIABLES[] =
    "ARGC BASHPID BASH_SUBSHELL BAUD COLUMNS DIRSTACKSIZE EGID EPOCHSECONDS ERRNO EUID FUNCNEST "
    "GID HISTCMD HISTSIZE JOBMAX KEYTIMEOUT KSHEGID KSHGID KSHUID LINENO LINES LISTMAX LOGCHECK "
    "MAILCHECK MBEGIN MEND OPTIND PERIOD PGRP PIPESTATUS PPID RANDOM REPORTMEMORY REPORTTIME "
    "SAVEHIST SECONDS SHLVL SRANDOM TMOUT TRY_BLOCK_ERROR TRY_BLOCK_INTERRUPT TTYIDLE UID USER_ID "
    "ZLE_RPROMPT_INDENT ZSH_SUBSHELL";

/* Programs whose output is their operands.  A script that evaluates another's asks for code. */
static const char ECHOES[] = "echo print printf basename dirname find ls readlink realpath";

/* The shell itself can put an item in these. */
static const char FILLED_VARIABLES[] =
    "_ BASH_ARGV BASH_ARGV0 BASH_REMATCH MAPFILE MATCH OPTARG REPLY ZSH_ARGZERO argv match reply";

/* One operand of a command. */
struct step {
	struct simple_command *command;
	struct hazards *hazards;
	const struct operand *word;
	const char *text;
};

/* What comes from where an item cannot be followed. */
static const struct operand ANY_TEXT = { .expands = true, .is_tainted = true };

struct builtin {
	void (*judge)(const struct step *step);
	const char *names;
};

static void
refuse_items(const struct step *step, const char *place)
{
	if (step->word->bare.count > 0)
		step->hazards->refusal = place;
}

static void
expose(const struct step *step)
{
	guard_expose(step->hazards->guard, EXPOSED_TO_ARITHMETIC);
}

static bool
consists_of(const char *text, const char *bytes)
{
	return text[strspn(text, bytes)] == '\0';
}

/* In arithmetic even a bare word is a variable, whose value is evaluated in turn. */
static bool
is_constant(const char *text)
{
	return consists_of(text, "0123456789+-.%$?#!");
}

static bool
is_assignment(const char *text)
{
	size_t name = strcspn(text, "=/\001");

	return name > 0 && text[name] == '=';
}

/* As in a[{}], where the item need not bring the brackets. */
static bool
has_subscript(const struct operand *word)
{
	const char *text = text_string(&word->bare.text), *bracket = strchr(text, '[');

	return word->expands && bracket != NULL && bracket > text && is_in(bracket[-1], NAME_BYTES);
}

static void
add_name(struct text *list, const char *name)
{
	if (*name != '\0' && strchr(name, ' ') == NULL && !is_one_of(name, text_string(list)))
		text_printf(list, "%s%s", list->size > 0 ? " " : "", name);
}

/* The carrier for $1 and its like, or for $@, in a function or outside.  Valid until next called.
 */
static const char *
arguments_of(const char *function, bool all)
{
	static char carrier[80];

	snprintf(carrier, sizeof(carrier), "%s(%s)", function, all ? "@" : "");
	return carrier;
}

static bool
is_argument(const char *name)
{
	return is_in(*name, "123456789@*");
}

static bool
is_listed(const struct hazards *hazards, const struct text *list, const char *name)
{
	if (!is_argument(name))
		return is_one_of(name, text_string(list));
	return is_one_of(arguments_of(hazards->scope, is_in(*name, "@*")), text_string(list)) ||
	    is_one_of(arguments_of("$", is_in(*name, "@*")), text_string(list));
}

bool
hazard_is_tainted(const struct hazards *hazards, const char *name)
{
	if (is_argument(name) && (*hazards->scope == '\0' || *hazards->scope == *ANY_FUNCTION))
		return true;
	return is_listed(hazards, &hazards->tainted, name) || is_one_of(name, FILLED_VARIABLES) ||
	    strncmp(name, "weft_", strlen("weft_")) == 0;
}

bool
hazard_is_mixed(const struct hazards *hazards, const char *name)
{
	return is_listed(hazards, &hazards->mixed, name);
}

void
hazard_taint(struct hazards *hazards, const char *carrier)
{
	add_name(&hazards->tainted, carrier);
}

static void
carry(struct hazards *hazards, const char *carrier, const struct operand *value, bool has_company)
{
	if (value->is_tainted)
		hazard_taint(hazards, carrier);
	if (value->is_tainted && (value->has_text || value->is_mixed || has_company))
		add_name(&hazards->mixed, carrier);
}

/* In $@ an item is joined to the arguments before it. */
static void
pass_to(struct hazards *hazards, const char *function, bool is_first, const struct operand *word)
{
	const char *const functions[] = { function, ANY_FUNCTION };

	for (size_t i = 0; i < LENGTH(functions); i++) {
		carry(hazards, arguments_of(functions[i], false), word, false);
		carry(hazards, arguments_of(functions[i], true), word, !is_first);
	}
}

/* Where it is not known whose arguments they are, they go to "$", which stands for all. */
void
hazard_pass(struct hazards *hazards, size_t position, const struct operand *word)
{
	if (position == 0)
		carry(hazards, "0", word, false);
	else
		pass_to(hazards, *hazards->scope == *ANY_FUNCTION ? "$" : hazards->scope,
		    position == 1, word);
	hazards->has_subscripts |= has_subscript(word);
}

void
hazard_define(struct hazards *hazards, const char *function)
{
	add_name(&hazards->defined, function);
}

static const char *
carrier_of_file(const struct operand *file)
{
	static char carrier[24];

	snprintf(carrier, sizeof(carrier), ">%" PRIx64, span_hash(text_span(&file->bare.text)));
	return carrier;
}

void
hazard_write(struct hazards *hazards, const struct operand *file, bool is_fed)
{
	if (is_fed)
		hazard_taint(hazards, carrier_of_file(file));
}

static bool
may_hold_item(const struct hazards *hazards, const struct operand *file)
{
	return file->is_stream || hazard_is_tainted(hazards, carrier_of_file(file));
}

void
hazard_read(struct simple_command *command, struct hazards *hazards, const struct operand *file)
{
	if (may_hold_item(hazards, file))
		hazard_taint(hazards, ANY_STREAM);
	else if (strncmp(text_string(&file->bare.text), "/dev/", strlen("/dev/")) != 0)
		command->reads_other_file = true;
}

void
hazard_assign(struct hazards *hazards, const char *name, const struct operand *value)
{
	char *variable = checked(strndup(name, strspn(name, NAME_BYTES)));

	carry(hazards, variable, value, false);
	if (is_one_of(variable, INTEGER_VARIABLES) && (value->expands || hazards->tainted.size > 0))
		guard_expose(hazards->guard, EXPOSED_TO_ARITHMETIC);
	if (is_one_of(variable, PROMPT_VARIABLES))
		guard_expose(hazards->guard, EXPOSED_TO_EXPANSION);
	if (is_one_of(variable, CODE_VARIABLES) && value->is_tainted)
		guard_parse(hazards->guard, '\0');
	if (is_one_of(variable, CODE_VARIABLES) && *variable <= 'Z' && value->bare.count > 0)
		hazards->refusal = "a variable that holds a command";
	free(variable);
}

void
hazard_assign_word(struct hazards *hazards, const struct operand *word)
{
	const char *name = text_string(&word->bare.text), *text = strchr(name, '=');
	struct operand value = *word;

	if (!is_assignment(name))
		return;
	/* An expansion is written as a dollar and a name. */
	text += text[1] == '$' ? 2 + strspn(text + 2, NAME_BYTES "@*") : 1;
	value.has_text = !consists_of(text, "\001\002");
	hazard_assign(hazards, name, &value);
	hazards->has_arrays |= name[strspn(name, NAME_BYTES)] == '[';
	hazards->has_subscripts |= has_subscript(word);
	if (program_function_in(name).size > 0 && word->is_tainted)
		guard_parse(hazards->guard, '\0');
}

static void
judge_unknown(const struct step *step)
{
	if (step->word->expands || !is_constant(step->text))
		expose(step);
}

static void
judge_number(const struct step *step)
{
	guard_add_numbers(step->hazards->guard, &step->word->bare);
	judge_unknown(step);
}

static void
judge_code(const struct step *step)
{
	refuse_items(step, "an argument of eval or its like");
	if (step->command->operands > 0 || (step->word->expands && !step->word->is_tainted))
		expose(step);
}

static void
judge_name(const struct step *step)
{
	step->hazards->has_arrays |= strcmp(step->command->previous, "-a") == 0 ||
	    is_one_of(step->command->name, "mapfile readarray");
	if (!is_one_of(step->command->previous, "-p -d -i -n -N -t -u -s -O -c"))
		refuse_items(step, "the name of a variable");
	if (step->word->expands ||
	    !(consists_of(step->text, NAME_BYTES) || is_one_of(step->text, "-r -a -d -f -v")))
		expose(step);
	else if (!is_one_of(step->command->name, "unset printf")) {
		hazard_assign(step->hazards, step->text, &(struct operand){ .expands = true });
		add_name(&step->command->reads, step->text);
	}
}

static void
judge_declaration(const struct step *step)
{
	char after_name = step->text[strspn(step->text, NAME_BYTES "+")];

	step->command->typed |= is_one_of(step->command->name, "integer float nameref compound");
	if (is_in(*step->text, "-+") && !step->word->expands) {
		step->hazards->has_arrays |= strpbrk(step->text, "aA") != NULL;
		step->command->typed |= !consists_of(step->text, "-+aAfglrux");
	} else if (is_assignment(step->text)) {
		step->hazards->declares |= step->word->expands;
		hazard_assign_word(step->hazards, step->word);
	} else {
		refuse_items(step, "the name of a variable");
	}
	if (step->command->typed || (step->word->expands && after_name != '=') ||
	    after_name == '[' || strstr(step->text, "=(") != NULL)
		expose(step);
}

static bool
formats_only_strings(const char *format)
{
	for (const char *at = format; (at = strchr(at, '\\')) != NULL; at++)
		if (is_in(at[1], "xuU") || is_in(at[1 + (at[1] == '0')], "4"))
			return false; /* it may spell a percent sign */
	while ((format = strchr(format, '%')) != NULL) {
		format += 1 + strspn(format + 1, "-.0123456789");
		if (!is_in(*format++, "%sbqc"))
			return false;
	}
	return true;
}

static void
judge_printf(const struct step *step)
{
	struct simple_command *command = step->command;
	bool is_name = strcmp(command->previous, "-v") == 0 && command->operands == 1;

	if (is_name || (command->operands == 0 && strncmp(step->text, "-v", 2) == 0))
		strlcpy(
		    command->variable, step->text + (is_name ? 0 : 2), sizeof(command->variable));
	if (is_name)
		judge_name(step);
	else if (command->operands == 0 && !step->word->expands && *step->text != '-')
		command->settled = formats_only_strings(step->text);
	else
		judge_unknown(step);
	command->quotes |= !step->word->expands && strstr(step->text, "%q") != NULL &&
	    strstr(step->text, "%s") == NULL;
}

static void
judge_source(const struct step *step)
{
	step->command->shell.reads_input |= is_one_of(step->text, "/dev/stdin /dev/fd/0");
	if (step->command->operands == 0 && step->word->is_stream)
		guard_parse(step->hazards->guard, '\0');
	judge_unknown(step);
}

/* Two options of zsh make it read the result of an expansion again. */
static void
judge_option(const struct step *step)
{
	if (strcasestr(step->text, "subst") == NULL)
		return;
	guard_expose(step->hazards->guard, EXPOSED_TO_EXPANSION);
	if (strcasestr(step->text, "glob") != NULL)
		guard_parse(step->hazards->guard, '\0');
}

static void
judge_setopt(const struct step *step)
{
	judge_option(step);
	judge_unknown(step);
}

static void
judge_cd(const struct step *step)
{
	if (step->word->is_tainted)
		hazard_taint(step->hazards, "PWD");
}

static void
judge_set(const struct step *step)
{
	judge_option(step);
	step->command->settled = step->command->operands == 0 && strcmp(step->text, "--") == 0;
	step->hazards->has_arrays |= is_one_of(step->text, "-A +A");
	if (step->word->expands || strchr(step->text, '[') != NULL)
		expose(step);
}

static bool
is_test_operator(const char *text)
{
	return (*text == '-' && consists_of(text + 1, NAME_BYTES)) ||
	    is_one_of(text, "= == != < > ! ( ) [ ] test");
}

/* Outside [[ ]] a value can also turn out to be the operator, such as -v or -eq. */
static void
judge_test(const struct step *step)
{
	const struct simple_command *command = step->command;

	if (strcmp(command->previous, "-v") == 0)
		refuse_items(step, "the name of a variable");
	if (is_one_of(command->previous, COMPARISONS))
		judge_number(step);
	if (is_one_of(command->previous, "-v -R -t"))
		judge_unknown(step);
	if (is_one_of(step->text, COMPARISONS)) {
		guard_add_numbers(step->hazards->guard, &command->previous_items);
		if (command->previous_expands || !is_constant(command->previous))
			expose(step);
	}
	if (hazard_in_condition(command))
		return;
	if (step->word->splits ||
	    ((step->word->expands || command->previous_expands) && !is_test_operator(step->text) &&
	        !is_test_operator(command->previous)))
		expose(step);
}

static void
judge_loop(const struct step *step)
{
	if (step->command->operands == 0) {
		refuse_items(step, "the name of a variable");
		strlcpy(step->command->variable, step->text, sizeof(step->command->variable));
	} else {
		step->command->has_list |= strcmp(step->text, "in") == 0;
		hazard_assign(step->hazards, step->command->variable, step->word);
	}
}

static const struct builtin BUILTINS[] = {
	{ judge_cd, "cd chdir pushd" },
	{ judge_code,
	    "eval trap alias bind bindkey compadd compctl compgen complete emulate fc hist jobs r "
	    "sched zle zpty zregexparse zstyle" },
	{ judge_declaration,
	    "declare typeset local export readonly private integer float nameref compound" },
	{ judge_loop, "for foreach select" },
	{ judge_name, "read unset mapfile readarray" },
	{ judge_number, "let exit return bye logout break continue shift repeat" },
	{ judge_printf, "printf" },
	{ judge_set, "set" },
	{ judge_setopt, "setopt" },
	{ judge_source, ". source" },
	{ judge_test, "test [ [[" },
	{ judge_unknown,
	    "alarm array autoload bg caller compopt dirs disable disown echotc echoti "
	    "enable enum fg functions getln getopts hash history kill limit popd print pushln "
	    "shopt sleep suspend ulimit umask unalias unfunction unhash unlimit unsetopt "
	    "vared wait zcompile zformat zmodload zparseopts" },
};

static const struct builtin *
builtin_named(const char *name)
{
	for (size_t i = 0; i < LENGTH(BUILTINS); i++)
		if (is_one_of(name, BUILTINS[i].names))
			return &BUILTINS[i];
	return NULL;
}

/* The text of a function that bash has exported, the first time that it is called. */
static const char *
exported_function(struct hazards *hazards, const char *name)
{
	const char *body = program_function(name);

	if (body == NULL || is_one_of(name, text_string(&hazards->functions)))
		return NULL;
	add_name(&hazards->functions, name);
	text_resize(&hazards->definition, 0);
	text_printf(&hazards->definition, "%s %s", name, body);
	return hazards->definition.data;
}

/* eval "$1" asks for the item to be run.  eval "ls $1" does not. */
static const char *
code_in(const struct step *step, bool stands_first)
{
	const struct operand *word = step->word;

	return stands_first && !word->has_text && !word->is_mixed ? NULL : step->text;
}

static const char *
judge_operand(const struct step *step)
{
	struct simple_command *command = step->command;

	if (command->builtin == NULL || command->settled)
		return NULL;
	if (is_one_of(command->name, "mapfile readarray") && strncmp(step->text, "-C", 2) == 0)
		command->builtin = builtin_named("eval");
	command->builtin->judge(step);
	return command->builtin->judge == judge_code ? code_in(step, command->operands == 0) : NULL;
}

/* Follows an operand into the variable, the arguments or the output that the command gives it to.
 */
static void
pass_on(const struct step *step)
{
	struct simple_command *command = step->command;
	struct hazards *hazards = step->hazards;
	bool is_function = is_one_of(command->name, text_string(&hazards->defined));
	struct operand formatted = *step->word;

	formatted.is_mixed = true;
	formatted.is_tainted &= !command->quotes;
	if (strcmp(command->name, "printf") == 0 && *command->variable != '\0')
		hazard_assign(hazards, command->variable, &formatted);
	else if (is_function || is_one_of(command->name, ECHOES))
		hazards->echoes += formatted.is_tainted;
	if (is_function || *command->name == '$')
		pass_to(
		    hazards, is_function ? command->name : "$", command->operands == 0, step->word);
	if (command->has_script)
		hazard_pass(hazards, command->arguments++, step->word);
	if (strcmp(command->name, "set") == 0 && strcmp(step->text, "--") != 0)
		hazard_pass(hazards, ++command->arguments, step->word);
	if (command->shell.shell != NO_SCRIPT && step->word->is_stream)
		guard_parse(hazards->guard, '\0');
}

/* Returns the word if an inner shell will run it, as hazard_add_word does. */
static const char *
judge_script(const struct step *step, enum script_kind kind)
{
	if (kind == PARSED_WORD) {
		if (step->word->is_tainted || step->command->shell.split_has_script)
			guard_parse(step->hazards->guard, '\0');
		return NULL;
	}
	step->command->has_script = true;
	refuse_items(step, kind == WEFT_SCRIPT ? INNER_WEFT : "the script of an inner shell");
	return code_in(step, kind != WEFT_SCRIPT);
}

/* Another command can follow these without a semicolon. */
static bool
ends_command(const struct simple_command *command, const char *text)
{
	if (hazard_in_condition(command))
		return strcmp(text, "]]") == 0;
	if (is_one_of(command->name, "for select"))
		return strcmp(text, "do") == 0;
	if (strcmp(command->name, "function") == 0)
		return strcmp(text, "{") == 0;
	return is_one_of(command->name, "repeat -a") || /* as in exec -a name */
	    (command->builtin == NULL && command->operands == 0 && strcmp(text, "{") == 0);
}

static void
remember(const struct step *step)
{
	struct simple_command *command = step->command;
	const struct operand *word = step->word;
	const char *text = step->text;

	if (hazard_before_name(command)) {
		strlcpy(command->name, *text != '\0' ? text : "?", sizeof(command->name));
		command->builtin = builtin_named(text);
	} else if (ends_command(command, text)) {
		hazard_end_command(command, step->hazards);
		return;
	} else {
		command->operands++;
	}
	strlcpy(command->previous, text, sizeof(command->previous));
	command->previous_expands = word->expands;
	word_free(&command->previous_items);
	word_add_holes(&command->previous_items, &word->bare);
}

const char *
hazard_add_word(struct simple_command *command, struct hazards *hazards, const struct operand *word)
{
	const struct step step = { command, hazards, word, text_string(&word->bare.text) };
	const char *code;
	enum script_kind kind;

	hazards->has_subscripts |= has_subscript(word);
	if (*step.text == '{' && strchr(step.text, '[') != NULL) /* as in {array[n]}>file */
		expose(&step);
	if (hazard_before_name(command) || is_one_of(command->name, "env sudo"))
		hazard_assign_word(hazards, word);
	if (hazard_before_name(command) &&
	    (is_one_of(step.text, PREFIXES) || is_assignment(step.text)))
		return NULL;
	if (!hazard_before_name(command))
		pass_on(&step);
	code = hazard_before_name(command) ? exported_function(hazards, step.text) :
	                                     judge_operand(&step);
	if ((kind = shell_find_script(&command->shell, step.text, hazards->weft_options)) !=
	    NO_SCRIPT)
		code = judge_script(&step, kind);
	remember(&step);
	return code;
}

static void
fill_variables(struct hazards *hazards, const char *names)
{
	for (; *names != '\0'; names += strspn(names, " ")) {
		hazard_assign(hazards, names, &ANY_TEXT);
		names += strcspn(names, " ");
	}
}

void
hazard_end_command(struct simple_command *command, struct hazards *hazards)
{
	if (is_one_of(command->name, "for foreach select") && !command->has_list)
		fill_variables(hazards, command->variable); /* from the arguments */
	if (!command->reads_other_file && hazard_is_tainted(hazards, ANY_STREAM))
		fill_variables(hazards, text_string(&command->reads));
	word_free(&command->previous_items);
	text_free(&command->reads);
	*command = (struct simple_command){ 0 };
}

bool
hazard_runs_its_input(const struct simple_command *command)
{
	return !command->has_script &&
	    (command->shell.shell != NO_SCRIPT || command->shell.reads_input);
}

size_t
hazard_knowledge(const struct hazards *hazards)
{
	return hazards->tainted.size + hazards->mixed.size + hazards->defined.size;
}

bool
hazard_before_name(const struct simple_command *command)
{
	return command->name[0] == '\0';
}

bool
hazard_in_condition(const struct simple_command *command)
{
	return strcmp(command->name, "[[") == 0;
}

void
hazard_finish(struct hazards *hazards)
{
	/* bash parses what is declared for an array, and a script may supply the brackets itself.
	 */
	if ((hazards->declares && hazards->has_arrays) ||
	    (hazards->has_subscripts && hazards->guard->exposure > EXPOSED_TO_NOTHING))
		guard_expose(hazards->guard, EXPOSED_TO_EXPANSION);
	text_free(&hazards->tainted);
	text_free(&hazards->mixed);
	text_free(&hazards->defined);
	text_free(&hazards->functions);
	text_free(&hazards->definition);
}
