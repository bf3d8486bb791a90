#include "input/lists.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/quote.h"

/* A source that is held whole. */
struct wheel {
	struct text records; /* each ends in a NUL */
	size_t at;
};

struct product {
	const char *path; /* of the first source, if it is a file; its wheel is then unused */
	int fd;
	off_t file_size;
	struct reader reader;
	struct text error;
	struct wheel *wheels;
	struct span *records;
	size_t count;
	bool empty, turning;
};

static const char *
source_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : quoted(path);
}

static int
open_source(const char *path)
{
	int fd =
	    strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd == -1)
		err(EXIT_TROUBLE, "%s", source_name(path));
	return fd;
}

static void
add_record(struct wheel *wheel, struct span record)
{
	text_add(&wheel->records, record.data, record.size);
	text_putc(&wheel->records, '\0');
}

static void
load_file(struct wheel *wheel, const char *path, struct format format)
{
	struct pollfd input = { .fd = open_source(path), .events = POLLIN };
	struct reader reader;
	struct span record;
	enum pull pull;

	reader_init(&reader, format);
	while ((pull = reader_next(&reader, &record)) != PULL_END) {
		if (pull == PULL_ERROR)
			errx(EXIT_TROUBLE, "%s: %s", source_name(path), reader.error.data);
		if (pull == PULL_READY)
			add_record(wheel, record);
		else if (poll(&input, 1, -1) == 1)
			reader_fill(&reader, input.fd);
	}
	reader_free(&reader);
	if (input.fd != STDIN_FILENO)
		close(input.fd);
}

static void
load(struct wheel *wheel, const struct source *source, struct format format)
{
	if (source->path != NULL)
		load_file(wheel, source->path, format);
	for (size_t i = 0; i < source->count; i++)
		add_record(wheel, span_of(source->arguments[i]));
}

static void
open_first_file(struct product *product, const char *path, struct format format)
{
	struct stat status;

	product->path = path;
	product->fd = open_source(path);
	if (fstat(product->fd, &status) == 0 && S_ISREG(status.st_mode))
		product->file_size = status.st_size;
	reader_init(&product->reader, format);
}

struct product *
product_open(const struct source *sources, size_t count, struct format format)
{
	struct product *product = allocate(sizeof(*product));

	product->fd = -1;
	product->count = count;
	product->wheels = allocate(count * sizeof(*product->wheels));
	product->records = allocate(count * sizeof(*product->records));
	if (sources[0].path != NULL)
		open_first_file(product, sources[0].path, format);
	for (size_t i = product->path != NULL; i < count; i++) {
		load(&product->wheels[i], &sources[i], format);
		product->empty |= product->wheels[i].records.size == 0;
	}
	return product;
}

static bool
turn(struct wheel *wheel, struct span *record)
{
	if (wheel->at == wheel->records.size)
		return false;
	*record = span_of(wheel->records.data + wheel->at);
	wheel->at += record->size + 1;
	return true;
}

static enum pull
turn_first(struct product *product)
{
	if (product->path != NULL)
		return reader_next(&product->reader, &product->records[0]);
	return turn(&product->wheels[0], &product->records[0]) ? PULL_READY : PULL_END;
}

enum pull
product_next(struct product *product, const struct span **records)
{
	size_t turned = product->turning ? product->count - 1 : 0;
	enum pull pull = PULL_READY;

	if (product->empty)
		return PULL_END;
	while (turned > 0 && !turn(&product->wheels[turned], &product->records[turned]))
		turned--;
	if (turned == 0)
		pull = turn_first(product);
	product->turning = pull == PULL_READY;
	for (size_t i = turned + 1; i < product->count; i++) {
		product->wheels[i].at = 0;
		turn(&product->wheels[i], &product->records[i]);
	}
	*records = product->records;
	return pull;
}

int
product_fd(const struct product *product)
{
	return product->fd;
}

void
product_fill(struct product *product)
{
	reader_fill(&product->reader, product->fd);
}

const char *
product_error(struct product *product)
{
	text_resize(&product->error, 0);
	text_printf(
	    &product->error, "%s: %s", source_name(product->path), product->reader.error.data);
	return product->error.data;
}

double
product_progress(const struct product *product)
{
	const struct wheel *first = &product->wheels[0];

	if (product->file_size > 0)
		return (double)product->reader.bytes / (double)product->file_size;
	return first->records.size > 0 ? (double)first->at / (double)first->records.size : 0;
}

void
product_close(struct product *product)
{
	if (product->fd > STDIN_FILENO)
		close(product->fd);
	for (size_t i = 0; i < product->count; i++)
		text_free(&product->wheels[i].records);
	reader_free(&product->reader);
	text_free(&product->error);
	free(product->wheels);
	free(product->records);
	free(product);
}
