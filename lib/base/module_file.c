/* The file is read and not mapped, so that it cannot raise SIGBUS if someone truncates it. */
#include "base/module_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/fd.h"

/* From malloc, with a NUL after it. */
static void *
read_part(const struct module_file *file, uint64_t offset, uint64_t size)
{
	char *part;

	if (offset > file->size || size > MIN(file->size - offset, SSIZE_MAX))
		return fail_null(ENOEXEC);
	if ((part = malloc((size_t)size + 1)) == NULL)
		return NULL;
	part[size] = '\0';
	if (fd_read_at(file->fd, part, (size_t)size, offset) == 0)
		return part;
	free(part);
	return NULL;
}

static int
read_strings(const struct module_file *file, size_t section, struct strings *strings)
{
	if (section >= file->section_count)
		return fail(ENOEXEC);
	strings->text =
	    read_part(file, file->sections[section].sh_offset, file->sections[section].sh_size);
	if (strings->text == NULL)
		return -1;
	strings->size = (size_t)file->sections[section].sh_size;
	return 0;
}

static const char *
string_at(const struct strings *strings, size_t offset)
{
	return offset < strings->size ? strings->text + offset : "";
}

static int
open_one(struct module_file *file, const char *path, const char *build_id)
{
	char head[MODULE_HEAD_SIZE] = "";
	struct module module;
	struct stat status;
	ElfW(Ehdr) header;

	*file = (struct module_file){ .fd = open(path, O_RDONLY | O_NONBLOCK | O_OWN) };
	if (file->fd == -1 || fstat(file->fd, &status) == -1)
		return -1;
	file->size = (uint64_t)status.st_size;
	if (fd_read_at(file->fd, head, (size_t)MIN(file->size, sizeof(head)), 0) == -1)
		return -1;
	if (!module_identify(&module, head, 0, path) ||
	    (build_id != NULL && strcmp(module.build_id, build_id) != 0))
		return fail(ENOEXEC);
	memcpy(&header, head, sizeof(header));
	file->sections = read_part(file, header.e_shoff, header.e_shnum * sizeof(elf_section));
	if (file->sections == NULL)
		return -1;
	file->section_count = header.e_shnum;
	return read_strings(file, header.e_shstrndx, &file->section_names);
}

/* The program itself can be read even after it has been removed or replaced. */
int
module_file_open(struct module_file *file, const char *path, const char *build_id)
{
	if (open_one(file, path, build_id) == 0)
		return 0;
	if (build_id == NULL || (errno != ENOENT && errno != ENOEXEC))
		return -1;
	module_file_close(file);
	return open_one(file, "/proc/self/exe", build_id);
}

/* A file that has been stripped still names what it exports. */
int
module_file_read_symbols(struct module_file *file)
{
	const elf_section *table = module_file_section(file, ".symtab");

	if (table == NULL && (table = module_file_section(file, ".dynsym")) == NULL)
		return 0;
	if (read_strings(file, table->sh_link, &file->symbol_names) == -1 ||
	    (file->symbols = read_part(file, table->sh_offset, table->sh_size)) == NULL)
		return -1;
	file->symbol_count = (size_t)table->sh_size / sizeof(elf_symbol);
	return 0;
}

static bool
begins_with_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes != NULL; prefixes++)
		if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
			return true;
	return false;
}

char *
module_file_find_dynamic(const struct module_file *file, int tag, const char *const *prefixes)
{
	const elf_section *section = module_file_section(file, ".dynamic");
	struct strings strings = { 0 };
	const char *found = NULL;
	ElfW(Dyn) * entries;
	char *copy = NULL;

	if (section == NULL)
		return fail_null(ENOENT);
	if ((entries = read_part(file, section->sh_offset, section->sh_size)) != NULL &&
	    read_strings(file, section->sh_link, &strings) == 0) {
		for (size_t i = 0; found == NULL && i < section->sh_size / sizeof(*entries); i++)
			if (entries[i].d_tag == tag &&
			    begins_with_any(string_at(&strings, entries[i].d_un.d_val), prefixes))
				found = string_at(&strings, entries[i].d_un.d_val);
		copy = found != NULL ? strdup(found) : fail_null(ENOENT);
	}
	free(entries);
	free(strings.text);
	return copy;
}

void
module_file_close(struct module_file *file)
{
	int error = errno;

	fd_close(&file->fd);
	free(file->sections);
	free(file->symbols);
	free(file->section_names.text);
	free(file->symbol_names.text);
	*file = (struct module_file){ .fd = -1 };
	errno = error;
}

bool
module_file_is_out_of_reach(int error)
{
	return error == ENOENT || error == ENOEXEC || error == EACCES || error == EPERM;
}

const elf_section *
module_file_section(const struct module_file *file, const char *name)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (strcmp(string_at(&file->section_names, file->sections[i].sh_name), name) == 0)
			return &file->sections[i];
	return NULL;
}

const char *
module_file_name(const struct module_file *file, const elf_symbol *symbol)
{
	return string_at(&file->symbol_names, symbol->st_name);
}

const elf_symbol *
module_file_function(const struct module_file *file, uint64_t offset, const elf_symbol *after)
{
	for (size_t i = after != NULL ? (size_t)(after - file->symbols) + 1 : 0;
	     i < file->symbol_count; i++) {
		const elf_symbol *symbol = &file->symbols[i];

		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
		    offset - symbol->st_value < symbol->st_size)
			return symbol;
	}
	return NULL;
}
