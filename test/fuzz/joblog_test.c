/*
 * The job log.  Rows of any items, torn off anywhere, give back the status of each job whose row
 * is whole and of no other.  Any bytes at all are read alike in pieces of any size.
 * Whatever follows the magic in LOG.kept, what is saved after it can be loaded again.
 * Whatever follows the whole entries of LOG.claims, those are given back, and only bytes of the
 * file. LOG.live is taken only with its digest.  A cell of the table is the same from memory and
 * from a spool, and never begins like a formula.
 */
#include <locale.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/hash.h"
#include "fuzz/target.h"
#include "log/claims.h"
#include "log/kept.h"
#include "output/cell.h"
#include "output/live.h"

#define SIGNATURE "echo"
#define HEADER LOG_HEADER SIGNATURE "\n"
#define ROW(number, rest) number "\t:\t0.000\t0.000\t0\t0\t0\t0\techo\t" rest

enum { MOST_JOBS = 8 };
enum {
	IS_RAW = 1,
	BY_NUMBER = 2,
	IS_UTF8 = 4,
	IS_KEPT_FILE = 8,
	IS_LIVE_FILE = 16,
	IS_CELL = 32,
	IS_CLAIMS_FILE = 64
};

/* Flags and the size of a piece; then a log, or how much is torn off and a list of jobs. */
const struct input seeds[] = {
	SEED("\0\5\0\0plain\0\1tab\tand\nnewline\\\0\2\\,\\;\r\0\0plain\0"),
	SEED("\6\77\11\20\xc3\xa9\0\xfe\0\41\0\1\1same\0\0same\0\3cut"),
	SEED("\1\3" LOG_COLUMNS_1 LOG_FORMAT "1 " SIGNATURE
	     "\n" ROW("1", "failed\treturned\ta\\,b\\;\\x41\\101\r\n\n")
	         ROW("1", "completed\treturned\ta\\,b\n") ROW("2", "abandoned\tdeadl")),
	SEED("\1\7" HEADER ROW("1", "failed\treturned\ta\\;a\t1\t0.000\t0\t1\t1,2\t\twhy\n")),
	SEED("\1\7" LOG_COLUMNS_2 LOG_FORMAT "2 " SIGNATURE
	     "\n" ROW("1", "abandoned\tdeadline\ta\t1\t0.000\t0\t0\n")
	         ROW("2", "completed\treturned\ta\\;a\t1\t0.001\t4096\t1\tmore\n")),
	SEED("\0\5\0\4a\0\7a\0\5a\0\0a\0"),
	SEED("\3\0" LOG_COLUMNS LOG_FORMAT "4 other\n"),
	SEED("\10\0\7\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0abctorn"),
	SEED("\20\0"
	     "1.......2.......3.......4.......5.......6.......7.......12 'a'\0torn"),
	SEED("\40\1 \t=1+\"a\"\n"),
	SEED("\40\0-1.5e3\n"),
	SEED("\100\0\2\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0x\0r/x\\#3/\0torn"),
	SEED("\100\0\2\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0x\0torn"),
	SEED("\100\0"
	     "1.......2.......\377\377\377\377\377\377\377\377x\0r\0"),
	{ 0 },
};

static struct history *
read_in_pieces(struct input log, size_t most, bool by_number)
{
	struct history *history = history_new(by_number);
	bool is_sound = true;

	while (is_sound && log.size > 0) {
		struct input piece = take_bytes(&log, most);

		is_sound = history_add(history, piece.data, piece.size);
	}
	REQUIRE(is_sound == (*text_string(&history->error) == '\0'));
	return history;
}

/* It is of the current version and has no torn line, unless it has a damaged row. */
static void
check_upgrade(struct input log, const struct history *old, bool has_groups)
{
	int fd = memfd_create("joblog", 0);
	struct upgrade upgrade = { 0 };
	struct history *new;

	REQUIRE(write(fd, log.data, log.size) == (ssize_t)log.size);
	REQUIRE(upgrade_convert(&upgrade, fd, old, "new", has_groups) == 0);
	new = read_in_pieces((struct input){ upgrade.log.data, upgrade.log.size }, SIZE_MAX, false);
	REQUIRE(new->version == LOG_VERSION);
	REQUIRE(strcmp(new->signature.data, "new") == 0);
	if (*text_string(&new->error) == '\0')
		REQUIRE(new->position.bytes == upgrade.log.size);
	else
		REQUIRE(strcmp(upgrade.log.data + upgrade.log.size - 9, "\ndamaged\n") == 0);
	history_free(new);
	text_free(&upgrade.log);
	close(fd);
}

static void
check_raw(struct input log, size_t most, bool by_number)
{
	struct history *whole = read_in_pieces(log, SIZE_MAX, by_number);
	struct history *pieced = read_in_pieces(log, most, by_number);
	const char *last_end = memrchr(log.data, '\n', log.size);
	bool is_sound = *text_string(&whole->error) == '\0';

	REQUIRE(is_sound == (*text_string(&pieced->error) == '\0'));
	REQUIRE(whole->last_number == pieced->last_number);
	if (is_sound && whole->version > 0)
		check_upgrade(log, whole, by_number);
	REQUIRE(!is_sound || whole->version % LOG_VERSION != 0 ||
	    pieced->position.bytes == (last_end != NULL ? last_end + 1 - log.data : 0));
	history_free(whole);
	history_free(pieced);
}

/* A byte gives its ending, whether its output is kept and how many values it has; those follow. */
static struct job *
take_job(struct input *input, uint64_t number, bool *is_kept)
{
	static const int endings[][3] = { { WEFT_COMPLETED, WEFT_CAUSE_RETURNED },
		{ WEFT_FAILED, WEFT_CAUSE_RETURNED, 1 }, { WEFT_CRASHED, WEFT_CAUSE_SIGNAL, 9 },
		{ WEFT_NEVER_STARTED, WEFT_CAUSE_DEADLINE } };
	unsigned shape = take_byte(input);
	const int *ending = endings[shape % LENGTH(endings)];
	struct job *job = job_new(number);
	struct text values = { 0 };

	job->result = (weft_outcome){ .kind = ending[0], .cause = ending[1], .code = ending[2] };
	*is_kept = (shape & 4) != 0 && !is_unfinished(&job->result);
	for (unsigned i = 0; i <= shape / 16 % 3; i++) {
		char *value = take_string(input);

		text_add(&values, value, strlen(value) + 1);
		free(value);
	}
	job_add_item(job, item_new(text_span(&values), NULL));
	STAILQ_FIRST(&job->items)->occurrence = number;
	text_free(&values);
	return job;
}

/* Notes where each row ends. */
static struct text
write_log(struct job **jobs, const bool *kept, size_t count, size_t *ends)
{
	struct text error = { 0 }, bytes = { 0 };
	struct joblog log = {
		.outlet = { .fd = memfd_create("joblog", 0), .is_file = true },
		.options = &(struct options){ 0 },
		.template = template_compile(
		    (char *[]){ SIGNATURE }, 1, (struct template_options){ .columns = 3 }, &error),
	};
	size_t size = (size_t)write(log.outlet.fd, HEADER, strlen(HEADER));

	for (size_t i = 0; i < count; i++) {
		REQUIRE(joblog_write(&log, jobs[i], kept[i]) == 0);
		size = ends[i] = (size_t)lseek(log.outlet.fd, 0, SEEK_CUR);
	}
	REQUIRE(pread(log.outlet.fd, text_reserve(&bytes, size), size, 0) == (ssize_t)size);
	text_resize(&bytes, size);
	template_free(log.template);
	joblog_close(&log);
	return bytes;
}

static void
check_round_trip(struct input input, size_t most, bool by_number)
{
	size_t torn = take_byte(&input), ends[MOST_JOBS], count = 0;
	struct job *jobs[MOST_JOBS];
	bool kept[MOST_JOBS];
	int kept_due = 0;
	struct history *history;
	struct text log;

	for (; count < MOST_JOBS && input.size > 0; count++)
		jobs[count] = take_job(&input, count + 1, &kept[count]);
	log = write_log(jobs, kept, count, ends);
	log.size -= MIN(torn, log.size);
	history = read_in_pieces((struct input){ log.data, log.size }, most, by_number);
	REQUIRE(*text_string(&history->error) == '\0');
	for (size_t i = 0; i < count; i++) {
		const struct item *item = STAILQ_FIRST(&jobs[i]->items);
		enum job_status logged = ends[i] > log.size ?
		    JOB_UNFINISHED :
		    status_of(jobs[i]->result.kind, jobs[i]->result.cause);
		struct match match =
		    history_match(history, item_values(item), item->occurrence, i + 1);

		REQUIRE(match.status == logged);
		kept_due += (kept[i] && ends[i] <= log.size) - (match.kept != NULL);
		REQUIRE(match.kept == NULL || log.data[match.kept->flag_offset] == '1');
		job_free(jobs[i]);
	}
	REQUIRE(kept_due == 0 && history_take_kept(history) == NULL);
	history_free(history);
	text_free(&log);
}

static void
check_kept_file(struct input input)
{
	const uint64_t key = span_hash((struct span){ input.data, input.size });
	struct spool saved[STREAMS] = { 0 }, loaded = { 0 };
	char log[64];
	struct kept kept;
	struct span bytes;

	snprintf(log, sizeof(log), "/tmp/weft-fuzz-%d", (int)getpid());
	kept_open(&kept, log, false);
	REQUIRE(sidecar_create(&kept.file) == 0);
	REQUIRE(
	    pwrite(kept.file.fd, input.data, input.size, (off_t)kept.end) == (ssize_t)input.size);
	kept_close(&kept, true);
	kept_open(&kept, log, true);
	REQUIRE(spool_add(&saved[STREAM_ERR], span_of("new"), SPOOL_FOR_NOW) == 0);
	REQUIRE(kept_save(&kept, key, saved) == 0);
	kept_close(&kept, true);
	kept_open(&kept, log, true);
	REQUIRE(kept_has(&kept, key) && kept_load(&kept, key, STREAM_ERR, &loaded) == 0);
	kept_close(&kept, false);
	REQUIRE(spool_peek(&loaded, &bytes) == 0 && bytes.size == 3);
	REQUIRE(memcmp(bytes.data, "new", 3) == 0);
	spool_clear(&saved[STREAM_ERR]);
	spool_clear(&loaded);
}

struct claims_check {
	struct input rest; /* that follows the entry of the place "first" */
	size_t calls;
};

static void
check_claim(void *context, const char *place, struct span values)
{
	struct claims_check *check = context;

	if (check->calls++ == 0)
		REQUIRE(strcmp(place, "first") == 0 && values.size == 2 && *values.data == 'x');
	else
		REQUIRE(memmem(check->rest.data, check->rest.size, values.data,
		            values.size + strlen(place) + 1) != NULL);
}

static void
check_claims_file(struct input input)
{
	char path[64];
	struct joblog log = { .path = path, .history = history_new(false) };
	struct claims_check check = { .rest = input };
	struct job *job = job_new(1);
	struct claims claims;

	snprintf(path, sizeof(path), "/tmp/weft-fuzz-%d", (int)getpid());
	job_add_item(job, item_new((struct span){ "x", 2 }, NULL));
	claims_open(&claims, &log, check_claim, &check);
	REQUIRE(claims_add(&claims, job, "first") == 0);
	REQUIRE(pwrite(claims.file.fd, input.data, input.size, (off_t)claims.end) ==
	    (ssize_t)input.size);
	sidecar_close(&claims.file, true);
	claims_open(&claims, &log, check_claim, &check);
	sidecar_close(&claims.file, false);
	REQUIRE(check.calls > 0);
	history_free(log.history);
	job_free(job);
}

static void
check_live_file(struct input input)
{
	struct snapshot snapshot = { 0 };
	struct digest digest = { 0 };
	struct text file = { 0 }, line = { 0 };

	digest_add(&digest, (struct span){ input.data, input.size });
	text_puts(&file, "weft-live/1\n");
	text_add(&file, &digest, sizeof(digest));
	text_add(&file, input.data, input.size);
	REQUIRE(!live_parse(&snapshot, (struct span){ file.data, file.size - 1 }));
	if (live_parse(&snapshot, text_span(&file))) {
		bar_put_counts(&line, snapshot.progress, snapshot.elapsed_ms, snapshot.age_ms);
		REQUIRE(snapshot.jobs.size < input.size && snapshot.age_ms >= 0);
	}
	text_free(&snapshot.jobs);
	text_free(&file);
	text_free(&line);
}

static void
check_cell(struct input input, size_t most)
{
	struct spool cell = { 0 }, row = { 0 };
	struct text direct = { 0 }, spooled = { 0 };
	size_t size = input.size, bare;
	struct span bytes;

	cell_put(&direct, (struct span){ input.data, input.size });
	while (input.size > 0) {
		struct input piece = take_bytes(&input, most);

		REQUIRE(
		    spool_add(&cell, (struct span){ piece.data, piece.size }, SPOOL_FOR_NOW) == 0);
	}
	REQUIRE(cell_put_spool(&row, &cell) == 0 && cell.size == size);
	for (; row.size > 0 && spool_peek(&row, &bytes) == 0; spool_drop(&row, bytes.size))
		text_add(&spooled, bytes.data, bytes.size);
	bare = size > 0 && direct.data[0] != '"';
	REQUIRE(spooled.size == direct.size + 2 * bare);
	REQUIRE(memcmp(text_string(&spooled) + bare, text_string(&direct), direct.size) == 0);
	REQUIRE(!is_in(text_string(&spooled)[strspn(text_string(&spooled), "\" \t\r\n")], "=@") ||
	    text_string(&spooled)[1 + strspn(text_string(&spooled) + 1, " \t\r\n")] == '"');
	spool_clear(&cell);
	text_free(&direct);
	text_free(&spooled);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { (const char *)data, size };
	unsigned flags = take_byte(&input);
	size_t most = 1U + take_byte(&input);

	setlocale(LC_CTYPE, flags & IS_UTF8 ? "C.UTF-8" : "C");
	if (flags & IS_CLAIMS_FILE)
		check_claims_file(input);
	else if (flags & IS_CELL)
		check_cell(input, most);
	else if (flags & IS_LIVE_FILE)
		check_live_file(input);
	else if (flags & IS_KEPT_FILE)
		check_kept_file(input);
	else
		(flags & IS_RAW ? check_raw : check_round_trip)(input, most, flags & BY_NUMBER);
	return 0;
}
