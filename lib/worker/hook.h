/*
 * A sanitizer announces each report by calling an empty function, for a debugger to stop at or a
 * program to replace.  A library cannot replace one, because the sanitizer comes ahead of it in the
 * linker's order, and most sanitizers offer no other notice.  So this does as a debugger would.
 */
#ifndef WORKER_HOOK_H
#define WORKER_HOOK_H

typedef void any_hook(void);

/*
 * Makes the hook jump to the handler, in this process and its forks.  Nothing changes if the hook
 * is NULL or not empty, if the system forbids writing to code, or on any processor but x86-64.
 */
void hook_divert(any_hook *hook, any_hook *handler);

#endif
