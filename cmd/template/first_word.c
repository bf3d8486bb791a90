#include "template/first_word.h"

#include <string.h>
#include <unistd.h>

#include "template/program.h"
#include "template/shell.h"
#include "template/word.h"

/* Even one that may not be run: that is then the error to give. */
static bool
names_file(const char *name, const char *directory)
{
	struct text path = { 0 };
	bool exists;

	if (strchr(name, '/') == NULL)
		return program_exists(name);
	if (directory != NULL && *name != '/')
		text_printf(&path, "%s/", directory);
	text_puts(&path, name);
	exists = access(path.data, F_OK) == 0;
	text_free(&path);
	return exists;
}

/* As in './my tools/{}', where all that looks like syntax is in a directory's name. */
static bool
is_in_directory(struct word *word, const char *directory)
{
	char *slash = word->text.size > 0 ? memrchr(word->text.data, '/', word->holes[0].at) : NULL;

	if (slash == NULL || strpbrk(slash, SCRIPT_BYTES) != NULL)
		return false;
	slash[1] = '\0';
	return names_file(word->text.data, directory);
}

bool
first_word_is_script(const char *string, struct syntax syntax, const char *directory)
{
	struct word word = { 0 };
	bool is_script;

	word_parse(&word, string, syntax);
	is_script = (*string == '~' || strpbrk(text_string(&word.text), SCRIPT_BYTES) != NULL) &&
	    !(word.count == 0 ? names_file(string, directory) : is_in_directory(&word, directory));
	word_free(&word);
	return is_script;
}
