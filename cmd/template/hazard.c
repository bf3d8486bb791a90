/*
 * A program gets its arguments as data.  A builtin may do anything with them, so each one of bash,
 * dash, ksh, mksh, yash and zsh has a rule here, which names the operands that are surely data and
 * leaves the rest to the guard.  test/cmd/builtins_test.sh holds this against the installed shells.
 */
#include "template/hazard.h"

#include <bsd/string.h>
#include <stdlib.h>
#include <string.h>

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

/* The shell itself can put an item in these. */
static const char FILLED_VARIABLES[] =
    "_ BASH_ARGV BASH_REMATCH MAPFILE MATCH OPTARG REPLY argv match reply";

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

static void
add_holes(struct word *to, const struct word *from)
{
	for (size_t i = 0; i < from->count; i++)
		word_add_hole(to, from->holes[i].placeholder);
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

/* Shells spell their own variables in capitals, and many of those are integers. */
static bool
may_be_special(const char *name)
{
	return strlen(name) > 2 && consists_of(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
}

static void
add_name(struct text *list, const char *name)
{
	if (*name != '\0' && !is_one_of(name, text_string(list)))
		text_printf(list, "%s%s", list->size > 0 ? " " : "", name);
}

bool
hazard_is_tainted(const struct hazards *hazards, const char *name)
{
	return is_one_of(name, text_string(&hazards->tainted)) ||
	    is_one_of(name, FILLED_VARIABLES) || strncmp(name, "weft_", strlen("weft_")) == 0;
}

void
hazard_assign(struct hazards *hazards, const char *name, const struct operand *value)
{
	char *variable = checked(strndup(name, strspn(name, NAME_BYTES)));

	if (value->is_tainted)
		add_name(&hazards->tainted, variable);
	if (value->is_tainted && (value->has_text || value->is_mixed))
		add_name(&hazards->mixed, variable);
	if (may_be_special(variable) && (value->expands || hazards->tainted.size > 0))
		guard_expose(hazards->guard, EXPOSED_TO_ARITHMETIC);
	if (is_one_of(variable, PROMPT_VARIABLES))
		guard_expose(hazards->guard, EXPOSED_TO_EXPANSION);
	if (is_one_of(variable, CODE_VARIABLES) && value->is_tainted)
		guard_parse(hazards->guard, '\0');
	if (is_one_of(variable, CODE_VARIABLES) && may_be_special(variable) &&
	    value->bare.count > 0)
		hazards->refusal = "a variable that holds a command";
	free(variable);
}

static void
judge_assignment(const struct step *step)
{
	const char *text = strchr(step->text, '=') + 1;
	struct operand value = *step->word;

	/* An expansion is written as a dollar and a name. */
	text += *text == '$' ? 1 + strspn(text + 1, NAME_BYTES "@*") : 0;
	value.has_text = !consists_of(text, "\001\002");
	hazard_assign(step->hazards, step->text, &value);
	step->hazards->has_arrays |= step->text[strspn(step->text, NAME_BYTES)] == '[';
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
	add_holes(&step->hazards->guard->numbers, &step->word->bare);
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
	else if (strcmp(step->command->name, "unset") != 0)
		hazard_assign(step->hazards, step->text, &ANY_TEXT);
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
		judge_assignment(step);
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
	if (strcmp(step->command->previous, "-v") == 0 && step->command->operands == 1) {
		judge_name(step);
	} else if (step->command->operands == 0 && !step->word->expands && *step->text != '-') {
		step->command->settled = formats_only_strings(step->text);
	} else {
		judge_unknown(step);
	}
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
		add_name(&step->hazards->tainted, "PWD");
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
		add_holes(&step->hazards->guard->numbers, &command->previous_items);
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
	{ judge_test, "test [ [[" },
	{ judge_unknown,
	    ". source alarm array autoload bg caller compopt dirs disable disown echotc echoti "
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
	struct text variable = { 0 };
	const char *body;

	text_printf(&variable, "BASH_FUNC_%s%%%%", name);
	body = getenv(variable.data);
	text_free(&variable);
	if (body == NULL || is_one_of(name, text_string(&hazards->functions)))
		return NULL;
	add_name(&hazards->functions, name);
	return body;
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
	add_holes(&command->previous_items, &word->bare);
}

const char *
hazard_add_word(struct simple_command *command, struct hazards *hazards, const struct operand *word)
{
	const struct step step = { command, hazards, word, text_string(&word->bare.text) };
	const char *code, *bracket = strchr(step.text, '[');
	enum script_kind kind;

	hazards->has_subscripts |= word->expands && bracket != NULL && bracket > step.text &&
	    is_in(bracket[-1], NAME_BYTES);
	if (*step.text == '{' && bracket != NULL) /* as in {array[n]}>file */
		expose(&step);
	if (hazard_before_name(command) && is_assignment(step.text))
		judge_assignment(&step);
	if (hazard_before_name(command) &&
	    (is_one_of(step.text, PREFIXES) || is_assignment(step.text)))
		return NULL;
	if (strcmp(command->name, "env") == 0 && is_assignment(step.text))
		judge_assignment(&step);
	code = hazard_before_name(command) ? exported_function(hazards, step.text) :
	                                     judge_operand(&step);
	if ((kind = shell_find_script(&command->shell, step.text, hazards->weft_options)) !=
	    NO_SCRIPT) {
		refuse_items(
		    &step, kind == WEFT_SCRIPT ? INNER_WEFT : "the script of an inner shell");
		code = code_in(&step, kind != WEFT_SCRIPT);
	}
	remember(&step);
	return code;
}

void
hazard_end_command(struct simple_command *command, struct hazards *hazards)
{
	if (*command->variable != '\0' && !command->has_list)
		hazard_assign(hazards, command->variable, &ANY_TEXT); /* from the arguments */
	word_free(&command->previous_items);
	*command = (struct simple_command){ 0 };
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
	text_free(&hazards->functions);
}
