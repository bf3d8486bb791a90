/* What a confined function keeps of the caller's environment: its time zone and locale. */
#ifndef SANDBOX_LOCALE_H
#define SANDBOX_LOCALE_H

/* Copies of the variables that choose them, as an environment; or NULL.  It is never freed. */
char **locale_copy_variables(void);

/* Loads a zone or locale that is not among the system's, while its files can still be read. */
void locale_preload(void);

#endif
