/* Built against an installed copy: prints what ./module.so says its version is. */
#include <err.h>
#include <stdio.h>
#include <weft.h>

int
main(void)
{
	weft_outcome *outcome;
	weft_spawner *spawner = weft_spawner_load("./module.so", &outcome);
	weft_run *run = weft_new();

	if (spawner == NULL)
		err(1, "%s", outcome != NULL ? (const char *)outcome->diagnostics.data : "loading");
	weft_outcome_free(outcome);
	weft_spawn_from(run, spawner);
	weft_add_spec(
	    run, &(weft_spec){ .fn = weft_lookup(spawner, "version"), .input = { "x", 1 } });
	if ((outcome = weft_race(run)) == NULL)
		err(1, "weft_race");
	puts(outcome->value.data);
	weft_outcome_free(outcome);
	weft_free(run);
	weft_spawner_free(spawner);
	return 0;
}
