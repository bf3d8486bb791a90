/* The parts of a file's name. */
#ifndef CMD_PATH_H
#define CMD_PATH_H

#include "common/text.h"

struct span path_base(struct span path);
struct span path_directory(struct span path);
struct span path_before_base(struct span path); /* less its slash; empty if there is none */
/* The whole path, if it has fewer extensions. */
struct span path_without_extensions(struct span path, size_t count);

#endif
