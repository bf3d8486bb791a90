#include "template/outline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/hash.h"
#include "template/shell.h"

enum { PLACE_BYTES = 47 };

static const char PREFIXES[] = "{ always time command builtin exec noglob nocorrect - -- -p -c -l";

struct function_carriers
carriers_of(const char *function)
{
	uint64_t hash = span_hash(span_of(function));
	struct function_carriers carriers;

	snprintf(carriers.one.name, sizeof(carriers.one.name), "1%" PRIx64, hash);
	snprintf(carriers.all.name, sizeof(carriers.all.name), "2%" PRIx64, hash);
	snprintf(carriers.output.name, sizeof(carriers.output.name), "6%" PRIx64, hash);
	return carriers;
}

struct command *
outline_add(struct outline *outline, const char *place)
{
	struct command *command = allocate(sizeof(*command));

	for (; command->place.size < PLACE_BYTES && *place != '\0' && !is_in(*place, ";\n");
	     place++)
		text_putc(&command->place, *place);
	command->carriers = carriers_of(WHOLE_SCRIPT);
	outline->commands = grow(outline->commands, outline->count, sizeof(struct command *));
	return outline->commands[outline->count++] = command;
}

struct operand *
command_add_word(struct command *command)
{
	command->words = grow(command->words, command->count, sizeof(*command->words));
	command->words[command->count] = (struct operand){ 0 };
	return &command->words[command->count++];
}

const char *
command_word(const struct command *command, size_t i)
{
	return i < command->count ? text_string(&command->words[i].bare.text) : "";
}

/* "exec -a name" and zsh's "repeat 3" each take one more word before the command. */
size_t
command_name(const struct command *command)
{
	size_t i = 0;

	for (;; i++) {
		const char *word = command_word(command, i);

		if (is_one_of(word, "-a repeat"))
			i++;
		else if (!is_one_of(word, PREFIXES) && !bare_is_assignment(word))
			return MIN(i, command->count);
	}
}

bool
command_assigns(const struct command *command, size_t name, size_t i)
{
	if (!bare_is_assignment(command_word(command, i)))
		return false;
	return i < name || is_one_of(command_word(command, name), DECLARERS " env sudo") ||
	    is_one_of(command_word(command, i - 1), "env -e --env");
}

bool
command_import(const struct command *command, struct text *seen, struct text *definition)
{
	const char *name = command_word(command, command_name(command));
	const char *body = program_function(name);

	if (body == NULL || !has_prefix(body, "() {") || is_one_of(name, text_string(seen)))
		return false;
	text_printf(seen, "%s ", name);
	text_resize(definition, 0);
	text_printf(definition, "%s %s", name, body);
	return true;
}

void
bare_add_carrier(struct word *bare, const char *name)
{
	text_printf(&bare->text, CARRIER_START "%s" CARRIER_END, name);
}

bool
bare_expands(const char *bare)
{
	return strstr(bare, CARRIER_START) != NULL;
}

bool
bare_is_assignment(const char *bare)
{
	size_t name = strcspn(bare, "=/" CARRIER_START);

	return name > 0 && bare[name] == '=';
}

void
outline_free(struct outline *outline)
{
	for (size_t i = 0; i < outline->count; i++) {
		struct command *command = outline->commands[i];

		while (command->count > 0)
			word_free(&command->words[--command->count].bare);
		text_free(&command->input);
		text_free(&command->place);
		free(command->words);
		free(command);
	}
	free(outline->commands);
}
