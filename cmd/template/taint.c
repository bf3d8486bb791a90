/*
 * The order of the commands does not count, since loops and functions can run them in any order.
 * Each command passes the taint of its words on to the carriers that it can fill.  That is repeated
 * until no carrier gains any more.
 */
#include "template/taint.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Carriers for all that goes to pipes and files, and for the arguments of a computed command. */
#define STREAMS "4"
#define UNKNOWN_CALL "5"

/* The shell itself can put an item in these. */
static const char FILLED[] =
    "_ BASH_ARGV BASH_ARGV0 BASH_REMATCH MAPFILE MATCH OPTARG REPLY ZSH_ARGZERO argv match reply";

/* Programs that print their operands.  To evaluate another's output is to ask for it to be run. */
static const char ECHOES[] = "echo print printf basename dirname find ls readlink realpath";

/* The name ends at the first byte that no name has. */
static enum taint
taint_of_carrier(const struct taints *taints, const char *carrier)
{
	struct span name = { carrier, strspn(carrier, NAME_BYTES) };
	enum taint taint = CLEAN;

	if (span_is_one_of(name, text_string(&taints->carriers[1])))
		taint = ITEM_IN_TEXT;
	else if (span_is_one_of(name, text_string(&taints->carriers[0])) ||
	    span_is_one_of(name, FILLED) || has_prefix(carrier, ITEM_CARRIER))
		taint = ITEM_ALONE;
	if (is_in(*carrier, "12"))
		taint = MAX(taint, taint_of_carrier(taints, UNKNOWN_CALL));
	return taint;
}

static enum taint
in_text(enum taint taint)
{
	return taint == CLEAN ? CLEAN : ITEM_IN_TEXT;
}

enum taint
taint_of(const struct taints *taints, const char *bare)
{
	enum taint taint = CLEAN;

	for (const char *at = bare; (at = strstr(at, CARRIER_START)) != NULL;) {
		enum taint own = taint_of_carrier(taints, ++at);

		if (at > bare + 1 || strlen(at + strspn(at, NAME_BYTES)) > strlen(CARRIER_END))
			own = in_text(own);
		taint = MAX(taint, own);
	}
	return taint;
}

static void
carry(struct taints *taints, const char *carrier, enum taint taint)
{
	int length = (int)strspn(carrier, NAME_BYTES);

	if (length == 0 || taint <= taint_of_carrier(taints, carrier))
		return;
	text_printf(&taints->carriers[taint - 1], "%.*s ", length, carrier);
	taints->has_grown = true;
}

/* In $@ an item is joined to the arguments before it. */
static void
pass(struct taints *taints, struct function_carriers carriers, enum taint taint, bool is_first)
{
	carry(taints, carriers.one.name, taint);
	carry(taints, carriers.all.name, is_first ? taint : in_text(taint));
}

/* Any command may be a function, or a shell with a script.  Returns the worst of its operands. */
static enum taint
pass_operands(struct taints *taints, const struct command *command, size_t name)
{
	const char *callee = command_word(command, name);
	size_t first = name + 1 + (strcmp(command_word(command, name + 1), "--") == 0);
	struct function_carriers carriers =
	    strcmp(callee, "set") == 0 ? command->carriers : carriers_of(callee);
	enum taint worst = CLEAN;

	for (size_t i = first; i < command->count; i++) {
		enum taint taint = taint_of(taints, command_word(command, i));

		pass(taints, carriers, taint, i == first);
		pass(taints, carriers_of(ANY_FUNCTION), taint, i == first);
		if (*callee == *CARRIER_START)
			carry(taints, UNKNOWN_CALL, in_text(taint));
		worst = MAX(worst, taint);
	}
	return worst;
}

/* printf %q quotes its operand for eval. */
static bool
quotes(const struct command *command, size_t name)
{
	for (size_t i = name + 1; i < command->count; i++)
		if (strstr(command_word(command, i), "%q") != NULL)
			return strstr(command_word(command, i), "%s") == NULL;
	return false;
}

/* Builtins that are given the names of the variables to fill. */
static void
fill_variables(struct taints *taints, const struct command *command, size_t name, enum taint given)
{
	const char *builtin = command_word(command, name), *first = command_word(command, name + 1);

	if (is_one_of(builtin, "cd chdir pushd"))
		carry(taints, "PWD", given != CLEAN ? ITEM_ALONE : CLEAN);
	else if (is_one_of(builtin, "for foreach select"))
		carry(taints, first, command->count == name + 2 ? ITEM_ALONE : given);
	else if (strcmp(builtin, "printf") == 0 && has_prefix(first, "-v"))
		carry(taints, first[2] != '\0' ? first + 2 : command_word(command, name + 2),
		    in_text(given));
	else if (is_one_of(builtin, DECLARERS) && *first == '-' && strchr(first, 'n') != NULL)
		carry(taints, command_word(command, name + 2),
		    ITEM_ALONE); /* it may refer to any variable */
	else if (is_one_of(builtin, "read mapfile readarray"))
		for (size_t i = name + 1; i < command->count; i++)
			carry(taints, command_word(command, i), taint_of_carrier(taints, STREAMS));
}

static void
spread_from(struct taints *taints, const struct outline *outline, const struct command *command)
{
	size_t name = command_name(command);
	const char *program = command_word(command, name);
	enum taint given = pass_operands(taints, command, name);
	enum taint input =
	    command->is_paste ? CLEAN : taint_of(taints, text_string(&command->input));

	for (size_t i = 0; i < command->count; i++) {
		const char *word = command_word(command, i), *sign = strchr(word, '=');
		enum taint taint;

		if (!command_assigns(command, name, i))
			continue;
		taint = taint_of(taints, sign + 1);
		/* A += or a subscript joins it to what the variable has. */
		if (sign != word + strspn(word, NAME_BYTES))
			taint = in_text(MAX(taint, taint_of_carrier(taints, word)));
		carry(taints, word, taint);
	}
	if (strcmp(program, "printf") == 0 && quotes(command, name))
		given = CLEAN;
	fill_variables(taints, command, name, given);
	if (input != CLEAN || (given != CLEAN && outline->keeps_output))
		carry(taints, STREAMS, ITEM_ALONE);
	carry(taints, command->output.name,
	    taint_of_carrier(taints, carriers_of(program).output.name));
	if (is_one_of(program, ECHOES))
		carry(taints, command->output.name, in_text(given));
	carry(taints, command->output.name, input != CLEAN ? ITEM_IN_TEXT : MIN(given, ITEM_ALONE));
}

void
taint_spread(struct taints *taints, const struct outline *outline)
{
	pass(taints, carriers_of(WHOLE_SCRIPT), ITEM_ALONE, true);
	pass(taints, carriers_of(ANY_FUNCTION), ITEM_ALONE, true);
	do {
		taints->has_grown = false;
		for (size_t i = 0; i < outline->count; i++)
			spread_from(taints, outline, outline->commands[i]);
	} while (taints->has_grown);
}

void
taint_free(struct taints *taints)
{
	for (size_t i = 0; i < LENGTH(taints->carriers); i++)
		text_free(&taints->carriers[i]);
}
