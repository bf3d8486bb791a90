#include "common/digest.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "common/file.h"

enum { WORD = sizeof(uint64_t), READ_BYTES = 64 << 10 };

/* A word at a time where it can, since all output to a file passes through here. */
void
digest_add(struct digest *digest, struct span bytes)
{
	uint64_t sum = digest->sum, size = digest->size, word;

	for (size_t at = 0, step; at < bytes.size; at += step) {
		step = size % WORD == 0 && bytes.size - at >= WORD ? WORD : 1;
		if (step == WORD) {
			memcpy(&word, bytes.data + at, WORD);
			sum ^= le64toh(word);
		} else {
			sum ^= (uint64_t)(unsigned char)bytes.data[at] << size % WORD * NBBY;
		}
		if ((size += step) % WORD == 0) {
			sum = (sum + 1) * UINT64_C(0x9e3779b97f4a7c15);
			sum ^= sum >> 32;
		}
	}
	*digest = (struct digest){ sum, size };
}

struct digest
digest_file(int fd, uint64_t offset, uint64_t size)
{
	struct digest digest = { 0 };
	char buffer[READ_BYTES];

	while (digest.size < size) {
		size_t piece = (size_t)MIN(size - digest.size, sizeof(buffer));

		if (read_at(fd, buffer, piece, offset + digest.size) == -1)
			break;
		digest_add(&digest, (struct span){ buffer, piece });
	}
	return digest;
}

bool
digests_agree(struct digest a, struct digest b)
{
	return a.sum == b.sum && a.size == b.size;
}
