/*
 * A program gets its arguments as data.  But a builtin of bash, dash, ksh, mksh, yash or zsh may
 * evaluate them as numbers or as names of variables.  Unless a rule here says that a builtin's
 * arguments are surely data, the guard is told to refuse the rare values that could run a command
 * there.  test/cmd/builtins_test.sh checks these rules against the installed shells.
 *
 * Ordinary file names are unsafe only in text that is parsed as code, as by eval, trap or sh -c.
 * Such text is read like the script itself, and the guard is told if a carrier (see outline.h) that
 * may hold an item is pasted into it.
 */
#include "template/hazard.h"

#include <string.h>

#include "template/shell.h"
#include "template/stages.h"
#include "template/taint.h"

static const char RUNNERS_OF_CODE[] =
    "eval trap alias bind bindkey compadd compctl compgen complete emulate fc hist jobs r sched zle "
    "zpty zregexparse zstyle";
static const char TAKERS_OF_NUMBERS[] = "let exit return bye logout break continue shift";
static const char OTHER_BUILTINS[] =
    ". alarm array autoload bg caller compopt dirs disable disown echotc echoti enable enum fg "
    "functions getln getopts hash history kill limit popd print pushln setopt shopt sleep source "
    "suspend ulimit umask unalias unfunction unhash unlimit unsetopt vared wait zcompile zformat "
    "zmodload zparseopts";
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

struct assessment {
	struct template *template;
	struct guard *guard;
	struct text *error;
	struct outline outline;
	struct taints taints;
	const struct command *command; /* that is being judged */
	bool declares; /* a builtin such as declare assigns text that is not fixed */
};

static const char *
word_at(const struct assessment *a, size_t i)
{
	return command_word(a->command, i);
}

static void
expose(const struct assessment *a)
{
	guard_expose(a->guard, EXPOSED_TO_ARITHMETIC, a->command);
}

static void
refuse_items(const struct assessment *a, size_t i, const char *place)
{
	if (a->command->words[i].bare.count > 0)
		script_refuse(a->error, place);
}

static bool
consists_of(const char *text, const char *bytes)
{
	return text[strspn(text, bytes)] == '\0';
}

static bool
is_tainted(const struct assessment *a, size_t i)
{
	return taint_of(&a->taints, word_at(a, i)) != CLEAN;
}

/* Reads code that a command is given as text.  What cannot be read may do anything. */
static void
read_code(struct assessment *a, const char *code)
{
	struct script_reading how = { .syntax.none = true,
		.depth = a->command->depth,
		.outline = &a->outline,
		.guard = a->guard };
	struct text error = { 0 };
	struct word copy = { 0 };

	script_parse(&copy, code, how, &error);
	if (error.size > 0)
		guard_parse(a->guard, '\0', a->command);
	word_free(&copy);
	text_free(&error);
}

/* If the code is nothing but an item or a program's output, the script means to run it. */
static void
take_code(struct assessment *a, const char *code, bool stands_first)
{
	size_t first = a->outline.count;
	bool is_alone = *code == *CARRIER_START &&
	    strcmp(code + 1 + strspn(code + 1, NAME_BYTES), CARRIER_END) == 0;

	read_code(a, code);
	for (size_t i = first; i < a->outline.count; i++) {
		struct command *command = a->outline.commands[i];

		command->is_whole_code = is_alone && stands_first;
		text_resize(&command->place, 0);
		text_puts(&command->place, text_string(&a->command->place));
	}
}

/* Spells a word for shell_find_script: variables get their dollars, and an item is plain text. */
static const char *
spelled(struct text *out, const char *bare)
{
	text_resize(out, 0);
	for (; *bare != '\0'; bare++)
		if (*bare == *CARRIER_START && !has_prefix(bare + 1, ITEM_CARRIER))
			text_putc(out, '$');
		else if (!is_in(*bare, CARRIER_START CARRIER_END))
			text_putc(out, *bare);
	return text_string(out);
}

/* env -S splits a word, and an inner weft looks for syntax in it, so it counts as pasted. */
static void
take_parsed_word(struct assessment *a, size_t i, bool has_script)
{
	struct command *paste = outline_add(&a->outline, text_string(&a->command->place));

	paste->is_paste = true;
	text_puts(&paste->input, has_script ? CARRIER_START ITEM_CARRIER : word_at(a, i));
}

static void
find_inner_shells(struct assessment *a, size_t name)
{
	struct script_finder finder = { 0 };
	struct text word = { 0 };
	bool has_script = false;

	for (size_t i = name; i < a->command->count; i++) {
		enum script_kind kind = shell_find_script(&finder, spelled(&word, word_at(a, i)),
		    a->template->options.syntax.weft_options);

		if (kind == PARSED_WORD) {
			take_parsed_word(a, i, finder.split_has_script);
		} else if (kind != NO_SCRIPT) {
			has_script = true;
			refuse_items(a, i,
			    kind == WEFT_SCRIPT ? INNER_WEFT : "the script of an inner shell");
			take_code(a, word_at(a, i), kind != WEFT_SCRIPT);
		}
	}
	finder.reads_input |= is_one_of(word_at(a, name), ". source") &&
	    is_one_of(word_at(a, name + 1), "/dev/stdin /dev/fd/0");
	if (!has_script && (finder.shell != NO_SCRIPT || finder.reads_input))
		take_code(a, text_string(&a->command->input), true);
	text_free(&word);
}

/* Adds to the outline the code that a command makes the shell run. */
static void
find_code(struct assessment *a)
{
	size_t name = command_name(a->command);
	bool is_code = is_one_of(word_at(a, name), RUNNERS_OF_CODE);
	struct text definition = { 0 };

	/* A function that an outer weft's script has exported comes with that one's checks. */
	if (strstr(word_at(a, name + 1), CARRIER_START STAGES_CHECK CARRIER_END) != NULL)
		return;
	if (command_import(a->command, &a->template->functions, &definition))
		read_code(a, definition.data);
	text_free(&definition);
	for (size_t i = name + 1; i < a->command->count; i++) {
		is_code |= is_one_of(word_at(a, name), "mapfile readarray") &&
		    has_prefix(word_at(a, i), "-C");
		if (!is_code)
			continue;
		refuse_items(a, i, "an argument of eval or its like");
		take_code(a, word_at(a, i), i == name + 1);
		if (i > name + 1 || bare_expands(word_at(a, i)))
			expose(a);
	}
	find_inner_shells(a, name);
}

/* The name of the variable ends at the first byte that no name has. */
static void
judge_variable(struct assessment *a, const char *assignment, size_t i)
{
	struct span name = { assignment, strspn(assignment, NAME_BYTES) };

	if (span_is_one_of(name, INTEGER_VARIABLES))
		expose(a);
	if (span_is_one_of(name, PROMPT_VARIABLES))
		guard_expose(a->guard, EXPOSED_TO_EXPANSION, a->command);
	if (span_is_one_of(name, CODE_VARIABLES) && *assignment <= 'Z')
		refuse_items(a, i, "a variable that holds a command");
	if ((span_is_one_of(name, CODE_VARIABLES) || program_function_in(assignment).size > 0) &&
	    is_tainted(a, i))
		guard_parse(a->guard, '\0', a->command);
	a->outline.has_arrays |= assignment[name.size] == '[';
}

/* Applies the rules that hold for a word of any command. */
static void
judge_word(struct assessment *a, size_t name, size_t i)
{
	const char *word = word_at(a, i), *bracket = strchr(word, '[');

	/* In a[{}] the item need not bring the brackets. */
	a->outline.has_subscripts |= bare_expands(word) && bracket != NULL && bracket > word &&
	    is_in(bracket[-1], NAME_BYTES CARRIER_END);
	if (*word == '{' && bracket != NULL) /* as in {array[n]}>file */
		expose(a);
	if (command_assigns(a->command, name, i))
		judge_variable(a, word, i);
	if (i > 0 && strcmp(word_at(a, i - 1), "repeat") == 0)
		guard_take_number(a->guard, &a->command->words[i].bare, a->command);
}

static void
judge_name(struct assessment *a, size_t i)
{
	if (!is_one_of(word_at(a, i - 1), "-p -d -i -n -N -t -u -s -O -c"))
		refuse_items(a, i, "the name of a variable");
	if (!consists_of(word_at(a, i), NAME_BYTES) && !is_one_of(word_at(a, i), "-r -a -d -f -v"))
		expose(a);
	a->outline.has_arrays |= strcmp(word_at(a, i), "-a") == 0;
	judge_variable(a, word_at(a, i), i);
}

/* Options such as -i have the values evaluated. */
static void
judge_declaration(struct assessment *a, size_t i)
{
	const char *word = word_at(a, i);
	char after_name = word[strspn(word, NAME_BYTES "+")];

	if (is_in(*word, "-+") && !bare_expands(word)) {
		a->outline.has_arrays |= strpbrk(word, "aA") != NULL;
		if (!consists_of(word, "-+aAfglrux"))
			expose(a);
		return;
	}
	if (!bare_is_assignment(word))
		refuse_items(a, i, "the name of a variable");
	a->declares |= bare_expands(word);
	if ((bare_expands(word) && after_name != '=') || after_name == '[' ||
	    strstr(word, "=(") != NULL)
		expose(a);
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

static bool
is_test_operator(const char *word)
{
	return (*word == '-' && consists_of(word + 1, NAME_BYTES)) ||
	    is_one_of(word, "= == != < > ! ( ) [ ] test");
}

/* In test and [, unlike [[, a value can also turn out to be an operator such as -v or -eq. */
static void
judge_test(struct assessment *a, size_t i, bool is_keyword)
{
	const struct operand *operand = &a->command->words[i];
	const char *word = word_at(a, i), *before = word_at(a, i - 1);

	if (strcmp(before, "-v") == 0)
		refuse_items(a, i, "the name of a variable");
	if (is_one_of(before, COMPARISONS) || is_one_of(word_at(a, i + 1), COMPARISONS))
		guard_take_number(a->guard, &operand->bare, a->command);
	if (is_one_of(before, "-v -R -t") && !consists_of(word, DIGITS))
		expose(a);
	if (!is_keyword &&
	    (operand->splits ||
	        ((bare_expands(word) || bare_expands(before)) && !is_test_operator(word) &&
	            !is_test_operator(before))))
		expose(a);
}

/* Two options of zsh make it read the result of an expansion again. */
static void
judge_option(const struct assessment *a, const char *word)
{
	if (strcasestr(word, "subst") == NULL)
		return;
	guard_expose(a->guard, EXPOSED_TO_EXPANSION, a->command);
	if (strcasestr(word, "glob") != NULL)
		guard_parse(a->guard, '\0', a->command);
}

/* Returns false if the operand is left to the rule for any builtin. */
static bool
judge_by_own_rule(struct assessment *a, size_t name, size_t i)
{
	const char *builtin = word_at(a, name), *first = word_at(a, name + 1);

	if (is_one_of(builtin, DECLARERS)) {
		judge_declaration(a, i);
		return !is_one_of(builtin, "integer float nameref compound");
	}
	if (is_one_of(builtin, "test [ [[")) {
		judge_test(a, i, builtin[1] == '[');
	} else if (is_one_of(builtin, "read unset mapfile readarray")) {
		a->outline.has_arrays |= is_one_of(builtin, "mapfile readarray");
		judge_name(a, i);
	} else if (is_one_of(builtin, "for foreach select")) {
		if (i == name + 1)
			refuse_items(a, i, "the name of a variable");
		judge_variable(a, first, i);
	} else if (strcmp(builtin, "printf") == 0) {
		if (i == name + 2 && strcmp(first, "-v") == 0)
			judge_name(a, i);
		return *first != '-' && !bare_expands(first) && formats_only_strings(first);
	} else if (strcmp(builtin, "set") == 0) {
		a->outline.has_arrays |= is_one_of(word_at(a, i), "-A +A");
		return strcmp(first, "--") == 0 ||
		    strpbrk(word_at(a, i), "[" CARRIER_START) == NULL;
	} else {
		return !is_one_of(builtin, OTHER_BUILTINS) &&
		    !is_one_of(builtin, TAKERS_OF_NUMBERS);
	}
	return true;
}

static void
judge_command(struct assessment *a)
{
	const struct command *command = a->command;
	size_t name = command_name(command);

	if (command->is_paste &&
	    taint_of(&a->taints, text_string(&command->input)) >
	        (command->is_whole_code ? ITEM_ALONE : CLEAN))
		guard_parse(a->guard, command->quote, command);
	for (size_t i = 0; i < command->count; i++)
		judge_word(a, name, i);
	for (size_t i = name + 1; i < command->count; i++) {
		if (is_one_of(word_at(a, name), "set setopt"))
			judge_option(a, word_at(a, i));
		if (is_one_of(word_at(a, name), TAKERS_OF_NUMBERS))
			guard_take_number(a->guard, &command->words[i].bare, command);
		if (!judge_by_own_rule(a, name, i) &&
		    !consists_of(word_at(a, i), "0123456789+-.%$?#!"))
			expose(a);
	}
	/* bash parses what is declared for an array, and a script may add brackets to a value. */
	if ((a->declares && a->outline.has_arrays) ||
	    (a->outline.has_subscripts && a->guard->exposure > EXPOSED_TO_NOTHING))
		guard_expose(a->guard, EXPOSED_TO_EXPANSION, command);
}

/* Adds a word from outside the scripts to a command, in the terms of an outline. */
static void
bring_word(struct command *command, const char *prefix, const struct word *word)
{
	struct word *bare = &command_add_word(command)->bare;
	const char *text = text_string(&word->text);
	size_t at = 0;

	text_puts(&bare->text, prefix);
	for (size_t i = 0; i < word->count; at = word->holes[i++].at) {
		text_add(&bare->text, text + at, word->holes[i].at - at);
		if (placeholder_is_text(word->holes[i].placeholder))
			bare_add_carrier(bare, ITEM_CARRIER);
		else
			text_putc(&bare->text, '0');
	}
	text_puts(&bare->text, text + at);
}

/* Adds a command to the outline that has the same effect as a word from outside the script. */
static struct command *
bring_command(struct assessment *a, const char *name, const struct word *word)
{
	struct command *command = outline_add(&a->outline, text_string(&word->text));

	text_puts(&command_add_word(command)->bare.text, name);
	return command;
}

/* Before a script a word may set a variable, as with env; after it come $0 and the arguments. */
static void
bring_surroundings(struct assessment *a)
{
	const struct template *t = a->template;
	bool has_later_script = strlen(text_string(&t->scripts)) + 1 < t->scripts.size;
	struct command *set = bring_command(a, "set", &t->words[t->first_script]);

	text_puts(&command_add_word(set)->bare.text, "--");
	for (size_t i = 0; i < t->count; i++) {
		const struct word *word = &t->words[i];
		bool is_after = t->first_script > 0 && i > t->first_script;

		if (is_after && i > t->first_script + 1 && i != t->script)
			bring_word(set, "", word);
		if (word->count == 0 || (i > 0 && i == t->script))
			continue;
		bring_word(bring_command(a, "env", word), "", word);
		if (is_after && (i == t->first_script + 1 || has_later_script))
			bring_word(bring_command(a, "env", word), "0=", word);
	}
	for (size_t i = 0; i < t->option_word_count; i++) {
		const struct option_word *added = &t->option_words[i];

		if (added->use == USED_AS_VARIABLE && added->word.count > 0)
			bring_word(bring_command(a, "env", &added->word), "", &added->word);
		if (added->use == USED_AS_DIRECTORY)
			bring_word(bring_command(a, "cd", &added->word), "", &added->word);
	}
}

void
hazard_assess(struct template *template, struct text *error)
{
	struct assessment a = { .template = template, .guard = &template->guard, .error = error };
	struct script_reading how = { .syntax = template->options.syntax,
		.several_values = template->options.columns > 1,
		.outline = &a.outline,
		.guard = a.guard };

	for (const char *script = NULL; next_string(text_span(&template->scripts), &script);) {
		struct word copy = { 0 };

		script_parse(&copy, script, how, error);
		word_free(&copy);
	}
	for (size_t i = 0; i < a.outline.count; i++) {
		a.command = a.outline.commands[i];
		find_code(&a);
	}
	bring_surroundings(&a);
	taint_spread(&a.taints, &a.outline);
	for (size_t i = 0; i < a.outline.count; i++) {
		a.command = a.outline.commands[i];
		judge_command(&a);
	}
	taint_free(&a.taints);
	outline_free(&a.outline);
}
