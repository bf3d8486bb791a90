#include "stream/credit.h"

#include <sys/param.h>

void
bank_init(struct bank *bank, size_t capital)
{
	*bank = (struct bank){ .capital = capital };
	TAILQ_INIT(&bank->members);
	TAILQ_INIT(&bank->line);
}

static bool
wants_credit(const struct borrower *borrower)
{
	return !borrower->is_resting && borrower->held < borrower->share;
}

static void
line_up(struct bank *bank, struct borrower *borrower)
{
	if (borrower->is_in_line || !wants_credit(borrower))
		return;
	borrower->is_in_line = true;
	TAILQ_INSERT_TAIL(&bank->line, borrower, in_line);
}

void
bank_join(struct bank *bank, struct borrower *borrower)
{
	TAILQ_INSERT_TAIL(&bank->members, borrower, among_members);
	bank->member_count++;
}

void
bank_leave(struct bank *bank, struct borrower *borrower)
{
	TAILQ_REMOVE(&bank->members, borrower, among_members);
	bank->member_count--;
	borrower->share = 0;
}

void
bank_divide(struct bank *bank)
{
	size_t rank = 0, count = bank->member_count;
	struct borrower *member;

	TAILQ_FOREACH(member, &bank->members, among_members) {
		member->share = bank->capital / count + (rank++ < bank->capital % count);
		member->share = MAX(member->share, 1);
		line_up(bank, member);
	}
}

struct borrower *
bank_next(struct bank *bank, size_t *amount)
{
	struct borrower *next;

	while (bank->lent < bank->capital && (next = TAILQ_FIRST(&bank->line)) != NULL) {
		TAILQ_REMOVE(&bank->line, next, in_line);
		next->is_in_line = false;
		if (wants_credit(next)) {
			*amount = MIN(next->share - next->held, bank->capital - bank->lent);
			return next;
		}
	}
	return NULL;
}

void
bank_lend(struct bank *bank, struct borrower *borrower, size_t amount)
{
	bank->lent += amount;
	borrower->held += amount;
	line_up(bank, borrower);
}

void
bank_repay(struct bank *bank, struct borrower *borrower, size_t amount)
{
	bank->lent -= amount;
	borrower->held -= amount;
	line_up(bank, borrower);
}
