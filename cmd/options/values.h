/* The values of options.  Each parser takes the option's name, and exits if the value is bad. */
#ifndef CMD_VALUES_H
#define CMD_VALUES_H

#include "common/text.h"

enum { MAX_SLOTS = 65536 };

struct halt {
	enum { HALT_NEVER, HALT_SOON, HALT_NOW } when;
	enum { HALT_ON_FAIL, HALT_ON_SUCCESS, HALT_ON_DONE } on;
	uint64_t count;
};

_Noreturn void usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void bad_value(const char *option, const char *value, const char *expected);

int parse_count(const char *option, const char *value);
int64_t parse_duration(const char *option, const char *value, int64_t least_ms);
uint64_t parse_size(const char *option, const char *value, uint64_t most);
uint64_t parse_block_size(const char *option, const char *value, uint64_t most);
void parse_separator(const char *option, const char *value, struct text *separator);
int parse_slots(const char *option, const char *value);
struct halt parse_halt(const char *option, const char *value);
void parse_shard(const char *option, const char *value, uint64_t *shard, uint64_t *shards);

int default_slots(void);

#endif
