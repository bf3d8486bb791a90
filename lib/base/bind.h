/* Bind mounts between open files, so that no path is resolved twice.  It takes Linux 5.12. */
#ifndef BASE_BIND_H
#define BASE_BIND_H

/* The kernel's numbers. */
enum { BIND_READ_ONLY = 1, BIND_NO_DEVICES = 4, BIND_NO_EXECUTION = 8 };

/* Makes from appear at to, with all that is mounted beneath it, and under the restrictions. */
int bind_mount(int from, int to, unsigned restrictions);

#endif
