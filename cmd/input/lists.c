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
struct held_list {
	struct text records; /* each ends in a NUL */
	size_t at;
};

struct lists {
	const char *path; /* of the first source, if it is a file; held[0] is then unused */
	int fd;
	off_t file_size;
	struct reader reader;
	struct text error;
	struct held_list *held;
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
add_record(struct held_list *list, struct span record)
{
	text_add(&list->records, record.data, record.size);
	text_putc(&list->records, '\0');
}

static void
load_file(struct held_list *list, const char *path, struct format format)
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
			add_record(list, record);
		else if (poll(&input, 1, -1) == 1)
			reader_fill(&reader, input.fd);
	}
	reader_free(&reader);
	if (input.fd != STDIN_FILENO)
		close(input.fd);
}

static void
load(struct held_list *list, const struct source *source, struct format format)
{
	if (source->path != NULL)
		load_file(list, source->path, format);
	for (size_t i = 0; i < source->count; i++)
		add_record(list, span_of(source->arguments[i]));
}

static void
open_first_file(struct lists *lists, const char *path, struct format format)
{
	struct stat status;

	lists->path = path;
	lists->fd = open_source(path);
	if (fstat(lists->fd, &status) == 0 && S_ISREG(status.st_mode))
		lists->file_size = status.st_size;
	reader_init(&lists->reader, format);
}

struct lists *
lists_open(const struct source *sources, size_t count, struct format format)
{
	struct lists *lists = allocate(sizeof(*lists));

	lists->fd = -1;
	lists->count = count;
	lists->held = allocate(count * sizeof(*lists->held));
	lists->records = allocate(count * sizeof(*lists->records));
	if (sources[0].path != NULL)
		open_first_file(lists, sources[0].path, format);
	for (size_t i = lists->path != NULL; i < count; i++) {
		load(&lists->held[i], &sources[i], format);
		lists->empty |= lists->held[i].records.size == 0;
	}
	return lists;
}

static bool
turn(struct held_list *list, struct span *record)
{
	if (list->at == list->records.size)
		return false;
	*record = span_of(list->records.data + list->at);
	list->at += record->size + 1;
	return true;
}

static enum pull
turn_first(struct lists *lists)
{
	if (lists->path != NULL)
		return reader_next(&lists->reader, &lists->records[0]);
	return turn(&lists->held[0], &lists->records[0]) ? PULL_READY : PULL_END;
}

/* As in an odometer: the last list that can move on does, and those after it start again. */
enum pull
lists_next(struct lists *lists, const struct span **records)
{
	size_t turned = lists->turning ? lists->count - 1 : 0;
	enum pull pull = PULL_READY;

	if (lists->empty)
		return PULL_END;
	while (turned > 0 && !turn(&lists->held[turned], &lists->records[turned]))
		turned--;
	if (turned == 0)
		pull = turn_first(lists);
	lists->turning = pull == PULL_READY;
	for (size_t i = turned + 1; i < lists->count; i++) {
		lists->held[i].at = 0;
		turn(&lists->held[i], &lists->records[i]);
	}
	*records = lists->records;
	return pull;
}

int
lists_fd(const struct lists *lists)
{
	return lists->fd;
}

void
lists_fill(struct lists *lists)
{
	reader_fill(&lists->reader, lists->fd);
}

const char *
lists_error(struct lists *lists)
{
	text_resize(&lists->error, 0);
	text_printf(&lists->error, "%s: %s", source_name(lists->path), lists->reader.error.data);
	return lists->error.data;
}

double
lists_progress(const struct lists *lists)
{
	const struct held_list *first = &lists->held[0];

	if (lists->file_size > 0)
		return (double)lists->reader.bytes / (double)lists->file_size;
	return first->records.size > 0 ? (double)first->at / (double)first->records.size : 0;
}

void
lists_close(struct lists *lists)
{
	if (lists->fd > STDIN_FILENO)
		close(lists->fd);
	for (size_t i = 0; i < lists->count; i++)
		text_free(&lists->held[i].records);
	reader_free(&lists->reader);
	text_free(&lists->error);
	free(lists->held);
	free(lists->records);
	free(lists);
}
