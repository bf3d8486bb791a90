/*
 * The names of shares, and the rows that nodes send for them.  A share has just one name.  A row
 * that is accepted is logged as a row of the same job and the same ending.
 */
#include "fuzz/target.h"
#include "log/shares.h"

/* A name, and a row. */
const struct input seeds[] = {
	SEED(
	    "3of8-1of2\0"
	    "7\tn1\t1.500\t0.001\t0\t2\t0\t0\techo b\tcompleted\treturned\tb\t1\t0.000\t0\t0\t1\t\t"),
	SEED("1of1-10of2147483647.undo\0"
	     "1\t:\t1e99\t0\t0\t0\t1\t0\tx\tfailed\treturned\ta\\;a\t1\t0\t0\t0\t1,2\t\twhy"),
	SEED("01of1-0of1\0"
	     "0\t"),
	{ 0 },
};

static void
check_name(const char *name)
{
	struct share share;
	char *path;

	if (!share_parse(name, &share))
		return;
	REQUIRE(share.in_array.index < share.in_array.count);
	REQUIRE(share.in_step.index < share.in_step.count);
	REQUIRE(shares_go_together(share, share));
	path = share_path("log/", share);
	REQUIRE(strcmp(path + strlen("log/"), name) == 0);
	free(path);
}

static void
check_row(const char *row)
{
	struct job *job = job_new(0);
	struct text logged = { 0 };
	struct log_row again;

	if (log_give_row(job, row)) {
		log_put_row(&logged, job, NULL, NULL, false);
		REQUIRE(log_parse_row(logged.data, LOG_VERSION, &again));
		REQUIRE(again.number == job->number && again.result.kind == job->result.kind);
		REQUIRE(again.result.started_ns >= 0);
	}
	text_free(&logged);
	job_free(job);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { (const char *)data, size };
	char *name = take_string(&input), *row = take_string(&input);

	check_name(name);
	check_row(row);
	free(name);
	free(row);
	return 0;
}
