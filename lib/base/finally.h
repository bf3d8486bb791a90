/* Cleaning up after code that may not return: a C++ exception, pthread_exit or a cancellation. */
#ifndef BASE_FINALLY_H
#define BASE_FINALLY_H

typedef void finally_step(void *context);

/* Calls body and then cleanup, even if the stack is unwound through body. */
void try_finally(finally_step *body, finally_step *cleanup, void *context);

#endif
