/* The file of a module, which may be damaged in any way. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/module_file.h"
#include "fuzz/target.h"

#define NAMES "\0.symtab\0.dynamic\0libasan.so"
#define PART(member) .sh_offset = offsetof(struct sample, member), .sh_size = sizeof(sound.member)

static const struct sample {
	ElfW(Ehdr) file;
	ElfW(Phdr) segment;
	elf_section sections[3];
	elf_symbol symbol;
	ElfW(Dyn) needed;
	char names[sizeof(NAMES)];
} sound = {
	{ ELFMAG, .e_phoff = offsetof(struct sample, segment), .e_phnum = 1,
	    .e_shoff = offsetof(struct sample, sections), .e_shnum = 3 },
	{ PT_LOAD },
	{ { PART(names) }, { .sh_name = 1, PART(symbol) }, { .sh_name = 9, PART(needed) } },
	{ .st_name = 18, .st_info = STT_FUNC, .st_shndx = 1, .st_size = 16 },
	{ DT_NEEDED, { 18 } },
	NAMES,
};

const struct input seeds[] = { { (const char *)&sound, sizeof(sound) }, { 0 } };

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("module", MFD_CLOEXEC);
	const elf_symbol *symbol = NULL;
	struct module_file file;
	char path[32], *needed = NULL;
	size_t count = 0;

	REQUIRE(fd != -1 && write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (module_file_open(&file, path, NULL) == 0 && module_file_read_symbols(&file) == 0) {
		for (; (symbol = module_file_function(&file, 8, symbol)) != NULL; count++)
			REQUIRE(strlen(module_file_name(&file, symbol)) <= size);
		needed = module_file_find_dynamic(
		    &file, DT_NEEDED, (const char *const[]){ "lib", NULL });
	}
	REQUIRE(needed == NULL || strncmp(needed, "lib", 3) == 0);
	if (size == sizeof(sound) && memcmp(data, seeds[0].data, size) == 0)
		REQUIRE(count == 1 && needed != NULL);
	free(needed);
	module_file_close(&file);
	close(fd);
	return 0;
}
