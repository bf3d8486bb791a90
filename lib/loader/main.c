/*
 * The program behind weft_spawner_load.  It is linked with the shared library beside it, so the
 * module calls that very copy, whether or not it names the library itself.
 */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <sysexits.h>

#include "weft.h"

static void *module;

/* dlsym also finds variables, and whatever is in the libraries that the module needs. */
static weft_fn *
find(const char *name)
{
	void *address = dlsym(module, name), *own, *holder;
	const ElfW(Sym) * symbol;
	Dl_info info;

	if (address == NULL || dlinfo(module, RTLD_DI_LINKMAP, &own) == -1 ||
	    dladdr1(address, &info, &holder, RTLD_DL_LINKMAP) == 0 || holder != own ||
	    dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) == 0 ||
	    (symbol != NULL && ELF32_ST_TYPE(symbol->st_info) == STT_OBJECT))
		return NULL;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): C has no direct cast from data to code */
	return (weft_fn *)(uintptr_t)address;
}

int
main(int argc, char **argv)
{
	if (argc != 2 && argc != 3)
		errx(EX_USAGE, "this program is run by weft_spawner_load(3)");
	/* The programs that tasks run must not get the sanitizer that was preloaded. */
	if (argc == 3 &&
	    (argv[2][0] != '\0' ? setenv("LD_PRELOAD", argv[2], 1) : unsetenv("LD_PRELOAD")) == -1)
		err(EXIT_FAILURE, "LD_PRELOAD");
	if ((module = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL)) == NULL)
		errx(EXIT_FAILURE, "%s", dlerror());
	weft_serve(find);
	if (errno == ENOTCONN)
		errx(EX_USAGE, "this program is run by weft_spawner_load(3)");
	if (errno == EBUSY)
		errx(EXIT_FAILURE, "%s: its constructors left threads running", argv[1]);
	if (errno == EPROTO)
		errx(EXIT_FAILURE,
		    "the caller does not have weft " WEFT_VERSION "; restart or relink it");
	err(EXIT_FAILURE, "%s", argv[1]);
}
