#compdef weft
# The options come from "weft --list-options".

local option value help action
local -a specs

$words[1] --list-options 2>/dev/null | while IFS= read -r option; do
	help=${option##*$'\t'} value=${${option#*$'\t'}%%$'\t'*} option=${option%%$'\t'*}
	help=${help:+[${help//(#m)[][\\:]/\\$MATCH}]}
	case $value in
	FILE | PATH) action=_files ;;
	DIR) action='_files -/' ;;
	WHEN,WHY) action="($(print never {now,soon},{fail,success,done}=1))" ;;
	NAME*) action='_parameters -g "*export*"' ;;
	*) action=' ' ;;
	esac
	case $option$value in
	$option) specs+=("*$option$help") ;;
	--*\[*) specs+=("*$option=-$help::value:$action") ;;
	--*) specs+=("*$option=$help:${value//:/\\:}:$action") ;;
	*\[*) specs+=("*$option-$help::value:$action") ;;
	*) specs+=("*$option+$help:${value//:/\\:}:$action") ;;
	esac
done

if (( ${words[(i):::*]} < CURRENT )); then
	_files
else
	_arguments -s -S $specs '(-)1:command:_command_names -e' '*::argument:_files'
fi
