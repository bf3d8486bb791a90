#include "log/sidecar.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "common/file.h"
#include "common/quote.h"
#include "log/format.h"

const struct sidecar_format SIDECARS[] = {
	[SIDECAR_CLAIMS] = { ".claims", "weft-claims/1\n" },
	[SIDECAR_JSON_UNDO] = { ".json-undo", "weft-record/1\n" },
	[SIDECAR_KEPT] = { ".kept", "weft-kept/1\n" },
	[SIDECAR_LIVE] = { ".live", "weft-live/1\n" },
	[SIDECAR_PRINTED] = { ".printed", "weft-printed/1\n" },
	[SIDECAR_SIGNATURE] = { ".signature", "weft-signature/1\n" },
	[SIDECAR_TABLE_UNDO] = { ".table-undo", "weft-record/1\n" },
	[SIDECAR_UNDO] = { ".undo", "weft-undo/1\n" },
	[SIDECAR_UPGRADE] = { ".upgrade", LOG_COLUMNS_1 },
	[SIDECAR_NEW_TABLE] = { ".weft-new", "Seq" },
};

enum { OPEN_FLAGS = O_RDWR | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW };

/* A kill may have come before the magic was whole. */
static bool
is_ours(const struct sidecar *file)
{
	struct text start = { 0 };
	ssize_t size = pread(file->fd, text_reserve(&start, file->start), file->start, 0);
	bool agrees = size != -1 && memcmp(start.data, file->magic, (size_t)size) == 0;

	text_free(&start);
	return agrees;
}

void
sidecar_find(struct sidecar *file, const char *log, enum sidecar_kind kind)
{
	const char *magic = SIDECARS[kind].magic;

	*file = (struct sidecar){ .magic = magic, .start = strlen(magic) };
	text_printf(&file->path, "%s%s", log, SIDECARS[kind].suffix);
	if ((file->fd = open(file->path.data, OPEN_FLAGS)) == -1 && errno != ENOENT)
		err(EXIT_TROUBLE, "%s", quoted(file->path.data));
	if (file->fd != -1 && !is_ours(file))
		errx(EXIT_TROUBLE, "the job log needs the name %s; move that file away",
		    quoted(file->path.data));
}

bool
sidecar_exists(const char *log, enum sidecar_kind kind)
{
	struct sidecar file;
	bool exists;

	sidecar_find(&file, log, kind);
	exists = file.fd != -1;
	sidecar_close(&file, true);
	return exists;
}

/* Only the owner may read it, since it can hold output that readers of the log should not see. */
int
sidecar_create(struct sidecar *file)
{
	if (file->fd == -1 &&
	    (file->fd = open(file->path.data, OPEN_FLAGS | O_CREAT | O_EXCL, 0600)) == -1)
		return -1;
	return write_at(file->fd, file->magic, file->start, 0);
}

void
sidecar_remove(struct sidecar *file)
{
	if (file->fd != -1)
		unlink(file->path.data);
	fd_close(&file->fd);
}

void
sidecar_close(struct sidecar *file, bool is_needed)
{
	if (!is_needed)
		sidecar_remove(file);
	fd_close(&file->fd);
	text_free(&file->path);
}
