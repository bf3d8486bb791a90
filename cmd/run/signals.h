/* The signals that end, suspend or ask about a run, taken through a descriptor. */
#ifndef CMD_SIGNALS_H
#define CMD_SIGNALS_H

/* How weft is to end. */
struct exit_status {
	int code;   /* to exit with */
	int signal; /* to end by instead, or 0 */
};

/* Keeps SIGUSR1 and SIGUSR2 waiting for signals_open, since neither is meant to end weft. */
void signals_defer(void);
/* A signal that was ignored at the start, as under nohup, stays so. */
int signals_open(void);
void signals_add(int fd, int number); /* takes this one too */
int signals_take(int fd);             /* the next one, or 0 */
/* Does to weft what the signal would have done.  It returns once a stopped weft is continued. */
void signals_yield_to(int number);

#endif
