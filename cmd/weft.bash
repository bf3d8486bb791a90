# bash completion for weft(1).  The options come from "weft --list-options".
# shellcheck shell=bash

_weft_reply() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]#=}")
}

# Prints the name of the value that has to follow an option, which may end a run of letters.
_weft_value_name() {
	local word=$1 row value

	while [[ $word == -[!-]?* && $2 == *$'\n'"${word:0:2}"$'\t\t'* ]]; do
		word=-${word:2}
	done
	while IFS= read -r row; do
		value=${row#*$'\t'}
		[[ $row == "$word"$'\t'[![]* ]] && printf %s "${value%%$'\t'*}"
	done <<<"$2"
}

_weft_value() {
	case $1 in
	FILE | PATH)
		compopt -o default 2>/dev/null
		;;
	WHEN,WHY)
		compopt -o nospace 2>/dev/null
		_weft_reply -W 'never {now,soon},{fail,success,done}='
		;;
	NAME*) _weft_reply -e ;;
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
	local at=1 option value table

	table=$'\n'$("$1" --list-options 2>/dev/null)
	COMPREPLY=()
	while ((at < COMP_CWORD)) && [[ ${COMP_WORDS[at]} == -* ]]; do
		option=${COMP_WORDS[at++]}
		[[ $option == -- ]] && break
		value=$(_weft_value_name "$option" "$table")
		# readline makes a word of each "=", as in --halt=now,fail=1.
		if [[ ${COMP_WORDS[at]} == = ]]; then
			((at++))
		elif [[ -z $value ]]; then
			continue
		fi
		if ((at++ >= COMP_CWORD)); then
			_weft_value "$value"
			return
		fi
		[[ ${COMP_WORDS[at]} == = ]] && ((at += 2))
	done
	if ((at > COMP_CWORD)); then
		return
	elif ((at == COMP_CWORD)) && [[ ${COMP_WORDS[at]} == -* ]]; then
		_weft_reply -W "$(grep -o -e '^--[a-z-]*' <<<"$table")"
	else
		_weft_command "$at"
	fi
}

complete -F _weft weft
