// A C++ program that drives a run and prints its account, for interface_test.sh.
#include <weft.h>

#include <cstdlib>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

namespace
{

// Must speak once, in the host, whatever the tasks do.
struct Farewell {
	~Farewell()
	{
		std::cout << "farewell" << std::endl;
	}
} farewell;

int
greet(weft_task *task, void *name)
{
	std::string text = "hello, " + *static_cast<std::string *>(name);

	return weft_write(task, text.data(), text.size());
}

int
catch_own_exception(weft_task *task, void *)
{
	try {
		return std::stoi("not a number");
	} catch (const std::invalid_argument &) {
		weft_printf(task, "caught");
		return 3;
	}
}

void
print_account()
{
	std::unique_ptr<weft_run, decltype(&weft_free)> run(weft_new(), weft_free);
	std::string name = "world";

	weft_route_output(run.get(), WEFT_ROUTE_INHERIT, WEFT_ROUTE_DISCARD);
	weft_add(run.get(), greet, &name);
	weft_add(run.get(), catch_own_exception, nullptr);
	weft_add(
	    run.get(), [](weft_task *, void *) -> int { std::exit(4); }, nullptr);
	weft_add(
	    run.get(), [](weft_task *, void *) { return std::stoi("uncaught"); }, nullptr);

	std::unique_ptr<weft_account, decltype(&weft_account_free)> account(
	    weft_start(run.get()), weft_account_free);

	for (size_t i = 0; i < weft_count(account.get()); i++) {
		const weft_outcome *outcome = weft_at(account.get(), i);

		std::cout << weft_kind_name(outcome->kind) << ' ' << outcome->code << " <"
		          << static_cast<const char *>(outcome->value.data) << ">\n";
	}
}

} // namespace

int
main()
{
	// A task's exception must not unwind into the worker's copy of this frame.
	try {
		print_account();
	} catch (...) {
		std::cout << "the host caught an exception" << std::endl;
		return 1;
	}
}
