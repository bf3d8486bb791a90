/*
 * Runs in the caller.  It opens only a frame's path, which trace_vet has vouched for, and the debug
 * files that go with that.  Nothing stays loaded afterwards, since every later fork would copy it.
 */
#include "caller/symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/fd.h"

/* A static program would crash in libdw, which brings a second libc.  There dlsym finds nothing. */
static void *
open_library(const char *name)
{
	void *found = dlsym(RTLD_DEFAULT, "dlopen"), *(*load)(const char *, int);

	memcpy(&load, &found, sizeof(load));
	return load != NULL ? load(name, RTLD_LAZY | RTLD_LOCAL) : NULL;
}

static void
libdw_unload(struct libdw *dw)
{
	if (dw->handle != NULL)
		dlclose(dw->handle);
	dw->handle = NULL;
}

static void
libdw_load(struct libdw *dw)
{
	/* The names are arrays and not pointers, each of which would need a relocation. */
	static const struct {
		char name[32];
		size_t offset;
	} calls[] = {
#define X(type, name, parameters) { #name, offsetof(struct libdw, name) },
		LIBDW_CALLS(X)
#undef X
	};

	dw->handle = open_library("libdw.so.1");
	for (size_t i = 0; dw->handle != NULL && i < sizeof(calls) / sizeof(*calls); i++) {
		void *call = dlsym(dw->handle, calls[i].name);

		memcpy((char *)dw + calls[i].offset, &call, sizeof(call));
		if (call == NULL)
			libdw_unload(dw);
	}
}

static bool
has_build_id(const struct libdw *dw, int fd, const char *wanted)
{
	Elf *elf = dw->elf_begin(fd, ELF_C_READ, NULL);
	char found[2 * BUILD_ID_MAX + 1] = "";
	const void *bytes;
	ssize_t size = elf != NULL ? dw->dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	if (size > 0 && size <= BUILD_ID_MAX)
		build_id_format(found, bytes, (size_t)size);
	dw->elf_end(elf);
	return strcmp(found, wanted) == 0;
}

/* An upgrade may have put another version there, whose names would be wrong. */
static int
open_matching(const struct symbol_file *file, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	const char *build_id = file->frame->build_id;

	if (fd != -1 && build_id != NULL && !has_build_id(file->dw, fd, build_id))
		fd_close(&fd);
	return fd;
}

/* Where gdb looks for the file that objcopy --add-gnu-debuglink has named. */
static int
open_linked(const struct symbol_file *file, const char *link)
{
	static const char places[][2][16] = { { "", "" }, { "", "/.debug" }, { "/usr/lib/debug" } };
	const char *module = file->frame->path;
	int directory_length = (int)(strrchr(module, '/') - module), fd = -1;
	char path[PATH_MAX];

	for (size_t i = 0; fd == -1 && i < sizeof(places) / sizeof(*places); i++)
		if (snprintf(path, sizeof(path), "%s%.*s%s/%s", places[i][0], directory_length,
		        module, places[i][1], link) < (int)sizeof(path))
			fd = open_matching(file, path);
	return fd;
}

/* In place of dwfl_standard_find_debuginfo, which would go on to ask a debuginfod server. */
static int
find_debuginfo(Dwfl_Module *module, void **context, const char *name, uint64_t base,
    const char *path, const char *link, uint32_t checksum, char **found)
{
	const struct symbol_file *file = *context;
	int fd = file->dw->dwfl_build_id_find_debuginfo(
	    module, context, name, base, path, link, checksum, found);

	return fd == -1 && link != NULL && file->frame->build_id != NULL ? open_linked(file, link) :
	                                                                   fd;
}

static void
read_file(struct symbol_file *file)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debuginfo };
	const struct libdw *dw = file->dw;
	const char *path = file->frame->path;
	void **context;
	int fd;

	if ((file->session = dw->dwfl_begin(&callbacks)) == NULL)
		return;
	if ((fd = fd_copy(file->plain.fd)) == -1)
		return;
	if ((file->module = dw->dwfl_report_elf(file->session, path, path, fd, 0, true)) == NULL) {
		fd_close(&fd);
		return;
	}
	dw->dwfl_report_end(file->session, NULL, NULL);
	dw->dwfl_module_info(file->module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
	*context = file;
}

static const struct symbol_file *
file_for(struct symbols *symbols, const weft_frame *frame)
{
	struct symbol_file *file;

	for (file = symbols->files; file < symbols->files + symbols->count; file++)
		if (file->frame->path == frame->path)
			return file;
	if (symbols->count == TRACE_MODULES)
		return NULL;
	if (symbols->count++ == 0)
		libdw_load(&symbols->dw);
	*file = (struct symbol_file){ .dw = &symbols->dw, .frame = frame };
	if (module_file_open(&file->plain, frame->path, frame->build_id) == -1)
		return file;
	if (symbols->dw.handle != NULL)
		read_file(file);
	if (file->module == NULL)
		module_file_read_symbols(&file->plain);
	return file;
}

/* libdw's index is made from .debug_aranges, which clang leaves out. */
static Dwarf_Die *
unit_at(const struct libdw *dw, Dwfl_Module *module, uint64_t offset, uint64_t *bias)
{
	Dwarf_Die *unit = dw->dwfl_module_addrdie(module, offset, bias);

	if (unit != NULL && dw->dwarf_haspc(unit, offset - *bias) > 0)
		return unit;
	for (unit = NULL; (unit = dw->dwfl_module_nextcu(module, unit, bias)) != NULL;)
		if (dw->dwarf_haspc(unit, offset - *bias) > 0)
			break;
	return unit;
}

static bool
find_child_at(const struct libdw *dw, Dwarf_Die *parent, uint64_t address, Dwarf_Die *found)
{
	Dwarf_Die child;

	for (int end = dw->dwarf_child(parent, &child); end == 0;
	     end = dw->dwarf_siblingof(&child, &child)) {
		if (dw->dwarf_haspc(&child, address) > 0) {
			*found = child;
			return true;
		}
		if (dw->dwarf_tag(&child) == DW_TAG_namespace &&
		    find_child_at(dw, &child, address, found))
			return true;
	}
	return false;
}

/* Outermost first. */
static size_t
functions_at(const struct libdw *dw, Dwarf_Die scope, uint64_t address, Dwarf_Die *functions)
{
	size_t count = 0;

	while (count < MOST_NESTED && find_child_at(dw, &scope, address, &scope))
		if (dw->dwarf_tag(&scope) == DW_TAG_subprogram ||
		    dw->dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			functions[count++] = scope;
	return count;
}

/* In C++ only the mangled name has the class.  In C it would be an alias, such as __GI_abort. */
static const char *
name_of(const struct libdw *dw, Dwarf_Die *function)
{
	Dwarf_Attribute room;
	const char *name =
	    dw->dwarf_formstring(dw->dwarf_attr_integrate(function, DW_AT_linkage_name, &room));

	return name != NULL && strncmp(name, "_Z", 2) == 0 ? name : dw->dwarf_diename(function);
}

static uint64_t
number_of(const struct libdw *dw, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute room;
	uint64_t number;

	return dw->dwarf_formudata(dw->dwarf_attr_integrate(die, attribute, &room), &number) == 0 ?
	    number :
	    0;
}

static struct source
call_of(const struct libdw *dw, Dwarf_Die *unit, Dwarf_Die *inlined)
{
	struct source source = { .line = number_of(dw, inlined, DW_AT_call_line) };
	Dwarf_Files *files;

	if (dw->dwarf_getsrcfiles(unit, &files, NULL) == 0)
		source.file = dw->dwarf_filesrc(
		    files, (size_t)number_of(dw, inlined, DW_AT_call_file), NULL, NULL);
	return source;
}

static size_t
read_sources(const struct libdw *dw, Dwarf_Die *unit, uint64_t address, struct source *sources)
{
	Dwarf_Line *line = dw->dwarf_getsrc_die(unit, address);
	Dwarf_Die functions[MOST_NESTED];
	size_t count = functions_at(dw, *unit, address, functions);
	int number;

	if (line != NULL && dw->dwarf_lineno(line, &number) == 0) {
		sources->file = dw->dwarf_linesrc(line, NULL, NULL);
		sources->line = (uint64_t)number;
	}
	for (size_t i = 0; i < count; i++) {
		if (i > 0)
			sources[i] = call_of(dw, unit, &functions[count - i]);
		sources[i].function = name_of(dw, &functions[count - i - 1]);
	}
	return count > 0 ? count : 1;
}

size_t
symbols_find(struct symbols *symbols, const weft_frame *frame, struct source *sources)
{
	const struct symbol_file *file = frame->path != NULL ? file_for(symbols, frame) : NULL;
	Dwfl_Module *module = file != NULL ? file->module : NULL;
	const elf_symbol *symbol;
	const struct libdw *dw = &symbols->dw;
	size_t count = 1;
	Dwarf_Die *unit;
	uint64_t bias;

	*sources = (struct source){ 0 };
	if (file != NULL &&
	    (symbol = module_file_function(&file->plain, frame->offset, NULL)) != NULL)
		sources->function = module_file_name(&file->plain, symbol);
	if (module == NULL)
		return count;
	if ((unit = unit_at(dw, module, frame->offset, &bias)) != NULL)
		count = read_sources(dw, unit, frame->offset - bias, sources);
	if (sources[count - 1].function == NULL)
		sources[count - 1].function = dw->dwfl_module_addrname(module, frame->offset);
	return count;
}

void
symbols_free(struct symbols *symbols)
{
	for (size_t i = 0; i < symbols->count; i++) {
		if (symbols->files[i].session != NULL)
			symbols->dw.dwfl_end(symbols->files[i].session);
		module_file_close(&symbols->files[i].plain);
	}
	libdw_unload(&symbols->dw);
}
