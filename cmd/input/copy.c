#include "input/copy.h"

#include <err.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/file.h"
#include "common/quote.h"
#include "common/spool.h"

uint64_t
list_copy(struct list_origin *origin, int fd, uint64_t most)
{
	char block[1 << 16];
	uint64_t done = 0;
	ssize_t size = 0;

	if ((origin->copy = spool_open_temporary()) == -1)
		err(EXIT_TROUBLE, "temporary file in %s", quoted(spool_directory()));
	for (; done < most && (size = read(fd, block, (size_t)MIN(sizeof(block), most - done))) > 0;
	     done += (size_t)size)
		if (write_at(origin->copy, block, (size_t)size, done) == -1)
			err(EXIT_TROUBLE, "temporary file in %s", quoted(spool_directory()));
	if (size == -1)
		err(EXIT_TROUBLE, "%s", list_name(origin));
	return done;
}
