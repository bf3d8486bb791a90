/*
 * Command templates.  An item decides neither how many arguments there are nor one byte of a
 * script, words without placeholders stay as they are, and the costs that -X relies on are bounds.
 */
#include "fuzz/target.h"
#include "template/shell.h"
#include "template/template.h"

enum { MOST_WORDS = 8, VALUES = 3 };
enum { SHELL = 1, REPLACES = 2, NO_ITEMS = 4, QUOTE = 8, PLUS = 16, NAMES = 32, SHEET = 64 };

static const char WITH_VALUES[] = "-a -j -n --jobs";
static const char *const COLUMNS[VALUES] = { "name", "a b", "" };

/* Flags, an item, and the words. */
const struct input seeds[] = {
	SEED("\0a\0sh\0-c\0x {}\0sh\0-c\0sh\0-c\0echo {}"),
	SEED("\0dir/a b.tar.gz\0cp\0{}\0out/{/.}-{#}.{%}\0{//}\0{2.}"),
	SEED("\0$(touch x)\0env\0bash\0-eo\0pipefail\0-c\0echo \"{}\" '{.}' a{/}b >{1}\0name"),
	SEED("\0'\0fish\0-c\0echo $argv\0{}"),
	SEED("\2.cache\0sh\0-c\0mv @ {} $'\\t@' ${x:-@} \\@ # @"),
	SEED("\1x;y\0cat <<'END' | wc\n{} $x `y`\nEND\ncat <<-E\n\t{}\n\tE"),
	SEED("\1`z`\0echo `basename \\`echo {}\\`` \"$(case {} in a) ls {};; esac)\" 2>&1"),
	SEED("\1-1\0f() { x={}; }; a=( {} ); [[ {} -eq $((1 + {#})) ]] || eval {}"),
	SEED("\1a\0for i in 1; do declare -i n; read -p {} v; done; wc -l \"$@\""),
	SEED("\5\0sort >{#}.txt"),
	SEED("\1a\0-o $@"),
	SEED("\1a[$(x)]\0n={-1}; a=(${x:={}}); trap \"rm '$n'\" 0; [ $n -eq ${ b;} ]; echo $((n))"),
	SEED("\0PATH=1\0nice\0-n\0001\0weft\0--shell\0x\0:::\0{};\0{0}\0{= =}"),
	SEED("\11a\0printf\0%d;\0{-2/.}"),
	SEED("\20d/a_R1.fq.gz\0mv\0{%_R[12]\\.(fq|fa).gz}\0{//a*/xy}{:1:2}\0{/..}{+.}{^^\\w}{##}"),
	SEED("\61a\0echo {name/.} {A B#.*/} {2:-x} ${name} >{0%}"),
	{ 0 },
};

static char **
expand_copy(struct template *template, const char *value, size_t count, size_t *length)
{
	const char *const values[VALUES] = { value, value, value };
	const char *const *argv = template_expand(
	    template, &(struct substitution){ values, count, UINT64_MAX, 65536, value });
	char **copy;

	for (*length = 0; argv[*length] != NULL; ++*length)
		continue;
	copy = allocate((*length + 1) * sizeof(*copy));
	for (size_t i = 0; i < *length; i++)
		copy[i] = checked(strdup(argv[i]));
	return copy;
}

static void
free_words(char **words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(words[i]);
	free(words);
}

static void
check_item_is_data(struct template *template, const char *item)
{
	size_t count = MAX(template_facts(template)->highest_column, 1), plain_length, length;
	char **plain = expand_copy(template, "\x7f/\x7f.\x7f", count, &plain_length);
	char **argv = expand_copy(template, item, count, &length);
	struct script_finder finder = { 0 };
	enum script_kind kind;

	REQUIRE(length == plain_length && length > 0);
	for (size_t i = 0; i < length && count == 1; i++)
		if ((kind = shell_find_script(&finder, plain[i], WITH_VALUES)) != NO_SCRIPT)
			REQUIRE(kind == PARSED_WORD || strcmp(argv[i], plain[i]) == 0);
	free_words(plain, plain_length);
	free_words(argv, length);
}

/* Whatever the script, a number or a plain path passes. */
static void
check_guard(const struct template *template, const char *item)
{
	const char *const values[VALUES] = { "-12", "src/a_b-1.tar.gz", item };
	const char *refusal = template_refusal(template, values, VALUES);

	REQUIRE(template_refusal(template, values, VALUES - 1) == NULL);
	REQUIRE(refusal == NULL || item[strspn(item, NAME_BYTES "./")] != '\0');
}

static void
check_costs(struct template *template, const char *item)
{
	size_t length, cost = 0;
	char **argv = expand_copy(template, item, VALUES, &length);

	for (size_t i = 0; i < length; i++)
		cost += strlen(argv[i]) + 1 + sizeof(*argv);
	REQUIRE(cost <=
	    template_base_cost(template) + VALUES * template_value_cost(template, strlen(item)));
	free_words(argv, length);
}

static void
check_plain_words(struct template *template, char **words, size_t count, const char *item,
    struct template_options options)
{
	size_t length;
	char **argv;

	for (size_t i = 0; i < count; i++)
		if (placeholder_within(words[i], options.syntax))
			return;
	argv = expand_copy(template, item, 1, &length);
	REQUIRE(length == count + !options.no_items);
	for (size_t i = 0; i < length; i++)
		REQUIRE(strcmp(argv[i], i < count ? words[i] : item) == 0);
	free_words(argv, length);
}

/* What is left of an option's word without the item's bytes does not depend on the item. */
static void
keep_typed(const struct template *template, const char *word, const char *item, struct text *typed)
{
	const char *const values[VALUES] = { item, item, item };
	struct text out = { 0 }, from_item = { 0 };

	template_expand_word(
	    template, word, &(struct substitution){ values, 1, 7, 1, NULL }, &out, &from_item);
	REQUIRE(out.size == from_item.size);
	for (size_t i = 0; i < out.size; i++)
		if (!from_item.data[i])
			text_putc(typed, out.data[i]);
	text_free(&out);
	text_free(&from_item);
}

static void
check_lone_word(struct template *template, const char *word, const char *item)
{
	struct text error = { 0 }, typed = { 0 }, plain = { 0 };

	if (template_add_word(template, "--option", word, USED_BY_WEFT, &error)) {
		keep_typed(template, word, item, &typed);
		keep_typed(template, word, "", &plain);
		REQUIRE(strcmp(text_string(&typed), text_string(&plain)) == 0);
		REQUIRE(strpbrk(word, "{@") != NULL || strcmp(text_string(&typed), word) == 0);
	}
	text_free(&error);
	text_free(&typed);
	text_free(&plain);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { (const char *)data, size };
	unsigned flags = take_byte(&input);
	const struct template_options options = { .syntax.plus = flags & PLUS,
		.syntax.renamed[PART_WHOLE] = flags & REPLACES ? "@" : NULL,
		.syntax.weft_options = WITH_VALUES,
		.syntax.names = { flags & NAMES, flags & NAMES ? COLUMNS : NULL, VALUES,
		    .is_sheet = flags & SHEET },
		.columns = VALUES,
		.shell = flags & SHELL,
		.quote = flags & QUOTE,
		.no_items = flags & NO_ITEMS };
	char *item = take_string(&input), **words = allocate(MOST_WORDS * sizeof(*words));
	struct text error = { 0 };
	struct template *template;
	size_t count = 0;

	do
		words[count++] = take_string(&input);
	while (count < MOST_WORDS && input.size > 0);
	template = template_compile(words, count, options, &error);
	REQUIRE((template == NULL) == (error.size > 0));
	if (template != NULL) {
		check_item_is_data(template, item);
	}
	if (template != NULL && !options.syntax.plus) /* an edit can make anything of a value */
		check_guard(template, item);
	if (template != NULL && template_facts(template)->highest_column == 0)
		check_costs(template, item);
	if (template != NULL && !options.shell)
		check_plain_words(template, words, count, item, options);
	if (template != NULL)
		check_lone_word(template, words[count - 1], item);
	template_free(template);
	text_free(&error);
	free_words(words, count);
	free(item);
	return 0;
}
