# fish completion for weft(1).  The options come from "weft --list-options".

set -g __weft_with_values

# Are all the words so far options and their values?
function __weft_lacks_command
    set -l is_value 1 # weft itself
    for word in (commandline -opc)
        if test $is_value = 1
            set is_value 0
        else if contains -- $word $__weft_with_values
            set is_value 1
        else if test $word = --; or not string match -q -- '-*' $word
            return 1
        end
    end
end

weft --list-options 2>/dev/null | while read -l row
    set -l fields (string split -- \t $row)
    set -l spec -s (string sub -s 2 -- $fields[1])
    string match -q -- '--*' $fields[1]; and set spec -l (string sub -s 3 -- $fields[1])
    switch $fields[2]
        case FILE PATH DIR
            set -a spec -r -F
        case WHEN,WHY
            set -a spec -x -a 'never {now,soon},{fail,success,done}=1'
        case '' '[*'
        case '*'
            set -a spec -x
    end
    contains -- -r $spec; or contains -- -x $spec; and set -a __weft_with_values $fields[1]
    complete -c weft -n __weft_lacks_command $spec -d "$fields[3]"
end
complete -c weft -n __weft_lacks_command -f -a '(__fish_complete_command)'
