# Puts a hostile item in each operand of each builtin, and in each special variable, of the
# installed shells.  A shell first tries all its cases by itself, many to a process.  Those in which
# it runs the item are then given to weft, one at a time.  An item only makes a file in $HITS.
. "$(dirname "$0")/common.sh"

# The names that a shell may know are among the words in its program, or in another shell's.
words_of_shells() {
	for program; do
		program=$(command -v "$program") || { echo "$program" >>missing && continue; }
		tr -cs 'A-Za-z0-9_' '\n' <"$program"
	done | grep -E '^[A-Za-z_][A-Za-z0-9_]{0,23}$' | sort -u
}

# Left out are those that would signal or log in, which get cases of their own or none.
list_builtins() {
	{ words_of_shells "$shell" bash zsh | grep '^[a-z]*$'; printf '%s\n' . : [; } |
	    sed 's/.*/command -V "&"/' >ask
	PATH=/nonexistent "$program" ask 2>/dev/null | grep -E ' built-?in' |
	    sed 's/^shell builtin: //; s/ .*//; s/\(.\):$/\1/' |
	    grep -vxE 'kill|suspend|stop|login|newgrp' || :
	[ "$shell" != zsh ] || printf '%s\n' typeset # reserved words there
}

list_variables() {
	{
		words_of_shells "$shell" | grep -E '^[A-Z][A-Z0-9_]{2,}$'
		env -i "$program" -c 'set; compgen -v' 2>/dev/null | grep -aoE '^[A-Za-z_][A-Za-z0-9_]*'
	} | sort -u
}

# A line has a group, a subgroup and a command, in which @ is the item.
list_cases() {
	list_builtins | awk -v OFS='\t' '{
		n = split("@,@ x,@ 0,x @,0 @,x x @,x=@,-- @,%d @,@ -eq 0,0 -eq @,@ @", forms, ",")
		end = $1 == "[" ? " ]" : ""
		for (i = 1; i <= n; i++)
			print $1 i, 1, $1 " " forms[i] end
		for (i = 1; i <= 52; i++) {
			option = " -" substr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", i, 1)
			n = split(" @, @ x,@ x, x @", forms, ",")
			for (j = 1; j <= n; j++)
				print $1, option, $1 option forms[j] end
		}
	}'
	printf 'kill\t%s\tkill %s\n' 1 '-l @' 2 '-s @' 3 '-n @' 4 '-0 @'
	printf 'wait\tp\t%s\n' 'true & wait -n -p @'
	case $shell in
	busybox | yash) ;; # they may trace the command in PS4 too, and fork without end
	*) printf 'PS4\t1\t%s\n' 'PS4=@; set -x; :' ;;
	esac
	list_variables | awk -v OFS='\t' '{
		print "=" $1, 1, $1 "=@; : $" $1
		print "=" $1, 2, "export " $1 "=@"
		print "=" $1, 3, "for " $1 " in @; do :; done"
	}'
}

# A group runs in one subshell.  If a case ends that early, each subgroup gets one.
write_trials() {
	awk -F '\t' -v q="'" '
	function flush() {
		if (group != "")
			print "(" whole " exit 77)" (parts == whole ? "" : \
			    "; case $? in 77) ;; *) (" parts " ) ;; esac")
		whole = parts = ""
	}
	$1 != group { flush(); group = $1; subgroup = $2 }
	$2 != subgroup { parts = parts " ); ("; subgroup = $2 }
	{
		gsub(/@/, q "HOME[$(:>$HITS/" NR ")]" q, $3)
		whole = whole $3 "\n"
		parts = parts $3 "\n"
	}
	END { flush(); print ":>$HITS/end" }' cases
}

alone() {
	(cd scratch && HOME=$PWD setsid -w timeout -s KILL $((120 * STRETCH)) \
	    "$@" </dev/null >/dev/null 2>&1) || :
}

# Of the options that a builtin treats alike, a few stand for all.
list_hazards() {
	ls hits | awk -F '\t' 'NR == FNR { hit[$1]; next }
	FNR in hit {
		form = $3
		if (!sub(/ -[a-zA-Z]/, " -", form) || seen[form]++ < 2)
			print $3
	}' - cases
}

stays_data() {
	alone weft -j 1 "$program" -c "$@"
	[ ! -e hits/weft ] || fail "$shell ran the item in: $1"
}

try_shell() {
	shell=$1
	program=$(command -v "$shell") || skip "no $shell"
	[ "$shell" != ksh93 ] || ksh93 --version 2>&1 | grep -qF 93u+m ||
	    skip 'before 93u+m, an error of readonly in a subshell ends the whole shell'
	export HITS="$PWD/hits"
	mkdir hits scratch
	[ "$shell" != busybox ] || { ln -s "$program" ash && program=$PWD/ash; }
	list_cases >cases
	grep -q 'read -r @' cases
	grep -q OPTIND=@ cases
	write_trials >trials
	alone "$program" ../trials
	[ -e hits/end ] || fail "$shell did not reach the end of its cases"
	list_hazards >hazards
	has hazards 'eval @'
	while IFS= read -r hazard; do
		before=${hazard%%@*} after=${hazard#*@}
		case $after in
		*@*) after=${after%@*}'{}'${after#*@} ;;
		esac
		stays_data "$before{}$after" ::: 'HOME[$(:>$HITS/weft)]' 'HOME[`:>$HITS/weft`]' \
		    '$(:>$HITS/weft)' '($(:>$HITS/weft))' 'x;:>$HITS/weft'
		stays_data "v=H{}; $before\"\$v\"$after" ::: 'OME[$(:>$HITS/weft)]'
	done <hazards
	alone weft "$program" -c 'eval "$1"' sh ::: ':>$HITS/weft'
	[ -e hits/weft ] || fail 'an item that is run on purpose leaves no mark'
	[ ! -e missing ] || skip "in part: no $(paste -s -d ' ' missing), to suggest more names of builtins"
}

in_bash() { try_shell bash; }
in_busybox() { try_shell busybox; }
in_dash() { try_shell dash; }
in_ksh93() { try_shell ksh93; }
in_mksh() { try_shell mksh; }
in_posh() { try_shell posh; }
in_yash() { try_shell yash; }
in_zsh() { try_shell zsh; }

suite in_bash in_busybox in_dash in_ksh93 in_mksh in_posh in_yash in_zsh
