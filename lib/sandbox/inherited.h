/*
 * A confined function starts as a copy of its caller or spawner.  It must not share memory with
 * that process, and of its environment it may keep only the time zone and the locale.
 */
#ifndef SANDBOX_INHERITED_H
#define SANDBOX_INHERITED_H

/* Returns a new environment with just those variables, or NULL.  It is never freed. */
char **inherited_copy_locale(void);
/* Loads a zone or locale that is not among the system's, while its files can still be read. */
void inherited_load_locale(void);

enum { OWN_MAPPINGS = 3 };

/* Makes every shared mapping that could be written to inaccessible, except for those kept. */
int inherited_unshare_memory(const void *const kept[OWN_MAPPINGS]);
/* Overwrites the strings of the environment, and the block that exec left them in. */
int inherited_wipe_environment(void);

#endif
