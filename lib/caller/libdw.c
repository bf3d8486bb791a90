#include "caller/libdw.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

/* A static program would crash in libdw, with its second libc.  This way it finds no dlopen. */
static void *
open_library(const char *name)
{
	void *found = dlsym(RTLD_DEFAULT, "dlopen"), *(*load)(const char *, int);

	memcpy(&load, &found, sizeof(load));
	return load != NULL ? load(name, RTLD_LAZY | RTLD_LOCAL) : NULL;
}

void
libdw_load(struct libdw *dw)
{
	/* Names in place and not pointers to them, which would each need a relocation. */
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

void
libdw_unload(struct libdw *dw)
{
	if (dw->handle != NULL)
		dlclose(dw->handle);
	dw->handle = NULL;
}
