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
	posix_scripts | each_script prints_items --shell=sh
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
	# Values are moved into variables in groups, which these counts end within and between.
	for count in 31 32 33 64 100; do
		for shell in sh bash; do
			command -v $shell >/dev/null || skip "no $shell"
			seq $count | gives "$(seq -s ' ' $count) 1 own" \
			    weft -n $count $shell -c 'echo {} $# "$1"' name own
		done
	done
}

evaluated_places_are_refused() {
	while IFS= read -r script; do
		refuses 'could run an item as code' weft bash -c "$script" ::: 1
	done <<'END'
echo ${{}}
test -v {}
printf -v {} x
exec eval {}
repeat 2 eval {}
exec -a name eval {}
function f g { eval {}; }
coproc name { eval {}; }
echo "${ eval {}; }"
emulate sh -c {}
mapfile -C {} lines
PROMPT_COMMAND={}
echo *(e:{}:)
weft --shell "echo {}" ::: a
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

# guards ITEM HOSTILE SCRIPT: the first item runs, and the second is refused alone.
guards() {
	exits 1 weft --shell "$3; : >done{#}" ::: "$1" "$2"
	has err 'could run it as code'
	[ -e done1 ] && [ ! -e done2 ] && [ ! -e x ] || fail "$3: $(ls; cat err)"
	rm done1
}

numbers_are_guarded() {
	command -v bash >/dev/null || skip 'no bash'
	while IFS= read -r script; do
		guards 1 'a[$(touch x)]' "$script"
		guards 1 PATH=0 "$script"
	done <<'END'
echo $(({} + 1))
echo "$(( (1) + "{}" ))"
echo $[{}]
(( n = {} ))
for ((i = 0; i < {}; i++)); do :; done
let n={}
echo ${a[{}]}
echo "${a:1:{}}"
a[1 + {}]=x
a=(x [{}]=y)
[[ {} -gt 1 ]]
[[ a && 1 -eq "{}" ]]
declare -i n={}
RANDOM={}
n={}; echo $((n + 1))
n={}; [[ n -eq 1 ]]
n={}; echo "${PWD:n}"
n={}; echo "${!n}"
declare -i n; n={}
n={}; RANDOM=n
n={}; declare -a a='([n]=1)'
n={}; exec {a[n]}>f
printf $'\x25d' {}
f() { echo $(($1)); }; f {}
echo {} | { read -r n; echo `echo $((n))`; }
n={}; trap 'echo $((n))' EXIT
bash -c 'echo $(($1))' bash {}
END
	guards 1 i=5 'echo $(({}))'
	guards 1 'a[\x24(touch x)]' 'n=$(echo -e {}); echo $((n))'
	guards a 'a -o -v a[$(touch x)]' 'f={}; [ -e $f ]'
	gives 3 weft --shell 'echo $(({1/.} + 1))' ::: 'a=[b]/2.txt'
	exits 1 weft bash -c 'echo $(($1 + 1))' bash ::: 1 'a[$(touch x)]'
	holds out 2
	exits 1 weft --shell 'n={1}{2}; echo $((n))' ::: 'a[$' ::: '(touch x)]'
	exits 1 bash -c 'f() { echo $(($1)); }; export -f f; weft --shell f ::: "$1"' - 'a[$(touch x)]'
	exits 1 weft --dry-run --shell 'exit {}' ::: 'a[$(touch x)]'
	[ ! -e x ]
}

text_that_is_read_twice_is_guarded() {
	command -v bash >/dev/null || skip 'no bash'
	guards 'a (1)' '$(touch x)' 'PS4={}; set -x'
	guards 'a (1)' '$(touch x)' 'v={}; echo "${v@P}"'
	guards 'a (1)' '`touch x`' 'v={}; echo >&"$v"'
	guards 'a (1)' '($(touch x))' 'a=(); declare a={}'
	guards a '$(touch x)' 'v={}; unset "PATH[$v]"'
	guards a 'a;touch x' 'v={}; eval "echo $v"'
	guards a 'a;touch x' 'set -- {}; for v; do eval "echo $v"; done'
	guards a 'a;touch x' 'read <<<{}; eval "echo $REPLY"'
	guards a 'a;touch x' 'cd {}; eval "echo $PWD"'
	guards a '/(e:touch x:)' 'v={}; echo $~v'
	guards a '/(e:touch x:)' 'v={}; setopt globsubst; echo $v'
	guards a '($(touch x))' 'read -a a <<<1; declare a={}'
	guards a 'a touch x' 'v={}; eval "w=$v"'
	guards a 'a;touch x' 'v="echo {}"; eval "$v"'
	guards a 'a;touch x' 'v=(echo {}); eval "${v[@]}"'
	guards a 'a;touch x' 'v="echo "; v+={}; eval "$v"'
	guards a 'a;touch x' 'v[0]=echo; v[1]={}; eval "${v[@]}"'
	guards echo 'a;touch x' 'v={}; v+=" a"; eval "$v"'
	guards a 'a;touch x' 'f() { eval "echo $w"; }; v={}; w=$(basename "$v"); f'
	guards a 'a;touch x' 'for v in {}; do sh -c "echo $v"; done'
	guards a 'a;touch x' 'v={}; weft --shell "echo $v" ::: 1'
	guards 'a (1);' "';touch x;'" "v={}; trap \"echo '\$v'\" EXIT"
	gives 'a b' weft sh -c 'eval "$1"' sh ::: 'echo $(echo a); echo b'
	gives 'a;b' weft --shell 'v=$(printf %q {}); eval "echo $v"' ::: 'a;b'
}

items_are_followed_into_code() {
	command -v bash >/dev/null || skip 'no bash'
	while IFS= read -r words; do
		eval "set -- $words"
		exits 1 weft "$@" ::: '$(touch x)'
		has err 'could run it as code'
		[ ! -e x ] || fail "ran an item: $words"
		exits 0 weft "$@" ::: 1
	done <<'END'
bash -c 'eval "echo $0"'
bash -c 'trap "rm -f $0.tmp" EXIT' {}
bash -c 'sh -c "echo ${0}"' {}
--shell "sh -c 'eval \"echo \$0\"' {}"
bash -c 'eval "$1"' _ 'echo {}'
bash -c 'eval "$@"' _ echo {}
bash -c 'echo $(($1))' _ 'x[{}]'
env F={} bash -c 'eval "echo $F"'
env 'F=echo {}' bash -c 'eval "$F"'
env BASH_ENV={} bash -c true
env 'BASH_FUNC_f%%=() { echo {}; }' bash -c f
--shell 'printf -v c "echo %s" {}; eval "$c"'
--shell 'printf -vc "echo %s" {}; eval "$c"'
--shell 'c=$(echo echo {}); eval "$c"'
--shell 'eval "$(echo echo {})"'
--shell 'eval "`printf "echo %s" {}`"'
--shell 'eval "$(cat <<<"echo {}")"'
--shell 'f() { echo echo {}; }; eval "$(f)"'
--shell 'f() { echo echo "$1"; }; eval "$(f {})"'
--shell 'w={}; declare -n v=w; eval "echo $v"'
--shell 'w={}; n=w; eval "echo ${!n}"'
--shell 'set -- echo {}; eval "$@"'
--shell 'f() { eval "$@"; }; f echo {}'
--shell 'function f { g "$1"; }; g() { eval "echo $1"; }; f {}'
--shell 'f() { g() { :; }; eval "echo $1"; }; f {}'
--shell 'f() { eval "echo $1"; }; g=f; $g {}'
--shell 'f() { set -- {}; eval "echo $1"; }; f'
--shell 'echo {} >f; read v <f; eval "echo $v"'
--shell 'echo {} >f; while read v; do eval "echo $v"; done <f'
--shell 'echo {} | { read v; eval "echo $v"; }'
--shell 'read v < <(echo {}); eval "echo $v"'
--shell 'bash <<< "echo {}"'
--shell '<<<"echo {}" sh -s a'
--shell "$(printf 'sh <<E\necho {}\nE')"
--shell "$(printf 'sh <<"E" | cat\necho "{}"\nE')"
--shell "$(printf 'export v={}; sh <<"E"\neval "echo $v"\nE')"
--shell '. /dev/stdin <<<"echo {}"'
--shell '. <(echo echo {})'
--shell 'bash <(echo echo {})'
--shell 'bash < <(echo echo {})'
--shell 'v={}; eval ": # $v"'
env -S 'sh -c "echo {}"'
env '-Ssh -c "eval echo \$0"'
END
	gives '$(touch x)' weft env -S 'sh -c' 'echo {}' ::: '$(touch x)'
	gives 'a b' weft --shell "$(printf "sh <<E\necho '{}'\nE")" ::: 'a b'
	exits 1 weft --shell 'true; let n=1 m; echo {}' ::: 'a[$(touch x)]'
	has err "at 'let n=1 m' the script"
}

the_output_is_guarded_like_an_item() {
	refuses 'could run an item as code' weft --output o/{} 'eval touch {out}' ::: a
	exits 1 weft --output o/{} 'v={out}; eval "touch $v"' ::: 'a;touch x'
	has err 'could run it as code'
	gives '' weft --output o/{} 'echo text >{out}' ::: '$(touch x)'
	holds 'o/$(touch x)' text
	shows "echo text >'o/a b'" --output o/{} 'echo text >{out}' ::: 'a b'
	gives '{out} a' weft echo {out} ::: a
	refuses 'only stand in the command' weft --output o --workdir {out} true ::: a
}

scripts_that_run_no_item_take_any() {
	printf '%s\n' 'routes/[$id].tsx' 'https://x/a?x=1&_=1699' LANG=C '[\t]' '[a-z\.]+' \
	    'a [1.txt' 'a b' >names
	while IFS= read -r script; do
		exits 0 weft --dry-run -a names --shell "$script" ::: b
	done <<'END'
FILE={1}; OUT={1}.{2}; echo "$FILE"
n=$(grep -c {} f); [ $n -gt 0 ]; echo $n
log() { eval "echo $1"; }; work() { gzip "$1"; }; log hi; work {}
f={}; read n </etc/hostname; sh -c "echo $n"; echo "$f"
gzip <{} | wc >out; read n <hosts; sh -c "echo $n"
while read n; do sh -c "echo $n"; done <{}
eval "$(stat -c 'size=%s' {})"; trap "echo $0" EXIT
printf -v c 'ls %q' {}; eval "$c"
t=$(mktemp); trap "rm $t" EXIT; awk -v t={} 1
n=$(wc -l <{}); eval "echo $n"
END
	exits 0 weft --dry-run --shell 'OUT={}.o; echo "$OUT"' ::: HOME=x 'a[$(touch x)]'
}

ordinary_scripts_take_ordinary_names() {
	printf '%s\n' 7 a.txt "it's a (1).txt" 'Ke$ha [live] & more.mp3' 'Foo$1.class' '[id].tsx' \
	    'year=2020/part-0.csv' 'http://h/?a=1&b[]=2' 'Don`t; "stop".ogg' 'c++/a--b' \
	    'Invoice [$5].txt' 'Prices [US$] (2).xls' '[$5 to $9.99]' >names
	while IFS= read -r script; do
		exits 0 weft --dry-run -a names --shell "$script"
	done <<'END'
gzip -9 <{} >{.}.gz && rm -- {}
sleep $DELAY; wc -c {}
mkdir -p out/{//}; convert {} -resize '800x600>' out/{.}.png
[ -s {} ] || { echo {} is empty >&2; exit 1; }
if [ {} -nt {.}.o ] || [[ {} == *.h ]]; then cc -c {}; fi
n=$(wc -l <{}); [ "$n" -gt 10 ] && printf '%5d %s\n' $((n / 2)) {}
f={}; mv -- "$f" "${f// /_}"; echo "${f:0:3} ${#f}"
t=$(mktemp); trap "rm -f $t" EXIT; sort {} >"$t"; mv "$t" {}
t={}.tmp; trap 'rm -f "$t"' EXIT; sed s/a/b/ {} >"$t"
set -euo pipefail; cd {} && git pull 2>&1 | tail -1; exit $?
i=0; until curl -fsO {}; do i=$((i + 1)); sleep $i; done
while IFS=, read -r a b; do echo "$b" {}; done <{}
export FILE={} CUDA_VISIBLE_DEVICES=$(({%} - 1)); exec ./train "$FILE"
eval "$(conda shell.bash hook)"; . ./env.sh; python run.py {}
f() { local in=$1 out; out=${in%.*}; diff <(sort "$in") "$out"; }; f {}
case {} in *.gz) zcat {} ;; *) cat {} ;; esac | awk '{ s += $1 } END { print s }'
a=({} b); for x in "${a[@]}"; do echo "${a[0]}" "$x"; done
sh -c 'wc -c "$1"' sh {} & wait $!
find {} -type f -print0 | xargs -0 "$HOME/bin/check"
echo "${1%.*}" "${0}"; test -d "$1"
END
}

bash_is_the_usual_shell() {
	command -v bash >/dev/null || skip 'no bash'
	gives '' weft --shell 'echo x{1..2} {} &>o' ::: a
	holds o 'x1 x2 a'
	echo 'echo from bashrc' >.bashrc
	gives a env HOME="$PWD" SSH_CLIENT=1 SHLVL=0 weft --shell echo ::: a
	gives 'sh a' weft --shell=sh 'echo $0 {}' ::: a
	refuses 'not known as a POSIX shell' weft --shell=fish 'echo {}' ::: a
}

weft_in_weft_keeps_items_data() {
	refuses 'inner weft' weft weft --shell 'echo {}' ::: a
	refuses 'inner weft' weft nice weft -j 2 --shell=sh -k echo ::: a
	gives 'a;b c' weft -I @ --shell 'weft --shell --joblog @.log echo {1} {2} ::: @ ::: c' ::: 'a;b'
	weft --list-options | awk -F '\t' '$2 ~ /^[A-Z]/ { print $1 }' >options
	has options --joblog
	while read -r option; do
		exits 0 weft --dry-run weft --shell "$option" {} echo ::: a
	done <options
}

a_program_behind_a_wrapper_is_no_shell() {
	echo bash >file
	for wrapper in nice 'nice -n 1' 'env -u A B=1 timeout -k1 60 stdbuf -oL'; do
		gives 1 weft $wrapper grep bash -c {} ::: file
	done
	gives 'sha256sum sh -c a' weft --dry-run sha256sum sh -c {} ::: a
	hostile_items
	prints_items env -u grep sh -c 'printf "<%s>\n" "{}"'
	prints_items env --unset echo sh -c 'printf "<%s>\n" "{}"'
}

values_count_from_the_end() {
	gives 'e/b.y a e b.y' weft echo {-1} {-2/.} {-1//} {-1/} ::: d/a.x ::: e/b.y
	gives 'b c' weft -kn 2 --shell 'echo {-1}' ::: a b c
	refuses 'no value for {-2}' weft echo {-2} ::: a
	exits 1 weft -n 2 echo {-2} ::: a
	has err 'too few values'
}

braces_of_parallel_are_refused() {
	refuses Perl weft mv {} '{= s/_R1// =}' ::: a_R1
	refuses Perl weft -q mv {} {=1 s/_R1// =} ::: a_R1
	refuses Perl weft --shell 'echo {==}' ::: a
	for odd in {0} {0.} {01} {-0} '{1 }' '{1 /}' '{1#}'; do
		refuses "not as $odd" weft echo "$odd" ::: a
	done
	gives '{+/} {..} {##} {:-x} { } {=b} a' weft echo {+/} {..} {##} {:-x} '{ }' {=b} ::: a
	gives '{0} {-1} a' weft -I @ echo {0} {-1} @ ::: a
}

operators_need_a_shell() {
	while IFS= read -r words; do
		eval "set -- $words"
		refuses 'add --shell, or -q' weft echo "$@" ::: a
		gives "$(echo "$*" | sed 's/{\.*}/a/g')" weft -q echo "$@" ::: a
	done <<'END'
{} '<' form
{} '>'{.}
{}\; exit {}
{.}.txt\; echo
{} \| wc
{} '| wc'
'{} > out'
{}'>'out
{} '&&' echo
{} '2>&1'
{} '2>/dev/null'
{} '&>' out
{} '<(ls)'
{} '$(basename {} .txt).bak'
'`dirname {}`'
'x {}; echo y'
{} -n '&'
{}';echo'
END
	: >form
	refuses 'add --shell' weft tee '<' form {} ::: a
	gives 'a > $b' weft -q --shell echo {} '>' '$b' ::: a
}

text_like_an_operator_passes() {
	while IFS= read -r words; do
		eval "set -- $words"
		exits 0 weft --dry-run "$@" ::: a
	done <<'END'
grep -c '>' {}
find {} -exec echo x \; -exec echo {} \;
cut -f {} -d ';'
sort {} -t '|'
cut {} -d ';' -f1
sort {} -t '|' -k1
sed '{}q;d' f
grep -E '{}|zzz' f
grep -E '{}|timeout' f
grep -E '{}|date|sort' f
curl -H 'Cookie: {}; bash' 'http://h/{};perl'
python3 -c 'import sys; print("{0}".format(sys.argv[1]))'
make 'X=$({}_FLAGS)'
mysql -e 'drop table `{}`'
ssh host 'cd {}; ls $(dirname {})'
convert {} -resize '800x600>' out/{}
sed -e 's|a|{}|' -e 's/a/{}/;p' file
curl 'http://host/?a={}&b=1'
echo '{} -> b' '<b>{}</b>'
awk '$1 > {} { print; exit }' file
sqlite3 db 'select {} > 1;'
sh -c 'echo {} | wc'
END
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

# shows LINE ARGUMENT...
shows() {
	line=$1
	shift
	gives "$line" weft --dry-run "$@"
}

a_dry_run_shows_the_script_as_typed() {
	shows 'sort a.txt | uniq -c >a.n' 'sort {} | uniq -c >{.}.n' ::: a.txt
	shows "wc <'a b' >'a b'.n" 'wc <{} >{}.n' ::: 'a b'
	shows "echo \"<a b>\" 'a b' \$(basename 'a b')" "echo \"<{}>\" '{}' \$(basename {})" ::: 'a b'
	shows "echo \"<\"'\$x'\">\"" 'echo "<{}>"' ::: '$x'
	shows "wc -l x/a x/'b c' | sort" -n 2 'wc -l x/{} | sort' ::: a 'b c'
	shows "set -- 'a b'; wc \"\$1\"" 'wc "$1"' ::: 'a b'
	shows "sh -c 'wc <a'" sh -c 'wc <{}' ::: a
	shows 'echo $((5 + 1))' 'echo $(({} + 1))' ::: 5
	shows "echo '2'>f; '2'=1; echo ~'2' \$x'2'" 'echo {}>f; {}=1; echo ~{} $x{}' ::: 2
	shows "weft_1='a b'; echo \${x:-\"\${weft_1}\"}" 'echo ${x:-{}}' ::: 'a b'
	weft --dry-run '[[ {} == -n ]] && echo same' ::: -n | grep -qF "[[ '\\''-n'\\'' =="
	shows 'echo a | wc' --commands ::: 'echo a | wc'
}

pastes_items() {
	for shell in sh bash; do
		weft --dry-run -0 -a items --shell "$1" | $shell | cmp - expected || fail "$shell: $1"
	done
	weft --dry-run -0 -a items sh -c "$1" | sh | cmp - expected || fail "sh -c: $1"
	[ ! -e x ] || fail "ran an item: $1"
}

pastes_no_item() {
	for shell in sh bash; do
		weft --dry-run -0 -a items --shell "$1" | $shell >/dev/null 2>&1 || :
		[ ! -e x ] || fail "$shell ran an item: $1"
	done
}

a_dry_run_runs_no_item_in_any_shell() {
	command -v bash >/dev/null || skip 'no bash'
	hostile_items
	posix_scripts | each_script pastes_items
	printf '#!/bin/sh\n: >x\n' >evil
	chmod +x evil
	printf '%s\0' ./evil E ./evil '";./evil;"' "';./evil;'" '$(./evil)' ');./evil;(' \
	    '(./evil)' "$(printf '\nE\n./evil\n:')" >>items
	each_script pastes_no_item <<'END'
[[ -e f || {} == a ]]
--
(( {} ))
--
echo &>/dev/null {}
--
echo $'\'' {}
--
echo {} "
--
echo {} '
--
echo {} \
--
echo {}; cat <<E
--
echo {}; cat <<E
text
--
echo "${u:-'{}'}" "${u#'"'}" {}
--
cat <<E
$(echo {})
E
--
cat <<E
`echo "{}"`
E
--
echo "$\
{}" $\
{}
--
END
	weft --dry-run "$(printf 'cat <<E\n{1}\n{2}\nE')" ::: E ::: ./evil | sh >out
	holds out 'E ./evil'
}

a_missing_program_ends_the_run() {
	seq 100 >list
	exits 1 weft -a list no-such-program
	has err "'1': never started: cannot run 'no-such-program': No such file"
	has err '100 jobs: 0 completed, 100 never started'
	[ "$(wc -l <err)" -lt 100 ]
	exits 1 weft exit ::: 0
	has err 'a word of the shell; add --shell'
}

arguments_count_outside_functions() {
	gives a weft --shell 'f() { echo "$1"; }; n=${1%%-*}; echo $n' ::: a-b
	gives 'a-b!' weft --shell 'f() ( echo "$1!" ); f "$1"' ::: a-b
	gives xay weft --shell 'echo x`echo $1`y' ::: a
	gives a weft --shell 'f() { { :; }; (:); g() { :; }; echo `echo $1`; }; f' ::: a
	gives a weft --shell 'f() ( case 1 in 1) :;; esac; echo "$1" ); f' ::: a
	command -v bash >/dev/null || skip 'no bash'
	gives a weft --shell 'function f { { :; }; echo "$1"; }; f' ::: a
	gives 'a!' weft --shell 'function f() { echo "$1!"; }; f "$1"' ::: a
}

suite items_are_single_arguments items_are_data_in_sh items_are_data_in_bash \
    shells_are_found_behind_other_programs a_script_keeps_its_own_arguments \
    evaluated_places_are_refused nearby_safe_places_are_allowed \
    an_item_is_not_appended_as_a_command parts_of_a_path a_word_repeats_for_each_value \
    numbers_and_slots another_placeholder_frees_the_braces a_dry_run_can_be_pasted \
    a_dry_run_shows_the_script_as_typed a_dry_run_runs_no_item_in_any_shell \
    a_missing_program_ends_the_run a_script_is_never_taken_for_options \
    numbers_are_guarded text_that_is_read_twice_is_guarded ordinary_scripts_take_ordinary_names \
    bash_is_the_usual_shell weft_in_weft_keeps_items_data a_program_behind_a_wrapper_is_no_shell \
    values_count_from_the_end braces_of_parallel_are_refused operators_need_a_shell \
    items_are_followed_into_code scripts_that_run_no_item_take_any \
    the_output_is_guarded_like_an_item text_like_an_operator_passes arguments_count_outside_functions
