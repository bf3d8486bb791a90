/*
 * images [file ...]
 *
 * Decodes each file with stb_image, in a sandbox and under quotas, and prints what came of it.  The
 * decoder gets one open file and can open no other.  With no arguments it first makes a directory
 * of good, truncated and oversized images, "samples", and decodes those.
 *
 * To build it:
 *
 *	cc -o images images.c $(pkg-config --cflags --libs weft libbsd stb)
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stb_image.h>
#include <stb_image_write.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft.h>

#define LIBBSD_OPENBSD_VIS
#include <bsd/vis.h>

enum { MEMORY_BYTES = 64 << 20, CPU_SECONDS = 5, OUTPUT_BYTES = 200, OPEN_FILES = 1 };
enum { TIMEOUT_MS = 30000 };
enum { CHANNELS = 3, WIDTH = 64, HEIGHT = 48, HUGE_SIDE = 20000 };

/* ---- In the sandbox ---- */

static int
decode(weft_task *task, void *arg)
{
	int width, height, channels;
	unsigned char *pixels = stbi_load_from_file(stdin, &width, &height, &channels, CHANNELS);
	double sums[CHANNELS] = { 0 }, count;

	(void)arg;
	if (pixels == NULL) {
		weft_printf(task, "%s", stbi_failure_reason());
		return 1;
	}
	for (size_t i = 0; i < (size_t)width * (size_t)height; i++)
		for (size_t channel = 0; channel < CHANNELS; channel++)
			sums[channel] += pixels[i * CHANNELS + channel];
	count = (double)width * height;
	return weft_printf(task, "%d x %d, mean colour %.0f %.0f %.0f", width, height,
	    sums[0] / count, sums[1] / count, sums[2] / count);
}

/* ---- Making samples ---- */

static void
cut_in_half(const char *path)
{
	struct stat status;

	if (stat(path, &status) == -1 || truncate(path, status.st_size / 2) == -1)
		err(1, "%s", path);
}

/* A header of 20 bytes that asks for 1.2 GB. */
static void
write_oversized(const char *path)
{
	FILE *file = fopen(path, "w");

	if (file == NULL || fprintf(file, "P6 %d %d 255\n", HUGE_SIDE, HUGE_SIDE) < 0 ||
	    fclose(file) == EOF)
		err(1, "%s", path);
}

static void
make_samples(void)
{
	static unsigned char pixels[HEIGHT][WIDTH][CHANNELS];

	for (int y = 0; y < HEIGHT; y++) {
		for (int x = 0; x < WIDTH; x++) {
			pixels[y][x][0] = (unsigned char)(4 * x);
			pixels[y][x][1] = (unsigned char)(4 * y);
			pixels[y][x][2] = 200;
		}
	}
	if (mkdir("samples", 0777) == -1 ||
	    !stbi_write_png("samples/good.png", WIDTH, HEIGHT, CHANNELS, pixels, 0) ||
	    !stbi_write_bmp("samples/good.bmp", WIDTH, HEIGHT, CHANNELS, pixels) ||
	    !stbi_write_jpg("samples/good.jpg", WIDTH, HEIGHT, CHANNELS, pixels, 90) ||
	    !stbi_write_png("samples/truncated.png", WIDTH, HEIGHT, CHANNELS, pixels, 0) ||
	    !stbi_write_jpg("samples/truncated.jpg", WIDTH, HEIGHT, CHANNELS, pixels, 90))
		err(1, "samples");
	cut_in_half("samples/truncated.png");
	cut_in_half("samples/truncated.jpg");
	write_oversized("samples/oversized.ppm");
}

/* ---- The caller ---- */

static weft_scope *
open_scope(weft_spawner *spawner)
{
	weft_sandbox *nothing_allowed = weft_sandbox_new();
	weft_run *run = weft_new();
	weft_scope *scope;

	weft_spawn_from(run, spawner);
	weft_confine(run, nothing_allowed);
	weft_quota(run, WEFT_MEMORY_BYTES, MEMORY_BYTES);
	weft_quota(run, WEFT_CPU_SECONDS, CPU_SECONDS);
	weft_quota(run, WEFT_OUTPUT_BYTES, OUTPUT_BYTES);
	weft_quota(run, WEFT_OPEN_FILES, OPEN_FILES);
	weft_timeout(run, TIMEOUT_MS);
	if ((scope = weft_open(run)) == NULL)
		err(1, "%s", errno == ENOTSUP ? weft_missing(run) : "weft_open");
	weft_sandbox_free(nothing_allowed);
	weft_free(run);
	return scope;
}

static void
print_escaped(const char *text, const char *suffix)
{
	char *escaped;

	if (stravis(&escaped, text, VIS_CSTYLE | VIS_NL | VIS_TAB) == -1)
		err(1, "stravis");
	printf("%s%s", escaped, suffix);
	free(escaped);
}

/* A decoder that has been taken over writes what it likes, so its words are escaped too. */
static bool
report_next(weft_scope *scope, bool *all_decoded)
{
	weft_outcome *outcome;
	char description[128];
	int result = weft_next(scope, &outcome, -1);

	if (result == -1)
		err(1, "weft_next");
	if (result == 0)
		return false;
	weft_describe(outcome, description, sizeof(description));
	print_escaped(outcome->tag, outcome->kind == WEFT_FAILED ? ": rejected: " : ": ");
	print_escaped(outcome->kind <= WEFT_FAILED ? outcome->value.data : description, "\n");
	*all_decoded &= outcome->kind == WEFT_COMPLETED;
	weft_outcome_free(outcome);
	return true;
}

static void
submit(weft_scope *scope, char *path, bool *all_decoded)
{
	const weft_descriptor file = { open(path, O_RDONLY | O_NONBLOCK), STDIN_FILENO };
	const weft_spec spec = {
		.fn = decode, .tag = path, .descriptors = &file, .descriptor_count = 1
	};

	if (file.fd == -1) {
		print_escaped(path, ": cannot be opened\n");
		*all_decoded = false;
		return;
	}
	while (weft_submit(scope, &spec) == -1)
		if (errno != EAGAIN || !report_next(scope, all_decoded))
			err(1, "weft_submit");
	close(file.fd);
}

static bool
decode_all(weft_spawner *spawner, char **paths)
{
	weft_scope *scope = open_scope(spawner);
	bool all_decoded = true;

	for (; *paths != NULL; paths++)
		submit(scope, *paths, &all_decoded);
	while (report_next(scope, &all_decoded))
		continue;
	weft_close(scope);
	return all_decoded;
}

int
main(int argc, char **argv)
{
	/* First of all, so that the decoder's memory holds nothing that comes later. */
	weft_spawner *spawner = weft_spawner_new();
	glob_t samples;
	int status = 0;

	if (spawner == NULL)
		err(1, "weft_spawner_new");
	if (argc > 1) {
		status = !decode_all(spawner, argv + 1);
	} else {
		make_samples();
		if (glob("samples/*", 0, NULL, &samples) != 0)
			errx(1, "cannot list the samples");
		decode_all(spawner, samples.gl_pathv);
		globfree(&samples);
	}
	weft_spawner_free(spawner);
	return status;
}
