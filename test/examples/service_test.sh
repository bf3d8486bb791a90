#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"

write_schema() {
	cat >schema.xsd <<-END
		<schema xmlns="http://www.w3.org/2001/XMLSchema">
		<element name="$1" type="integer"/>
		</schema>
	END
}

has_logged() {
	[ "$(grep -c "$2" log)" -ge "$1" ]
}

start_service() {
	[ -x "$BUILD/examples/service" ] || skip 'libxml2 is not installed'
	weft --features | grep -Eiq '^(seccomp|landlock): no' && skip 'there is no sandbox here'
	write_schema order
	mkdir uploads
	echo '<order>1</order>' >uploads/good
	mkfifo uploads/slow
	"$BUILD/examples/service" -p 0 "$@" schema.xsd uploads 2>log &
	service=$!
	trap 'kill $service' EXIT
	eventually has_logged 1 loaded
	port=$(sed -n 's/.*port //p' log)
}

ask() {
	bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$1"; printf "%s\n" "$2" >&3; cat <&3' - "$port" "$1"
}

# Asks until the file "enough" appears, and at least once.
keep_asking() {
	until ask "$1" && [ -e enough ]; do :; done
}

is_running() {
	kill -USR1 "$service"
	has_logged 1 "running $1"
}

# The service has an epoll descriptor of its own, and one for each scope.
has_scopes() {
	[ "$(find "/proc/$service/fd" -lname '*eventpoll*' | wc -l)" -eq $(($1 + 1)) ]
}

good_requests_are_answered_among_bad_ones_and_reloads() {
	start_service -t 600000
	echo '<crash/>' >uploads/crash
	{ echo '<order>' && yes '<a/>' | head -n 3000000 && echo '</order>'; } >uploads/greedy
	ask slow >slow.out &
	slow=$!
	eventually is_running 1
	keep_asking good >good.out &
	clients=$!
	for name in good crash greedy; do
		keep_asking $name >>$name.more &
		clients="$clients $!"
	done
	for round in 1 2 3; do
		eventually has_logged $round 'greedy: '
		kill -HUP "$service"
		eventually has_logged $((round + 1)) loaded
	done
	touch enough
	# shellcheck disable=SC2086
	wait $clients
	same 'valid order' "$(sort -u good.out good.more)"
	same 'error crashed: signal 6 (Aborted)' "$(sort -u crash.more)"
	same '' "$(grep -v '^error crashed: .*memory' greedy.more)"
	grep -q ' validate' log || fail "no stack in the log: $(tail log)"
	# It began three reloads ago.
	echo '<order>2</order>' >uploads/slow
	wait $slow
	same 'valid order' "$(cat slow.out)"
	eventually has_scopes 1
}

a_hanging_request_times_out() {
	start_service -t 200
	ask slow | grep -q '^error .*time' || fail "$(cat log)"
}

a_reload_takes_the_new_schema_and_leaves_nothing() {
	start_service -t 600000
	ask good >/dev/null
	echo '<bill>1</bill>' >uploads/bill
	ask bill | grep -q '^invalid line 1: .*bill' || fail 'no reason'
	write_schema bill
	kill -HUP "$service"
	eventually has_logged 2 loaded
	same 'valid bill' "$(ask bill)"
	eventually has_scopes 1
}

a_broken_schema_leaves_the_old_one_serving() {
	start_service -t 600000
	echo broken >schema.xsd
	kill -HUP "$service"
	eventually has_logged 1 'cannot load'
	same 'valid order' "$(ask good)"
}

a_name_cannot_lead_out_of_the_directory() {
	start_service -t 600000
	echo '<order>1</order>' >secret
	ln -s ../secret uploads/link
	for name in ../secret link "$PWD/secret" '' absent; do
		ask "$name" | grep -q '^error' || fail "<$name>: $(ask "$name")"
	done
	ask "$(printf '%0300d' 0)" 2>/dev/null | grep -v '^error' && fail 'a long name was taken'
	same 'valid order' "$(ask good)"
}

silent_clients_keep_nobody_out() {
	start_service -t 600000
	same 'valid order' "$(bash -c 'for i in {1..520}; do exec {fd}<>"/dev/tcp/127.0.0.1/$1"; done
	    echo good >&$fd; read -r -t 120 answer <&$fd; echo "$answer"' - "$port")"
}

suite good_requests_are_answered_among_bad_ones_and_reloads a_hanging_request_times_out \
    a_reload_takes_the_new_schema_and_leaves_nothing a_broken_schema_leaves_the_old_one_serving \
    a_name_cannot_lead_out_of_the_directory silent_clients_keep_nobody_out
