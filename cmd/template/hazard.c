#include "template/hazard.h"

#include <bsd/string.h>
#include <string.h>

#include "common/text.h"

static const char PREFIXES[] =
    "! { if then else elif while until do time command builtin coproc -p --";
static const char DECLARATIONS[] = "declare typeset local export readonly";
static const char COMPARISONS[] = "-eq -ne -lt -le -gt -ge";

static bool
is_assignment(const char *word)
{
	size_t name = strcspn(word, "=/\001");

	return name > 0 && word[name] == '=';
}

/* bash evaluates the subscript in a variable's name, so a name is as good as code. */
static bool
names_a_variable(const struct hazard_watch *watch, const char *word)
{
	if (is_one_of(watch->name, DECLARATIONS))
		return !is_assignment(word);
	if (strcmp(watch->previous, "-v") == 0)
		return is_one_of(watch->name, "test [ [[ printf");
	return is_one_of(watch->name, "read unset mapfile readarray") &&
	    !is_one_of(watch->previous, "-p -d -i");
}

static const char *
hazard_of_item(const struct hazard_watch *watch, const char *word)
{
	if (is_one_of(watch->name, "eval trap alias compgen"))
		return "an argument of eval or its like";
	if (is_one_of(watch->name, "let integer") || watch->typed ||
	    (hazard_in_condition(watch) && is_one_of(watch->previous, COMPARISONS)))
		return "arithmetic";
	return names_a_variable(watch, word) ? "the name of a variable" : NULL;
}

static void
remember(struct hazard_watch *watch, const char *word)
{
	if (hazard_before_name(watch))
		strlcpy(watch->name, *word != '\0' ? word : "?", sizeof(watch->name));
	else if (hazard_in_condition(watch) && strcmp(word, "]]") == 0)
		strlcpy(watch->name, word, sizeof(watch->name));
	else if (is_one_of(watch->name, DECLARATIONS) && *word == '-')
		watch->typed |= strpbrk(word, "inaA") != NULL;
	strlcpy(watch->previous, word, sizeof(watch->previous));
	watch->previous_item = strchr(word, ITEM_MARK) != NULL;
}

const char *
hazard_watch_word(struct hazard_watch *watch, const char *word)
{
	bool item = strchr(word, ITEM_MARK) != NULL;
	const char *hazard;

	if (hazard_before_name(watch) && (is_one_of(word, PREFIXES) || is_assignment(word)))
		return NULL;
	hazard = item ? hazard_of_item(watch, word) : NULL;
	if (shell_watch_word(&watch->shell, word) != NO_SCRIPT && item)
		hazard = "the script of an inner shell";
	if (hazard_in_condition(watch) && watch->previous_item && is_one_of(word, COMPARISONS))
		hazard = "arithmetic";
	/* A keyword such as do or { can follow "for name" and "function name" without a semicolon.
	 */
	if (is_one_of(watch->name, "for function") && is_one_of(word, "do {"))
		*watch = (struct hazard_watch){ 0 };
	else
		remember(watch, word);
	return hazard;
}

bool
hazard_before_name(const struct hazard_watch *watch)
{
	return watch->name[0] == '\0';
}

bool
hazard_in_condition(const struct hazard_watch *watch)
{
	return strcmp(watch->name, "[[") == 0;
}
