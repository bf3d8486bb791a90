/* What a job log says about each item, for a resume.  weft-joblog(7) describes the format. */
#ifndef CMD_HISTORY_H
#define CMD_HISTORY_H

#include "common/result.h"
#include "common/text.h"

#define LOG_COLUMNS                                                                                \
	"Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\tKind\tCause\tItem"
#define LOG_FORMAT "\tweft-joblog/"
#define LOG_HEADER LOG_COLUMNS LOG_FORMAT "1 " /* the signature follows */
#define LOG_NEXT_VALUE "\\,"
#define LOG_NEXT_ITEM "\\;"

struct history;

/*
 * The log must carry the given signature.  by_number makes a job's number a part of what
 * identifies its item, for a command that depends on it.
 */
struct history *history_new(const char *signature, bool by_number);
/* Takes the log in pieces of any size.  False means history_error says why. */
bool history_add(struct history *history, const void *data, size_t size);
bool history_read(struct history *history, int fd); /* or all at once */
const char *history_error(const struct history *history);

uint64_t history_sound_bytes(const struct history *history); /* without a torn last line */
uint64_t history_last_number(const struct history *history);
/* Accounts for one occurrence of an item, whose values each end in a NUL. */
enum standing history_claim(struct history *history, struct span values, uint64_t number);
uint64_t history_unclaimed(const struct history *history); /* finished items, with repeats */
/*
 * Shows the values of each unclaimed item that completed, or that failed; they last as long as the
 * history, which must not be by number.  The taker claims one by returning true.  Counts those.
 */
typedef bool history_taker(void *context, struct span values);
uint64_t history_offer(
    struct history *history, enum standing standing, history_taker *taker, void *context);
void history_free(struct history *history);

#endif
