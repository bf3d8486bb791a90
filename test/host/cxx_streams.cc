// A C++ program whose tasks print, for iostreams_test.sh.  Each argument turns something on.
#include <weft.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <set>
#include <string>

namespace
{

std::set<std::string> options;

bool
has(const char *option)
{
	return options.count(option) > 0;
}

void
say(const char *text)
{
	if (has("wide"))
		std::wcout << text;
	else
		(has("log") ? std::clog : std::cout) << text;
}

int
speak(weft_task *, void *)
{
	std::ios::sync_with_stdio(false);
	say("task\n");
	if (has("exit"))
		std::exit(0);
	if (has("crash"))
		std::raise(SIGKILL);
	return 0;
}

} // namespace

int
main(int argc, char **argv)
{
	weft_run *run = weft_new();

	options.insert(argv + 1, argv + argc);
	if (!has("late"))
		std::ios::sync_with_stdio(false);
	say("caller\n");
	if (has("spawner")) {
		weft_spawner *spawner = weft_spawner_new();

		weft_spawn_from(run, spawner);
		weft_spawner_free(spawner);
	}
	if (has("reuse"))
		weft_reuse(run, 10);
	if (has("capture"))
		weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_INHERIT);
	weft_limit(run, 1);
	weft_add(run, speak, nullptr);
	weft_add(run, speak, nullptr);

	weft_account *account = weft_start(run);
	int status = 0;

	for (size_t i = 0; i < weft_count(account); i++) {
		const weft_outcome *outcome = weft_at(account, i);

		say(static_cast<const char *>(outcome->output.data));
		if (outcome->cause == WEFT_CAUSE_SYSTEM)
			status = outcome->code;
	}
	weft_account_free(account);
	weft_free(run);
	return status;
}
