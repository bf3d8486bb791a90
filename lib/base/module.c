/* This asks the kernel and not the dynamic linker, whose locks a fork may have left held. */
#include "base/module.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"

void
build_id_format(char *text, const unsigned char *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < size; i++) {
		*text++ = digits[bytes[i] >> 4];
		*text++ = digits[bytes[i] & 0xf];
	}
	*text = '\0';
}

static bool
copy_part(void *part, size_t size, const char *head, uint64_t offset)
{
	if (offset > MODULE_HEAD_SIZE - size)
		return false;
	memcpy(part, head + offset, size);
	return true;
}

static void
find_build_id(struct module *module, const char *head, const ElfW(Phdr) * notes)
{
	uint64_t at = notes->p_offset, alignment = notes->p_align == 8 ? 8 : 4;
	unsigned char id[BUILD_ID_MAX];
	struct {
		ElfW(Nhdr) sizes;
		char owner[sizeof(ELF_NOTE_GNU)];
	} note;

	while (at - notes->p_offset < notes->p_filesz && copy_part(&note, sizeof(note), head, at)) {
		size_t size = note.sizes.n_descsz;

		at = roundup(at + sizeof(note.sizes) + note.sizes.n_namesz, alignment);
		if (note.sizes.n_type == NT_GNU_BUILD_ID && size <= sizeof(id) &&
		    memcmp(note.owner, ELF_NOTE_GNU, sizeof(note.owner)) == 0 &&
		    copy_part(id, size, head, at))
			build_id_format(module->build_id, id, size);
		at = roundup(at + size, alignment);
	}
}

bool
module_identify(struct module *module, const void *head, uintptr_t base, const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash != NULL ? slash + 1 : path;
	bool is_placed = false;
	ElfW(Ehdr) file;
	ElfW(Phdr) segment;

	memcpy(&file, head, sizeof(file));
	if (memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	memset(module, 0, sizeof(*module));
	memcpy(module->name, name, strnlen(name, sizeof(module->name) - 1));
	for (size_t i = 0; i < file.e_phnum &&
	     copy_part(&segment, sizeof(segment), head, file.e_phoff + i * sizeof(segment));
	     i++) {
		if (segment.p_type == PT_NOTE)
			find_build_id(module, head, &segment);
		if (segment.p_type == PT_LOAD && !is_placed)
			module->bias = base - (segment.p_vaddr - segment.p_offset);
		is_placed |= segment.p_type == PT_LOAD;
	}
	return is_placed;
}

/* The page is copied through a pipe, so that one that is gone gives EFAULT instead of SIGBUS. */
bool
module_at(struct module *module, uintptr_t base, const char *path)
{
	const void *page = (const void *)base; /* NOLINT(performance-no-int-to-ptr) */
	char head[MODULE_HEAD_SIZE];
	bool is_read;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) == -1)
		return false;
	is_read = write(ends[1], page, sizeof(head)) == sizeof(head) &&
	    read(ends[0], head, sizeof(head)) == sizeof(head);
	fd_close_all(ends, 2);
	return is_read && module_identify(module, head, base, path);
}

bool
module_holding(struct module *module, uintptr_t address)
{
	Dl_info found;

	return dladdr((void *)address, &found) != 0 && /* NOLINT(performance-no-int-to-ptr) */
	    module_identify(module, found.dli_fbase, (uintptr_t)found.dli_fbase, found.dli_fname);
}

bool
module_is_same(const struct module *a, const struct module *b)
{
	return a->bias == b->bias && strncmp(a->build_id, b->build_id, sizeof(a->build_id)) == 0;
}

int
module_next_range(FILE *maps, struct code_range *range)
{
	struct mapping *next = &range->mapping;
	int result;

	do {
		uint64_t last_inode = next->inode;

		if ((result = procfs_next_mapping(maps, next)) != 1)
			return result;
		range->start = (uintptr_t)next->start;
		range->end = (uintptr_t)next->end;
		range->path = next->path + strspn(next->path, " ");
		if (next->inode == 0 || next->inode != last_inode)
			range->base = range->start;
	} while (next->mode[2] != 'x');
	return 1;
}
