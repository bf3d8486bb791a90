#ifndef BASE_WIPE_H
#define BASE_WIPE_H

/*
 * Copying a task's data leaves pieces of it in vector registers and in dead stack frames, and a
 * fork would hand both to a later task.
 */
void wipe_stack_and_registers(void);

#endif
