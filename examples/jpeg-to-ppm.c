/*
 * jpeg-to-ppm shrink file ...
 *
 * Writes each JPEG as file.ppm, smaller by a factor of 1, 2, 4 or 8, from several threads.  They
 * call decode_jpeg like any function, but libjpeg runs in a fresh, confined process each time.
 *
 * To build it:
 *
 *	cc -o jpeg-to-ppm jpeg-to-ppm.c $(pkg-config --cflags --libs weft libbsd libjpeg) -pthread
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft.h>

#include <jpeglib.h>

#define LIBBSD_OPENBSD_VIS
#include <bsd/vis.h>

enum { THREADS = 8, CHANNELS = 3, MOST_BYTES = 512 << 20, TIMEOUT_MS = 30000 };

struct bitmap {
	uint16_t width, height;
	unsigned char pixels[];
};

struct image {
	const struct bitmap *bitmap;
	weft_outcome *owner; /* of the bitmap */
	char error[200];
};

/* ---- In the sandbox ---- */

/* On an error libjpeg prints a message and exits.  Here it may, so there is no setjmp. */
static int
decode(weft_task *task, void *shrink)
{
	struct jpeg_error_mgr errors;
	struct jpeg_decompress_struct jpeg = { .err = jpeg_std_error(&errors) };
	struct bitmap *bitmap;
	size_t stride;

	jpeg_create_decompress(&jpeg);
	jpeg_mem_src(&jpeg, weft_input(task).data, weft_input(task).size);
	jpeg_read_header(&jpeg, TRUE);
	jpeg.out_color_space = JCS_RGB;
	jpeg.scale_denom = *(unsigned *)shrink;
	jpeg_start_decompress(&jpeg);
	stride = (size_t)jpeg.output_width * CHANNELS;
	if ((bitmap = weft_reserve(task, sizeof(*bitmap) + stride * jpeg.output_height)) == NULL)
		err(1, "weft_reserve");
	bitmap->width = (uint16_t)jpeg.output_width;
	bitmap->height = (uint16_t)jpeg.output_height;
	while (jpeg.output_scanline < jpeg.output_height)
		jpeg_read_scanlines(
		    &jpeg, &(JSAMPROW){ bitmap->pixels + stride * jpeg.output_scanline }, 1);
	jpeg_finish_decompress(&jpeg);
	return errors.num_warnings > 0;
}

/* ---- The wrapper ---- */

static weft_scope *decoders;

static void
start_decoders(void)
{
	weft_spawner *spawner = weft_spawner_new();
	weft_sandbox *nothing_allowed = weft_sandbox_new();
	weft_run *run = weft_new();

	weft_spawn_from(run, spawner);
	weft_confine(run, nothing_allowed);
	weft_quota(run, WEFT_RESIDENT_BYTES, MOST_BYTES);
	weft_quota(run, WEFT_OUTPUT_BYTES, MOST_BYTES);
	weft_timeout(run, TIMEOUT_MS);
	if ((decoders = weft_open(run)) == NULL)
		err(1, "%s", errno == ENOTSUP ? weft_missing(run) : "weft_open");
	weft_free(run);
	weft_sandbox_free(nothing_allowed);
	weft_spawner_free(spawner);
}

/* A decoder that has been taken over can claim any size. */
static bool
is_bitmap(weft_bytes value)
{
	const struct bitmap *bitmap = value.data;

	return value.size >= sizeof(*bitmap) &&
	    value.size - sizeof(*bitmap) == (uint64_t)bitmap->width * bitmap->height * CHANNELS;
}

/* Returns 0 with a bitmap, or -1 with an error.  Either way, call image_free. */
static int
decode_jpeg(const void *data, size_t size, unsigned shrink, struct image *image)
{
	const weft_spec spec = {
		.fn = decode, .arg = &shrink, .arg_size = sizeof(shrink), .input = { data, size }
	};
	weft_outcome *outcome = weft_call(decoders, &spec);

	*image = (struct image){ .owner = outcome, .error = "the result is not a bitmap" };
	if (outcome == NULL)
		snprintf(image->error, sizeof(image->error), "%s", strerror(errno));
	else if (outcome->kind == WEFT_COMPLETED)
		image->bitmap = is_bitmap(outcome->value) ? outcome->value.data : NULL;
	else if (outcome->diagnostics.size > 0)
		strnvis(image->error, outcome->diagnostics.data, sizeof(image->error), 0);
	else
		weft_describe(outcome, image->error, sizeof(image->error));
	image->error[strcspn(image->error, "\n")] = '\0';
	return image->bitmap != NULL ? 0 : -1;
}

static void
image_free(struct image *image)
{
	weft_outcome_free(image->owner);
}

/* ---- A program that knows nothing of processes ---- */

static char **paths;
static int path_count;
static unsigned shrink_by;
static atomic_int next_path, exit_status;

static void
complain(const char *path, const char *reason)
{
	fprintf(stderr, "%s: %s\n", path, reason);
	exit_status = 1;
}

static void
save(const char *path, const struct bitmap *bitmap)
{
	char name[PATH_MAX + sizeof(".ppm")];
	FILE *file;

	snprintf(name, sizeof(name), "%s.ppm", path);
	if ((file = fopen(name, "w")) == NULL)
		err(1, "%s", name);
	fprintf(file, "P6\n%d %d\n255\n", bitmap->width, bitmap->height);
	fwrite(bitmap->pixels, (size_t)bitmap->width * CHANNELS, bitmap->height, file);
	if (ferror(file) || fclose(file) == EOF)
		err(1, "%s", name);
}

static void
convert(const char *path, int fd)
{
	struct stat status;
	struct image image;
	void *data = NULL;

	if (fd == -1 || fstat(fd, &status) == -1 ||
	    (status.st_size > 0 &&
	        (data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)) ==
	            MAP_FAILED)) {
		complain(path, strerror(errno));
		return;
	}
	if (decode_jpeg(data, (size_t)status.st_size, shrink_by, &image) == 0)
		save(path, image.bitmap);
	else
		complain(path, image.error);
	image_free(&image);
	munmap(data, (size_t)status.st_size);
}

static void *
convert_some(void *unused)
{
	for (int i, fd; (i = next_path++) < path_count; close(fd))
		convert(paths[i], fd = open(paths[i], O_RDONLY));
	return unused;
}

int
main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	if (argc < 3 || strlen(argv[1]) != 1 || strchr("1248", argv[1][0]) == NULL)
		errx(2, "usage: jpeg-to-ppm 1|2|4|8 file ...");
	start_decoders(); /* before there are threads, or anything that a decoder should not see */
	shrink_by = (unsigned)(argv[1][0] - '0');
	paths = argv + 2;
	path_count = argc - 2;
	for (int i = 0; i < THREADS; i++)
		if ((errno = pthread_create(&threads[i], NULL, convert_some, NULL)) != 0)
			err(1, "pthread_create");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	weft_close(decoders);
	return exit_status;
}
