/* Runs during the build, and prints every variant of the sandbox's filter as C. */
#include <err.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>

#include "sandbox/rules.h"

enum { API_WITH_KILL_PROCESS = 3 };

static void
print_variant(unsigned variant)
{
	struct sock_fprog program;

	if (rules_compile(variant, &program) == -1)
		err(EXIT_FAILURE, "cannot compile the filter");
	printf("\t{ %u, (struct sock_filter *)(const struct sock_filter[]){\n", program.len);
	for (const struct sock_filter *step = program.filter; step < program.filter + program.len;
	     step++)
		printf("\t\t{ %#x, %u, %u, %#x },\n", step->code, step->jt, step->jf, step->k);
	puts("\t} },");
	free(program.filter);
}

int
main(void)
{
	/* Otherwise libseccomp would go by the kernel of the machine that builds. */
	seccomp_api_set(API_WITH_KILL_PROCESS);
	puts("#include \"sandbox/rules.h\"\n\n"
	     "const struct sock_fprog rules_prebuilt[RULES_VARIANTS] = {");
	for (unsigned variant = 0; variant < RULES_VARIANTS; variant++)
		print_variant(variant);
	puts("};");
	if (fclose(stdout) == EOF)
		err(EXIT_FAILURE, "standard output");
	return EXIT_SUCCESS;
}
