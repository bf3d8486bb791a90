/*
 * A merge's credits.  One is lent for each pull, and comes back when the consumer has the element.
 * A source may hold only its share of them, so an idle one cannot soak up the others'.  With fewer
 * credits than sources every share is one, and the sources wait in line.
 */
#ifndef STREAM_CREDIT_H
#define STREAM_CREDIT_H

#include <bsd/sys/queue.h>
#include <stdbool.h>
#include <stddef.h>

struct borrower {
	TAILQ_ENTRY(borrower) among_members, in_line;
	size_t held, share;
	bool is_resting; /* it has no use for credit */
	bool is_in_line;
};

TAILQ_HEAD(borrowers, borrower);

struct bank {
	size_t capital, lent, member_count;
	struct borrowers members, line;
};

void bank_init(struct bank *bank, size_t capital);
void bank_join(struct bank *bank, struct borrower *borrower);
/* What it holds is still to be repaid. */
void bank_leave(struct bank *bank, struct borrower *borrower);
/* Works out the shares anew, after those. */
void bank_divide(struct bank *bank);

/* Takes the next in line, and says how much it may have; or NULL. */
struct borrower *bank_next(struct bank *bank, size_t *amount);
void bank_lend(struct bank *bank, struct borrower *borrower, size_t amount);
/* If it then wants credit, even after an amount of 0, it goes to the back of the line. */
void bank_repay(struct bank *bank, struct borrower *borrower, size_t amount);

#endif
