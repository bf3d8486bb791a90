/* The parts of a file's name. */
#ifndef CMD_FILE_NAME_H
#define CMD_FILE_NAME_H

#include "common/text.h"

struct span name_base(struct span path);
struct span name_directory(struct span path);
struct span name_before_base(struct span path); /* less its slash; empty if there is none */
/* The whole path, if it has fewer extensions. */
struct span name_without_extensions(struct span path, size_t count);

#endif
