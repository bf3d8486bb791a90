# The command line, its help and completion, and the examples in the manual.
. "$(dirname "$0")/common.sh"

bad_usage_is_named() {
	refuses 'no command' weft ::: a
	refuses 'needs a value' weft --timeout
	while IFS='|' read -r flags message; do
		refuses "$message" weft $flags echo ::: a
	done <<'END'
--frobnicate|'--frobnicate': unknown
-j x|-j 'x': expected
-j 2%%|-j '2%%': expected
-n x|-n 'x': expected
--retries 0|--retries 1 or
--timeout 200%|expected a time
--files|--files is not supported; use --results
--tag=x|takes no value
--k|did you mean --keep-order
--timeout 0|at least 1ms
--timeout 5x|expected a time
--deadline -1|expected a time
--grace nan|expected a time
--linger 99999999d|expected a time
--memory 1.5|expected a size
--memory 1,5G|expected a size
--memory 2GG|expected a size
--memory 0|expected a size
--memory 99E|the most is
--timeout 1:5|expected a time
--timeout 1:60|expected a time
--timeout 1:00:00:00|expected a time
--timeout 2-1:00|expected a time
--timeout 1e3|expected a time
--pipe --block 1G|the most is 512M
--halt now|expected now or soon
--halt now,fail=101%|expected now or soon
--halt now,fail=0%|expected now or soon
--load high|expected a number
--shard 0/4|K from 1 to N
--shard 5/4|K from 1 to N
--colsep \s*,|a literal string
--colsep [a-c]|a pattern like
--colsep [^,]|a pattern like
--colsep (,)|a pattern like
--colsep \d|a pattern like
--colsep \0|no NUL
--resume|needs a --joblog
--joblog -|name of a file
--block 1M|needs --pipe
--pipe|reads stdin
--pipe -X|cannot go with
-k -u|cannot go with
END
}

options_end_at_the_command() {
	gives '-k --help a' weft printf '%s\n' -k --help ::: a
}

times_have_units() {
	for case in 20ms=0.02s 0.001m=0.06s .01s10ms=0.02s; do
		exits 1 weft --timeout "${case%=*}" sleep ::: 99
		has err "timeout after ${case#*=}"
	done
}

help_and_manual_cover_the_same_options() {
	weft --version | grep -Eqx 'weft [0-9]+\.[0-9]+\.[0-9]+'
	weft --list-options | grep -o -e '^--[a-z-]*' | sort >table
	[ "$(weft --help | wc -l)" -le 24 ]
	same '' "$(weft --help=all | grep '.\{81\}')"
	weft --help=all | grep -o -e '--[a-z][a-z-]*' | sort -u >help
	cat "$SOURCE/man/weft.1" "$SOURCE/man/weft-compat.7" | grep '^\.\(It \)\{0,1\}Fl ' |
	    grep -oE '(Fl|[|,]) -[a-z][a-z-]*' | sed 's/.* /-/' | sort -u >manual
	same '' "$(comm -23 help manual)"
	same '' "$(comm -3 table manual)"
}

# The last word is the one being completed.
completions() {
	bash -c '. "$0"; COMP_WORDS=(weft "$@"); COMP_CWORD=$#; _weft weft; echo "${COMPREPLY[*]}"' \
	    "$SOURCE/cmd/weft.bash" "$@"
}

bash_completes() {
	command -v bash >/dev/null || skip 'no bash'
	same '--resume --resume-failed' "$(completions -j 2 --resum)"
	same 'soon,fail= soon,success= soon,done=' "$(completions --halt so)"
	same '--keep-order' "$(completions --halt = now,fail = 1 --kee)"
	completions -k --timeout 5 sha256su | grep -q sha256sum
	same '' "$(completions echo --res)"
	for words in '-kj 2' -j2 -kI@ --shell '--shell = sh' '--env A = 1'; do
		same --keep-order "$(completions $words --kee)"
	done
}

fish_completes() {
	command -v fish >/dev/null || skip 'no fish'
	for case in '-j 2 --kee|--keep-order' '--halt soon,f|soon,fail=1' '-j 2 sha256su|sha256sum' \
	    'echo --kee|'; do
		same "${case#*|}" "$(HOME=$PWD script=$SOURCE/cmd/weft.fish line="weft ${case%|*}" \
		    fish -c 'source $script; complete -C$line' | cut -f 1)"
	done
}

# zsh completes only on a terminal.
zsh_completes() {
	zsh -fc 'zmodload zsh/zpty' 2>/dev/null || skip 'no zsh'
	cp "$SOURCE/cmd/weft.zsh" _weft
	cat >.zshrc <<-'END'
		fpath=($PWD $fpath); autoload compinit; compinit -uD
		note() { print -r -- ${BUFFER% } >>lines; BUFFER=; }; zle -N note; bindkey '^B' note
		touch ready
	END
	printf 'weft %s\t\002' '-j 2 --kee' '--halt soon,f' '-kj2 sha256su' 'echo ::: lin' >keys
	ZDOTDIR=$PWD TERM=vt100 zsh -fc 'zmodload zsh/zpty; zpty z zsh -di; until [[ -e ready ]] sleep 0.02
	    zpty -wn z "$(<keys)"; zpty -w z exit; zpty -r z' >screen
	holds lines "$(printf 'weft %s\n' '-j 2 --keep-order' '--halt soon,fail=1' '-kj2 sha256sum' \
	    'echo ::: lines' | paste -s -d ' ')"
}

# Runs the example that has the given text, and strikes it off the list.
example() {
	file=$(grep -lF -e "$1" example.*)
	exits 0 sh -e "$file"
	rm "$file"
}

# Each display that begins with a call of weft, or with a mkdir for one, becomes a file.
extract_examples() {
	for page in weft.1 weft-joblog.7 weft-once.7 weft-results.7 weft-scripts.7; do
		sed "s/\\\\(aq/'/g; s/\\\\e/\\\\/g" "$SOURCE/man/$page"
	done | awk '/^\.Ed/ { file = "" }
	    previous ~ /^\.Bd/ && /^mkdir |(^|\| )weft / { file = "example." ++count }
	    file { print >file }
	    { previous = $0 }'
}

examples_on_files() {
	mkdir logs src data
	echo text >'logs/a b.log'
	example 'find logs'
	same text "$(gzip -dc 'logs/a b.log.gz')"
	echo 'int a;' | tee src/a.c >src/b.c
	example 'cc -c'
	same 'obj/a.o obj/b.o' "$(echo obj/*)"
	printf 'b\na\nb\n' >data/x.txt
	example 'uniq -c'
	has data/x.counts '2 b'
	printf 'src/a.c\t-new name\n' >renames.tsv
	example renames.tsv
	holds './-new name' 'int a;'
	printf 'Sample;Path\r\none;src/b.c\r\n' >samples.csv
	example samples.csv
	holds one.fq 'int a;'
	example 'results sizes'
	holds 'sizes/1/data\_x.txt/stdout' '6 data/x.txt'
	example 'grep x'
	holds out 0
	example 'gzip -{1}'
	has out "$(printf '9 data/x.txt\t')$(gzip -9 <data/x.txt | wc -c)"
}

examples_on_streams() {
	seq 50000 >big.csv
	example big.csv.gz
	gzip -dc big.csv.gz | cmp - big.csv
	cp big.csv big.log
	example big.log
	same 50000 $(($(paste -s -d + out)))
	mkdir mirror2
	echo text >mirror2/index
	example mirror1
	holds index text
	echo 'echo "a  b" | tr a c' >commands.txt
	example commands.txt
	holds out 'c  b'
	ln -s /bin/echo compress
	printf 'path,threads,memory\nbig.log,2,1G\n' >sizes.csv
	example sizes.csv
	holds out '2 big.log'
}

examples_with_logs() {
	ls src/* obj/* data/* >files.txt
	example sha256sum
	same 5 "$(sha256sum -c sums | grep -c OK)"
	example 'status sums.log'
	holds out '5 jobs: 5 completed'
	example sorted/
	same "$(ls data | grep -c 'txt$')" "$(ls sorted | wc -l)"
	example share2.log
	[ -s out ]
	same "$(sed 1d share2.log | wc -l)" "$(wc -l <out)"
	exits 1 weft --joblog jobs.log test a = ::: a b
	example jobs.log
	holds out b
}

the_examples_work() {
	extract_examples
	examples_on_files
	examples_on_streams
	examples_with_logs
	same 3 "$(ls example.* | wc -l)"
	needs_sandbox
	example sorted.csv
	sort big.csv | cmp - sorted.csv
	example once.csv
	cmp once.csv sorted.csv
	mkdir uploads
	cp big.csv.gz uploads
	example uploads
	cmp unpacked/big.csv big.csv
}

sizes_and_times_are_taken_as_typed() {
	for pair in 1.5G=1572864 2GB=2097152 2GiB=2097152 '2 gb=2097152' .5g=524288 102400KB=102400; do
		gives "${pair#*=}" weft --address-space "${pair%=*}" sh -c 'ulimit -v' sh ::: a
	done
	for pair in 1.5K=1536 1.5k=1500 1kB=1000 1kiB=1024 1KB=1024 700B=700; do
		head -c 2000 /dev/zero | weft -k --pipe --recend '' --block "${pair%=*}" wc -c >out
		same "${pair#*=}" "$(head -n 1 out)"
	done
	for time in 0:00.05 0:00:00.05 0-0:00:00.05 '50 ms' 0.05sec '0h 0min 0.05S'; do
		exits 1 weft --timeout "$time" sleep ::: 60
		has err 'timeout after 0.05s'
	done
	# The limit is 1e9 seconds, which shows what each field is worth.
	for pair in 11574-01:46:40=0 11574-01:46:41=2 277777:46:40=0 277777:46:41=2 16666666:41=2; do
		exits "${pair#*=}" weft --timeout "${pair%=*}" true ::: a
	done
}

a_dry_make_runs_nothing() {
	command -v make >/dev/null || skip 'no make'
	printf 'all:\n\t+@weft -j 2 touch ::: f\n' >Makefile
	make -sn >out
	has out 'touch f'
	make -q >out || :
	[ ! -e f ]
	make -k --no-print-directory name=n
	[ -e f ]
	gives a env MAKEFLAGS=name=n weft echo ::: a
}

suite sizes_and_times_are_taken_as_typed a_dry_make_runs_nothing \
    bad_usage_is_named options_end_at_the_command times_have_units \
    help_and_manual_cover_the_same_options bash_completes fish_completes zsh_completes \
    the_examples_work
