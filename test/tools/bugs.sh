# What the tests of this directory share.  Source it after suite.sh.
# shellcheck shell=sh

BUGS=$SOURCE/test/tools/bugs.c
# shellcheck disable=SC3045 # every shell has it
ulimit -S -c 0
unset UBSAN_OPTIONS TSAN_OPTIONS LSAN_OPTIONS LLVM_PROFILE_FILE

# need COMPILER [OPTION...]
need() {
	[ -z "${SANITIZE:-}" ] || skip 'the library has a sanitizer of its own'
	echo 'int main(void) { return 0; }' >probe.c
	{ "$@" -o probe probe.c && ./probe; } >/dev/null 2>&1 || skip "<$*> does not work here"
	rm -f probe* default.profraw
}

need_hooks() {
	[ "$(uname -m)" = x86_64 ] || skip 'the hooks of a sanitizer are diverted only on x86-64'
}

compile() {
	compiler=$1
	shift
	"$compiler" -w -g -O1 -I"$SOURCE/include" -Wl,--build-id "$BUGS" "$@" -pthread
}

# build shared|static COMPILER [OPTION...], where the first word says which libweft.
build() {
	linking=$1
	shift
	need "$@"
	if [ "$linking" = shared ]; then
		compile "$@" -o bugs -L"$BUILD" -Wl,-rpath,"$BUILD" -lweft
	else
		# shellcheck disable=SC2046
		compile "$@" -o bugs "$BUILD/libweft.a" $(pkg-config --libs libseccomp libbsd) -ldl
	fi
}

# build_module COMPILER [OPTION...], and a plain program to load it.
build_module() {
	need "$@"
	build shared "$1"
	compile "$@" -DMODULE -shared -fPIC -o module.so
}

# run MODE TASK...
run() {
	status=0
	./bugs "$@" >report 2>errors || status=$?
	[ $status != 77 ] || skip "this system cannot run tasks $1"
	[ $status = 0 ] || fail "status $status for $*: $(cat errors)"
	ran=$*
}

says() {
	grep -q -- "$1" "${2:-report}" || fail "$ran: no <$1> in: $(head -n 12 report errors)"
}

completed() {
	same "$1 completed" "$(grep -c ' completed |' report) completed"
}

# found TASK FINDING [FUNCTION]
found() {
	says "^$1 [0-9a-f]* crashed: a sanitizer found $2 |.* ${3:-$1} "
}

# Each task that crashed has one identity in the files, and no two have the same.
identities_are_distinct() {
	cat "$@" | grep ' crashed: ' | cut -d ' ' -f 1,2 | sort -u >identities
	[ -s identities ]
	same '' "$(cut -d ' ' -f 1 identities | uniq -d)"
	same '' "$(cut -d ' ' -f 2 identities | sort | uniq -d)"
}
