# bash completion for weft(1).  The options come from "weft --help".
# shellcheck shell=bash

_weft_reply() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]#=}")
}

_weft_takes_value() {
	case $1 in
	-[aCdIjnP] | -[0kruX]*[aCdIjnP] | --allow-read | --allow-write | --arg-file | --block) ;;
	--colsep | --cpu-time | --deadline | --delimiter | --env | --grace | --halt | --joblog) ;;
	--jobs | --linger | --max-args | --max-procs | --memory | --retries | --shard | --timeout) ;;
	*) return 1 ;;
	esac
}

_weft_value() {
	case $1 in
	-a | --arg-file | --joblog | --allow-read | --allow-write)
		compopt -o default 2>/dev/null
		;;
	--halt)
		compopt -o nospace 2>/dev/null
		_weft_reply -W 'never {now,soon},{fail,success,done}='
		;;
	--env) _weft_reply -e ;;
	esac
}

# The words from the given position on are another command line, up to the first list.
_weft_command() {
	if (($1 == COMP_CWORD)); then
		_weft_reply -c
	elif [[ $COMP_LINE != *' :::'* ]] && declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	else
		compopt -o default 2>/dev/null
	fi
}

_weft() {
	local at=1 option

	COMPREPLY=()
	while ((at < COMP_CWORD)) && [[ ${COMP_WORDS[at]} == -* ]]; do
		option=${COMP_WORDS[at++]}
		[[ $option == -- ]] && break
		_weft_takes_value "$option" || continue
		# readline makes a word of each "=", as in --halt=now,fail=1.
		[[ ${COMP_WORDS[at]} == = ]] && ((at++))
		if ((at++ >= COMP_CWORD)); then
			_weft_value "$option"
			return
		fi
		[[ ${COMP_WORDS[at]} == = ]] && ((at += 2))
	done
	if ((at > COMP_CWORD)); then
		return
	elif ((at == COMP_CWORD)) && [[ ${COMP_WORDS[at]} == -* ]]; then
		_weft_reply -W "$("$1" --help | grep -o -e '--[a-z][a-z-]*')"
	else
		_weft_command "$at"
	fi
}

complete -F _weft weft
