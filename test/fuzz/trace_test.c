/*
 * A trace from a worker, which may be hostile: no path but that of a module of this process, and
 * nothing that could forge a line.  The same bytes also serve as the head of a module.
 */
#include <link.h>
#include <signal.h>

#include "caller/frames.h"
#include "caller/outcome.h"
#include "fuzz/target.h"

static const struct trace sound = {
	.signal = SIGSEGV,
	.reason = SEGV_MAPERR,
	.frame_count = 3,
	.module_count = 2,
	.module_of = { 1, 2 },
	.frames = { 0x1100, 0x2200, 0x3300 },
	.modules = { { 0x1000, "0123abcd", "libz.so.1" }, { 0x2000, "f\n", "/etc/passwd\n" } },
};

static const struct {
	ElfW(Ehdr) file;
	ElfW(Phdr) segments[2];
	ElfW(Nhdr) note;
	char owner[4], id[4];
} head = {
	{ ELFMAG, .e_phoff = sizeof(head.file), .e_phnum = 2 },
	{ { PT_LOAD },
	    { PT_NOTE, .p_offset = sizeof(head.file) + sizeof(head.segments), .p_filesz = 20 } },
	{ 4, 4, NT_GNU_BUILD_ID },
	"GNU",
	"abc",
};

static const struct trace finding = { .finding = "data-race\n\033", .frame_count = 1 };

const struct input seeds[] = {
	{ (const char *)&finding, offsetof(struct trace, modules) },
	{ (const char *)&sound, offsetof(struct trace, modules[2]) },
	{ (const char *)&head, sizeof(head) },
	{ 0 },
};

static void
check_frame(const weft_frame *frame)
{
	const char *id = frame->build_id;

	REQUIRE(frame->module != NULL || (id == NULL && frame->path == NULL));
	REQUIRE(id == NULL || id[strspn(id, "0123456789abcdef")] == '\0');
	REQUIRE(frame->module == NULL || strpbrk(frame->module, "/\n\033") == NULL);
	/* No input holds a real address, short of a miracle. */
	REQUIRE(frame->path == NULL || frame->address >= 0x10000);
}

static void
check_text(const weft_outcome *outcome)
{
	static char text[1 << 16];
	int length = weft_backtrace(outcome, text, sizeof(text));

	REQUIRE(length > 0 && (size_t)length == strlen(text) && text[length - 1] == '\n');
	for (int i = 0; i < length - 1; i++)
		REQUIRE(text[i] == '\n' ? text[i + 1] == ' ' : (unsigned char)text[i] >= ' ');
}

/* A merge passes it on. */
static void
check_round_trip(const weft_trace *trace, struct verdict verdict)
{
	struct trace packed;
	weft_trace *copy;

	frames_pack(&packed, trace);
	REQUIRE((copy = frames_unpack_claimed(&packed, verdict)) != NULL);
	REQUIRE(copy->count == trace->count && copy->address == trace->address);
	for (size_t i = 0; i < trace->count; i++)
		REQUIRE(copy->frames[i].offset == trace->frames[i].offset);
	free(copy);
}

static void
try_trace(const struct trace *claimed)
{
	const struct verdict verdict = claimed->finding[0] != '\0' ?
	    (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_SANITIZER, 0 } :
	    claimed->signal != 0 ?
	    (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_SIGNAL, claimed->signal } :
	    (struct verdict){ WEFT_ABANDONED, WEFT_CAUSE_TIMEOUT, 0 };
	weft_outcome outcome;

	outcome_init(&outcome, 0, verdict);
	if ((outcome.trace = frames_unpack_claimed(claimed, verdict)) == NULL)
		return;
	REQUIRE(outcome.trace->count <= TRACE_FRAMES);
	for (size_t i = 0; i < outcome.trace->count; i++)
		check_frame(&outcome.trace->frames[i]);
	for (const char *c = outcome.trace->runtime_stack; c != NULL && *c != '\0'; c++)
		REQUIRE(*c == '\n' || (*c >= ' ' && *c <= '~'));
	check_text(&outcome);
	REQUIRE((weft_crash_id(&outcome) != 0) == (verdict.kind == WEFT_CRASHED));
	check_round_trip(outcome.trace, verdict);
	outcome_clear(&outcome);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char page[MAX(MODULE_HEAD_SIZE, sizeof(struct trace))] = "";
	struct module module;
	struct trace claimed;

	memcpy(page, data, MIN(size, sizeof(page)));
	memcpy(&claimed, page, sizeof(claimed));
	try_trace(&claimed);
	if (module_identify(&module, page, 0, "name"))
		REQUIRE(strlen(module.build_id) % 2 == 0);
	return 0;
}
