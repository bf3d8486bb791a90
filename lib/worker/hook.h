/*
 * UndefinedBehaviorSanitizer and ThreadSanitizer let a task run on after a report, and only
 * LeakSanitizer's text says where a leak was allocated.  None of the three takes a callback.  Each
 * calls an empty function instead, for a debugger to stop at or a program to define.
 *
 * A definition in this library would not be used.  clang links the sanitizer, with its empty
 * function, into the program, and gcc puts most of them ahead of all other libraries.  So this does
 * as a debugger would.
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
