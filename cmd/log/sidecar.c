#include "log/sidecar.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/quote.h"

const char *const SIDECAR_SUFFIXES[] = { ".claims", ".json-undo", ".kept", ".live", ".printed",
	".signature", ".table-undo", ".undo", ".upgrade", NULL };

enum { OPEN_FLAGS = O_RDWR | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW };

/* A kill may have come before the magic was whole. */
static bool
is_ours(const struct sidecar *file)
{
	struct text start = { 0 };
	size_t most = strlen(file->magic);
	ssize_t size = pread(file->fd, text_reserve(&start, most), most, 0);
	bool agrees = size != -1 && memcmp(start.data, file->magic, (size_t)size) == 0;

	text_free(&start);
	return agrees;
}

void
sidecar_find(struct sidecar *file, const char *log, const char *suffix, const char *magic)
{
	*file = (struct sidecar){ .magic = magic };
	text_printf(&file->path, "%s%s", log, suffix);
	if ((file->fd = open(file->path.data, OPEN_FLAGS)) == -1 && errno != ENOENT)
		err(EXIT_TROUBLE, "%s", quoted(file->path.data));
	if (file->fd != -1 && !is_ours(file))
		errx(EXIT_TROUBLE, "the job log needs the name %s; move that file away",
		    quoted(file->path.data));
}

/* It may hold output, which is not for all who may read the log. */
int
sidecar_create(struct sidecar *file)
{
	if (file->fd == -1 &&
	    (file->fd = open(file->path.data, OPEN_FLAGS | O_CREAT | O_EXCL, 0600)) == -1)
		return -1;
	return write_at(file->fd, file->magic, strlen(file->magic), 0);
}

void
sidecar_remove(struct sidecar *file)
{
	if (file->fd == -1)
		return;
	unlink(file->path.data);
	close(file->fd);
	file->fd = -1;
}

void
sidecar_close(struct sidecar *file)
{
	if (file->fd != -1)
		close(file->fd);
	text_free(&file->path);
}
