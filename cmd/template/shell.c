/*
 * A shell's name counts wherever it stands, because the programs that run another one (env, nice,
 * sudo, timeout, docker) are too many to list, and missing one would let an item run as code.
 */
#include "template/shell.h"

#include <bsd/string.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "template/word.h"

#define FUNCTION_PREFIX "BASH_FUNC_"

/* A first word that has one of these, and names no program, is a script. */
static const char SCRIPT_BYTES[] = " \t\n;&|<>()$`\\\"'*?[=";

static const char POSIX_SHELLS[] =
    "sh ash bash bash-static dash hush ksh lksh loksh mksh mksh-static "
    "oksh pdksh posh rbash rksh rlksh rmksh rzsh yash zsh zsh-static";
static const char FOREIGN_SHELLS[] = "csh tcsh fish rc nu elvish xonsh pwsh";
/* "grep bash -c file" has no script in it: these run no program that their operands name. */
static const char INERT_PROGRAMS[] =
    "echo printf grep egrep fgrep zgrep bzgrep xzgrep pgrep rg ag ack "
    "b2sum base32 base64 basename cat chgrp chmod chown cksum comm cp csplit cut date dd df dir "
    "dirname du expand expr factor fmt fold head id install join link ln ls md5sum mkdir mkfifo "
    "mktemp mv nl numfmt od paste pr printenv ptx readlink realpath rm rmdir seq sha1sum sha224sum "
    "sha256sum sha384sum sha512sum shred shuf sort split stat sum tac tail tee test touch tr "
    "truncate tsort unexpand uniq unlink wc "
    "bunzip2 bzcat bzip2 gunzip gzip lz4 pigz tar unxz unzip xz xzcat zcat zip zstd "
    "apropos cmp diff file hexdump ldd locate man nm objdump pidof ps readelf size strings "
    "whatis whereis which xxd awk gawk mawk jq sed curl wget rsync scp as c++ cc clang g++ gcc";

/* Options without a value, whose names begin those of options with one. */
static const char WEFT_PREFIXES[] = "--tag --pipe --link --shell";

/* Programs whose own arguments are known well enough to tell which word is the one they run. */
static const struct wrapper {
	const char *names;
	const char *with_value; /* options */
} WRAPPERS[] = {
	{ "busybox command nohup setsid taskset", "" },
	{ "chrt", "DPT" },
	{ "env", "aCSu" },
	{ "git", "Cc" },
	{ "ionice nice", "cnPpu" },
	{ "stdbuf time", "efio" },
	{ "sudo doas", "aCcDghpRrTtUu" },
	{ "timeout", "ks" },
	{ "xargs", "adEILnPs" },
};

bool
program_exists(const char *name)
{
	char found[PATH_MAX];

	return path_find_program(name, false, found);
}

const char *
program_function(const char *name)
{
	struct text variable = { 0 };
	const char *body;

	text_printf(&variable, FUNCTION_PREFIX "%s%%%%", name);
	body = getenv(variable.data);
	text_free(&variable);
	return body;
}

struct span
program_function_in(const char *variable)
{
	if (!has_prefix(variable, FUNCTION_PREFIX))
		return span_of("");
	variable += strlen(FUNCTION_PREFIX);
	return (struct span){ variable, strcspn(variable, "%=") };
}

/*
 * A version may follow the name, as in ksh93 and zsh-5.9.  Within a script a variable may stand for
 * the shell, as in "$SHELL" -c or ${BASH:-sh} -c.
 */
enum script_kind
shell_named(const char *path)
{
	char name[16];
	size_t length = strlcpy(name, basename(path), sizeof(name));

	while (length > 0 && length < sizeof(name) && is_in(name[length - 1], "0123456789.-"))
		name[--length] = '\0';
	if (is_one_of(name, POSIX_SHELLS) || has_prefix(path, "$SHELL") ||
	    has_prefix(path, "$BASH"))
		return POSIX_SCRIPT;
	return is_one_of(name, FOREIGN_SHELLS) ? FOREIGN_SCRIPT : NO_SCRIPT;
}

bool
shell_is_common_program(struct span name)
{
	return span_is_one_of(name, INERT_PROGRAMS);
}

void
shell_default(struct text *path)
{
	char found[PATH_MAX];

	if (access("/bin/bash", X_OK) == 0)
		text_puts(path, "/bin/bash");
	else
		text_puts(path, path_find_program("bash", true, found) ? found : "/bin/sh");
}

static void
note_option(struct script_finder *finder, const char *word)
{
	if (is_one_of(word, "- --")) {
		finder->options_ended = true;
	} else if (word[1] == '-') {
		finder->values = is_one_of(word, "--rcfile --init-file --emulate");
		finder->saw_c |= strcmp(word, "--command") == 0 || has_prefix(word, "--cm");
	} else {
		for (word++; *word != '\0'; word++) {
			finder->saw_c |= *word == 'c';
			finder->reads_input |= *word == 's';
			finder->values += *word == 'o' || *word == 'O';
		}
	}
}

static const struct wrapper *
wrapper_named(const char *path)
{
	for (size_t i = 0; i < LENGTH(WRAPPERS); i++)
		if (is_one_of(basename(path), WRAPPERS[i].names))
			return &WRAPPERS[i];
	return NULL;
}

/* Any long option is taken to have a value, so that "sudo --user echo sh -c" has a script. */
static bool
wants_value(const struct wrapper *wrapper, const char *option)
{
	const char *letter = strpbrk(option, wrapper->with_value);

	if (option[1] == '-')
		return option[2] != '\0' && strchr(option, '=') == NULL;
	return letter != NULL && letter[1] == '\0';
}

/* Passes over wrappers with their options, numbers and assignments. */
static void
find_program(struct script_finder *finder, const char *word)
{
	if (finder->wrapper_value) {
		finder->wrapper_value = false;
	} else if (wrapper_named(word) != NULL) {
		finder->wrapper = wrapper_named(word);
	} else if (finder->wrapper != NULL && *word == '-') {
		finder->wrapper_value = wants_value(finder->wrapper, word);
	} else if (finder->wrapper == NULL || (!is_in(*word, DIGITS) && !strchr(word, '='))) {
		finder->begun = true;
		finder->inert = shell_is_common_program(span_of(basename(word)));
	}
}

/* Does an inner weft's option, such as --jobs, --job or -kj, take the next word as its value? */
static bool
takes_next_word(const char *option, const char *weft_options)
{
	if (weft_options == NULL || *option != '-' || is_one_of(option, "--"))
		return false;
	if (option[1] == '-')
		return strstr(weft_options, option) != NULL && !is_one_of(option, WEFT_PREFIXES);
	while (*++option != '\0')
		if (is_one_of((char[]){ '-', *option, '\0' }, weft_options))
			return option[1] == '\0';
	return false;
}

/* Within a script, a variable may well hold the name of a program. */
static bool
begins_script(const char *word)
{
	return *word != '-' &&
	    (strpbrk(word + (*word == '$'), SCRIPT_BYTES) != NULL ||
	        program_function(word) != NULL);
}

static void
take_weft_option(struct script_finder *finder, const char *word, const char *weft_options)
{
	finder->weft_value = takes_next_word(word, weft_options);
	if (has_prefix(word, "--she"))
		finder->weft = WEFT_SHELL_OPTIONS;
	else if (finder->weft == WEFT_SHELL_OPTIONS ? *word != '-' || is_one_of(word, "--") :
	                                              begins_script(word))
		finder->weft = WEFT_WORDS;
	else if (*word != '-')
		finder->weft = WEFT_PROGRAM;
}

/* Is the word one of those that an inner weft joins into a script? */
static bool
follow_weft(struct script_finder *finder, const char *word, const char *weft_options)
{
	bool is_value = finder->weft_value;

	finder->weft_value = false;
	if (finder->weft == NO_WEFT || finder->weft == WEFT_PROGRAM || is_one_of(word, "::: ::::"))
		finder->weft = NO_WEFT;
	else if (finder->weft != WEFT_WORDS && !is_value)
		take_weft_option(finder, word, weft_options);
	if (finder->weft != WEFT_WORDS && !is_value && strcmp(basename(word), "weft") == 0)
		finder->weft = WEFT_OPTIONS;
	return finder->weft == WEFT_WORDS;
}

static enum script_kind
take_word(struct script_finder *finder, const char *word, const char *weft_options)
{
	enum script_kind found;

	if (!finder->begun)
		find_program(finder, word);
	if (finder->inert)
		return NO_SCRIPT;
	if (follow_weft(finder, word, weft_options))
		return WEFT_SCRIPT;
	if (finder->values > 0) {
		finder->values--;
		return NO_SCRIPT;
	}
	if (finder->shell != NO_SCRIPT && !finder->options_ended && is_in(*word, "-+")) {
		note_option(finder, word);
		return NO_SCRIPT;
	}
	finder->reads_input |=
	    finder->shell != NO_SCRIPT && is_one_of(word, "/dev/stdin /dev/fd/0");
	found = finder->saw_c ? finder->shell : NO_SCRIPT;
	/* What looks like a script may be an outer one's argument, and itself name a shell. */
	finder->shell = shell_named(word);
	finder->saw_c = finder->options_ended = false;
	return found == NO_SCRIPT && finder->weft == WEFT_PROGRAM ? PARSED_WORD : found;
}

/* If the word is the -S option of env, what it has of its value; or else NULL. */
static const char *
split_option(const struct script_finder *finder, const char *word)
{
	if (finder->wrapper != wrapper_named("env") || finder->begun || finder->wrapper_value ||
	    *word != '-')
		return NULL;
	if (has_prefix(word, "--s"))
		return word + strcspn(word, "=");
	word += 1 + strspn(word + 1, "0iv");
	return *word == 'S' ? word + 1 : NULL;
}

static void
take_split_string(struct script_finder *finder, const char *string, const char *weft_options)
{
	char *words = checked(strdup(string)), *rest = words;

	for (char *word; (word = strsep(&rest, " \t\n'\"")) != NULL;)
		if (*word != '\0' && take_word(finder, word, weft_options) != NO_SCRIPT)
			finder->split_has_script = true;
	free(words);
}

enum script_kind
shell_find_script(struct script_finder *finder, const char *word, const char *weft_options)
{
	const char *string = word;

	if (!finder->splits_next && (string = split_option(finder, word)) == NULL)
		return take_word(finder, word, weft_options);
	finder->splits_next = !finder->splits_next && *string == '\0';
	take_split_string(finder, string + (*string == '='), weft_options);
	return finder->splits_next ? NO_SCRIPT : PARSED_WORD;
}

/* A file counts even if it is not executable, since that is then the error to give. */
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

/* Is all that looks like syntax in the name of a directory, as in './my tools/{}'? */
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
shell_is_needed(const char *string, struct syntax syntax, const char *directory)
{
	struct word word = { 0 };
	bool is_script;

	word_parse(&word, string, syntax);
	is_script = (*string == '~' || strpbrk(text_string(&word.text), SCRIPT_BYTES) != NULL) &&
	    !(word.count == 0 ? names_file(string, directory) : is_in_directory(&word, directory));
	word_free(&word);
	return is_script;
}
