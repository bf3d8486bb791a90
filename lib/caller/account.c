#include "caller/account.h"

#include <stdlib.h>

#include "base/error.h"
#include "caller/outcome.h"

/* A large calloc touches no page, so the account adds nothing to the cost of the forks. */
static weft_account *
allocate(size_t count, size_t size)
{
	weft_account *account;

	if (count > (SIZE_MAX - sizeof(*account)) / size)
		return fail_null(ENOMEM);
	if ((account = calloc(1, sizeof(*account) + count * size)) != NULL)
		atomic_init(&account->references, 1);
	return account;
}

weft_account *
account_new(size_t count)
{
	weft_account *account = allocate(count, sizeof(weft_outcome));

	if (account == NULL)
		return NULL;
	account->count = count;
	account->outcomes = (weft_outcome *)(account + 1);
	return account;
}

void
weft_account_free(weft_account *account)
{
	int error = errno;

	while (account != NULL && atomic_fetch_sub(&account->references, 1) == 1) {
		weft_account *whole = account->whole;

		for (size_t i = 0; whole == NULL && i < account->count; i++)
			outcome_clear(&account->outcomes[i]);
		free(account);
		account = whole;
	}
	errno = error;
}

size_t
weft_count(const weft_account *account)
{
	return account != NULL ? account->count : 0;
}

const weft_outcome *
weft_at(const weft_account *account, size_t position)
{
	if (position >= weft_count(account))
		return fail_null(EINVAL);
	return account->whole != NULL ? account->picked[position] : &account->outcomes[position];
}

/* Picks the outcomes of this kind, or those of every other. */
static weft_account *
view(const weft_account *account, weft_kind kind, bool matching)
{
	weft_account *part;

	if (account == NULL)
		return fail_null(EINVAL);
	if ((part = allocate(account->count, sizeof(weft_outcome *))) == NULL)
		return NULL;
	part->picked = (const weft_outcome **)(part + 1);
	part->whole = account->whole != NULL ? account->whole : (weft_account *)account;
	atomic_fetch_add(&part->whole->references, 1);
	for (size_t i = 0; i < account->count; i++) {
		const weft_outcome *outcome = weft_at(account, i);

		if ((outcome->kind == kind) == matching)
			part->picked[part->count++] = outcome;
	}
	return part;
}

weft_account *
weft_values(const weft_account *account)
{
	return view(account, WEFT_COMPLETED, true);
}

weft_account *
weft_failures(const weft_account *account)
{
	return view(account, WEFT_FAILED, true);
}

int
weft_partition(const weft_account *account, weft_account **completed, weft_account **rest)
{
	if (completed == NULL || rest == NULL)
		return fail(EINVAL);
	*completed = weft_values(account);
	*rest = *completed != NULL ? view(account, WEFT_COMPLETED, false) : NULL;
	if (*rest != NULL)
		return 0;
	weft_account_free(*completed);
	*completed = NULL;
	return -1;
}
