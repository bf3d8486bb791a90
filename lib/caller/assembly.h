/* An outcome's bytes, while they are being put together from frames. */
#ifndef CALLER_ASSEMBLY_H
#define CALLER_ASSEMBLY_H

#include "proto/frame.h"

struct assembly {
	weft_outcome parts; /* only its bytes and its trace are in use */
	size_t capacities[STORED_COUNT];
	int error; /* with which some of them could not be stored, or 0 */
};

void assembly_init(struct assembly *assembly);
/* type is one of the first STORED_COUNT. */
void assembly_store(struct assembly *assembly, unsigned type, weft_bytes piece);
/* Completes the value from a file, which is -1 after a failure to receive it. */
void assembly_take_file(struct assembly *assembly, int file);
/* Hands over all that is stored, and starts afresh.  This needs no memory. */
void assembly_finish(struct assembly *assembly, size_t index, const struct conclusion *conclusion,
    weft_outcome *outcome);

#endif
