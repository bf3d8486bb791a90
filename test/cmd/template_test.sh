# Placeholders, and items that stay data in every part of a script.
. "$(dirname "$0")/common.sh"

hostile_items() {
	printf '%s\0' "a'b" '"' '$(touch x)' '`touch x`' 'x;y' '{}' '*' 'a  b' '\' '\n' '$HOME' \
	    "$(printf 'a\nEOF\ntouch x')" "';touch x;'" '-n' '' 'a[$(touch x)]' >items
	xargs -0 printf '<%s>\n' <items >expected
}

# Each item must come out between < and >, exactly once.
prints_items() {
	weft -k0 -a items "$@" >actual || fail "failed: $*"
	cmp -s expected actual || fail "$*: $(diff expected actual)"
	[ ! -e x ] || fail "ran an item: $*"
}

# Scripts come on stdin, with a line "--" after each.
each_script() {
	script=
	while IFS= read -r line; do
		if [ "$line" != -- ]; then
			script="$script$line
"
		else
			"$@" "$script" </dev/null
			script=
		fi
	done
}

posix_scripts() {
	cat <<'END'
printf '<%s>\n' {}
--
printf '%s\n' "<{}>" # it's {}
--
printf '%s\n' '<{}>'
--
printf '%s\n' "$(printf '%s' "<$(printf %s {})>")"
--
printf '%s\n' "`printf '%s' \"<{}>\"`"
--
v=`printf '%s' "\`printf %s '<{}>'\`"`; printf '%s\n' "$v"
--
cat <<EOF
<{}>
EOF
--
cat <<-'EOF' | sed '/^\$x `y` \\$/d'
	<{}>
	$x `y` \
	EOF
--
printf '<%s>\n' "${unset:-{}}"
--
: <<A
it's "
A
v={}.; printf '<%s>\n' {}"${v#'{}'.}"
--
f() { printf '<%s>\n' {}; }; set -- a b; shift; IFS=ab; f other
--
printf '%s\n' "$(case a in b) ;; a) printf %s '<{}>' ;; esac)"
--
: $(({#} + ${#})) \' "\"" "${1}"; printf '<%s>\n' {}
--
END
}

items_are_single_arguments() {
	hostile_items
	prints_items printf '<%s>\n'
	prints_items printf '%s\n' '<{}>'
	prints_items --shell 'printf "<%s>\n"'
	prints_items --shell 'printf "<%s>\n" "$1"'
	prints_items sh -c 'printf "<%s>\n" "$1"' sh
	prints_items -I @ sh -c 'printf "<%s>\n" "@"'
}

items_are_data_in_sh() {
	hostile_items
	posix_scripts | each_script prints_items --shell
}

items_are_data_in_bash() {
	command -v bash >/dev/null || skip 'no bash'
	hostile_items
	posix_scripts | each_script prints_items bash -c
	prints_items bash -c "printf %s \$'\\x3c{}>\\n'"
	prints_items bash -c 'cat <(cat <<<"<{}>")'
	prints_items bash -c 'a=(x {}); [[ {} == "${a[1]}" && 1 -eq 1 ]] && printf "<%s>\n" {}'
	prints_items bash --norc -euo pipefail -c -- 'declare v={}; printf "<%s>\n" "$v"'
}

shells_are_found_behind_other_programs() {
	hostile_items
	prints_items /bin/sh -ec 'printf "<%s>\n" "{}"'
	prints_items env X=1 nice sh -c -u 'printf "<%s>\n" "{}"'
	prints_items sh -c 'shift; "$@"' sh -c sh -c 'printf "<%s>\n" "{}"'
	ln -s /bin/sh ash-0.5
	prints_items ./ash-0.5 -c 'printf "<%s>\n" "{}"'
	echo bash >file
	gives 1 weft grep bash -c {} ::: file
}

a_script_keeps_its_own_arguments() {
	gives 'name 2 one a.c a' weft sh -c 'echo $0 $# "$1" "$2" {.}' name one {} ::: a.c
}

evaluated_places_are_refused() {
	while IFS= read -r script; do
		refuses 'could run an item as code' weft bash -c "$script" ::: 1
	done <<'END'
echo $(({} + 1))
echo "$(( (1) + "{}" ))"
echo $[{}]
(( n = {} ))
for ((i = 0; i < {}; i++)); do :; done
let n={}
echo ${a[{}]}
echo "${a:1:{}}"
echo ${{}}
a[1 + {}]=x
a=(x [{}]=y)
[[ {} -gt 1 ]]
[[ a && 1 -eq "{}" ]]
test -v {}
printf -v {} x
declare -i n={}
export {}=1
read {}
eval echo {}
true && X=1 command 'eval' "echo {}"
if true; then 2>/dev/null eval {}; fi
echo `eval {}`
trap 'rm {}' EXIT
echo >& {}
echo | xargs sh -ec "echo {}"
"$SHELL" -c "echo {}"
${BASH:-sh} -c "echo {}"
END
	refuses 'POSIX shell' weft fish -c 'echo {}' ::: 1
	refuses 'has no script' weft sh -c ::: 'touch x'
	refuses 'only one script' weft sh -c '"$@" {}' sh sh -c 'echo {}' ::: 1
}

nearby_safe_places_are_allowed() {
	echo text >file
	gives 6 weft --shell 'echo $(($(wc -c <{}) + {#}))' ::: file
	gives text weft --shell 'read -r v <{}; echo "$v"' ::: file
	gives file weft --shell "sh -c 'echo \"\$1\"' sh {}" ::: file
	gives 'eval a[file] {} $file \file' \
	    weft --shell 'printf "%s\n" eval a[{}] \{} "${}" "\{}"' ::: file
}

an_item_is_not_appended_as_a_command() {
	for script in 'echo;' 'echo |' 'echo # note' 'echo "' 'v=1'; do
		refuses 'cannot be appended' weft --shell "$script" ::: true
	done
}

a_script_is_never_taken_for_options() {
	echo 'touch x' | exits 1 weft --pipe --shell -- -e
	[ ! -e x ]
}

parts_of_a_path() {
	while read -r item parts; do
		gives "$parts" weft echo {.} {/} {//} {/.} ::: "$item"
	done <<'END'
src/a.tar.gz src/a.tar a.tar.gz src a.tar
.cache .cache .cache . .cache
a.d/.b.c a.d/.b .b.c a.d .b
a.d/b a.d/b b a.d b
a//b.c/ a//b.c/ b.c a b
/a /a a / a
/ / / / /
.. .. .. . ..
END
}

a_word_repeats_for_each_value() {
	gives '<out/a> <out/b c>' weft -n 2 printf '<%s>\n' out/{} ::: a 'b c'
	gives '<1 a.o> <1 b c.o> <z>' weft -n 2 --shell 'printf "<%s>\n" "{#} {.}".o z' ::: a.c 'b c.c'
	gives 'a b-a b' weft -n 2 --shell "$(printf 'cat <<E\n{}-{}\nE')" ::: a b
}

numbers_and_slots() {
	gives '1 2 3' weft -k echo {#} ::: a b c
	seq 20 | weft -j 3 --shell 'mkdir slot{%} && echo {%} && rmdir slot{%}' | sort -u >slots
	holds slots '1 2 3'
}

another_placeholder_frees_the_braces() {
	gives '{} x{3} a.c a' weft -I % echo {} 'x{3}' % {.} ::: a.c
	gives a weft -I {} echo {} ::: a
	refuses 'no value for {3}' weft echo 'x{3}' ::: a
	refuses 'only placeholders' weft --pipe echo {}
}

a_dry_run_can_be_pasted() {
	hostile_items
	weft --dry-run -0 -a items printf '<%s>\n' | sh | cmp - expected
	weft --dry-run -0 -a items --shell 'printf "<%s>\n" "{}"' | sh | cmp - expected
	gives "touch x 'a b'" weft --dry-run --joblog log touch x ::: 'a b'
	[ ! -e x ] && [ ! -e log ]
}

a_script_without_shell_gets_a_hint() {
	seq 100 >list
	exits 1 weft -a list 'seq 3 | wc'
	same 1 "$(grep -c -e 'add --shell' err)"
	exits 1 weft -a list no-such-program
	has err "'1': never started: cannot run 'no-such-program': No such file"
	has err '100 jobs: 0 completed, 100 never started'
	[ "$(wc -l <err)" -lt 100 ]
}

suite items_are_single_arguments items_are_data_in_sh items_are_data_in_bash \
    shells_are_found_behind_other_programs a_script_keeps_its_own_arguments \
    evaluated_places_are_refused nearby_safe_places_are_allowed \
    an_item_is_not_appended_as_a_command parts_of_a_path a_word_repeats_for_each_value \
    numbers_and_slots another_placeholder_frees_the_braces a_dry_run_can_be_pasted \
    a_script_without_shell_gets_a_hint a_script_is_never_taken_for_options
