#include "worker/hook.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)

/* Compilers start each function at a multiple of this, so even an empty one has so much room. */
enum { ALIGNMENT = 16, RETURN = 0xc3 };

/* A return, perhaps after endbr64, and then only the bytes that no-ops and padding are made of. */
static bool
is_empty(const unsigned char *code)
{
	static const char endbr64[] = "\xf3\x0f\x1e\xfa";
	static const char padding[] = "\x00\x0f\x1f\x2e\x40\x44\x66\x80\x84\x90\xcc";
	size_t at = memcmp(code, endbr64, strlen(endbr64)) == 0 ? strlen(endbr64) : 0;

	if (code[at++] != RETURN)
		return false;
	while (at < ALIGNMENT && memchr(padding, code[at], sizeof(padding) - 1) != NULL)
		at++;
	return at == ALIGNMENT;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): C has no other way from a function to its bytes */
void
hook_divert(any_hook *hook, any_hook *handler)
{
	/* movabs $handler, %rax; jmp *%rax */
	unsigned char jump[] = { 0x48, 0xb8, [10] = 0xff, 0xe0 };
	uintptr_t address = (uintptr_t)hook, page_size = (uintptr_t)getpagesize();
	void *page = (void *)(address - address % page_size);

	/* The page stays executable, since it may hold this very code. */
	if (hook == NULL || address % ALIGNMENT != 0 || !is_empty((void *)address) ||
	    mprotect(page, page_size, PROT_READ | PROT_WRITE | PROT_EXEC) == -1)
		return;
	memcpy(jump + 2, &handler, sizeof(handler));
	memcpy((void *)address, jump, sizeof(jump));
	mprotect(page, page_size, PROT_READ | PROT_EXEC);
}
/* NOLINTEND(performance-no-int-to-ptr) */

#else

void
hook_divert(any_hook *hook, any_hook *handler)
{
	(void)hook;
	(void)handler;
}

#endif
