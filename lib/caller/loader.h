/* Where the program is that loads a module and serves as its spawner. */
#ifndef CALLER_LOADER_H
#define CALLER_LOADER_H

#include <limits.h>

int loader_find(char path[PATH_MAX]);

#endif
