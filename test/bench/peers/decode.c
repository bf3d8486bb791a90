/* decode file ...: the work of examples/images.c, with no process or sandbox of its own. */
#include <stb_image.h>
#include <stdio.h>

enum { CHANNELS = 3 };

int
main(int argc, char **argv)
{
	setlinebuf(stdout);
	for (int file = 1; file < argc; file++) {
		int width, height, channels;
		unsigned char *pixels = stbi_load(argv[file], &width, &height, &channels, CHANNELS);
		double sums[CHANNELS] = { 0 }, count;

		if (pixels == NULL)
			return 1;
		for (size_t i = 0; i < (size_t)width * (size_t)height; i++)
			for (size_t channel = 0; channel < CHANNELS; channel++)
				sums[channel] += pixels[i * CHANNELS + channel];
		count = (double)width * height;
		printf("mean colour %.0f %.0f %.0f\n", sums[0] / count, sums[1] / count,
		    sums[2] / count);
		stbi_image_free(pixels);
	}
	return 0;
}
