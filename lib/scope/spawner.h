/* The spawner process: it does nothing but fork a scope for each channel that it is sent. */
#ifndef SCOPE_SPAWNER_H
#define SCOPE_SPAWNER_H

/* Takes over a fresh fork with every signal blocked.  caller is a pidfd. */
_Noreturn void spawner_main(int requests, int caller);

#endif
