/* The survey times each feature on a small and a large input, beside the plain way to do it. */
#ifndef BENCH_SURVEY_H
#define BENCH_SURVEY_H

#include "bench/bench.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

/* Each function does count units of work, and returns the seconds that they took. */
struct comparison {
	const char *name; /* NULL ends a list */
	double (*plain)(size_t count), (*weft)(size_t count);
	struct {
		size_t count, size;
	} inputs[2];
};

extern const struct comparison task_comparisons[], stream_comparisons[], call_comparisons[];

/* The bytes that each unit of work handles: payload_size times 'x'. */
extern const char *payload;
extern size_t payload_size;

void use_payload(size_t size);
/* A task whose value is its input. */
int echo(weft_task *task, void *arg);
/* Requires that the task completed with payload_size bytes, and reads every page of them. */
void require_payload(const weft_outcome *outcome);
void write_fully(int fd, const void *data, size_t size);
/* Forks count children, SLOTS at a time, and collects the payload_size bytes that each prints. */
double plain_children(size_t count, void (*child)(void));
/* The same, for children that only print the payload. */
double plain_echo(size_t count);

#endif
