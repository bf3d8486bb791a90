/* A compiled command.  Only the files of this directory look inside. */
#ifndef CMD_TEMPLATE_FIELDS_H
#define CMD_TEMPLATE_FIELDS_H

#include "template/pipeline.h"
#include "template/template_types.h"

/* A word that an option gave. */
struct option_word {
	const char *option, *typed;
	enum word_use use;
	struct word word;
};

struct template
{
	char *const *typed; /* the command's words */
	size_t typed_count;
	struct template_options options;

	struct word *words;
	size_t count;
	size_t script;       /* the word that is a script with holes, or 0 */
	size_t shell_name;   /* the word that names its shell */
	struct text scripts; /* all its scripts as typed; each ends in a NUL */
	size_t first_script; /* or 0 */
	bool stands_alone;   /* as in struct script_facts */
	bool adds_name;      /* the last word is a $0 that was not typed */
	bool checks_pipelines;
	struct checked_script checked; /* of --shell; or under --commands, of the latest item */
	struct option_word *option_words;
	size_t option_word_count;
	struct text functions; /* exported ones that the scripts call, with spaces between */
	uint64_t total;        /* of jobs, if facts.uses_total */
	struct template_facts facts;
	struct guard guard;

	/* The latest expansion.  Each string in these texts ends in a NUL. */
	struct text arguments, parameters;
	const char **argv;
};

#endif
