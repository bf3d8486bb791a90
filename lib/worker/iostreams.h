/* The C++ half of stdio.h.  Each call does nothing in a program without libstdc++. */
#ifndef WORKER_IOSTREAMS_H
#define WORKER_IOSTREAMS_H

void iostreams_purge(void);
void iostreams_unbuffer(int fd);
int iostreams_flush(void);

#endif
