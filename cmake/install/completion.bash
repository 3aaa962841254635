# Completes the shardline command in Bash, from its own help. In Zsh, load bashcompinit first.
# shellcheck shell=bash

_shardline() {
    local program=$1 word=$2 previous=$3 help words
    if ((COMP_CWORD == 1)); then
        words=$("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
    else
        help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
        if [[ $word == -* ]]; then
            words="--help $(sed -n 's/^  \(--[a-z0-9-]*\).*/\1/p' <<<"$help")"
        else
            words=$(awk -v option="$previous" '$1 == option && gsub(/\|/, " ", $2) { print $2 }' <<<"$help")
        fi
    fi
    # shellcheck disable=SC2207 # Zsh has no mapfile, and the words hold no spaces
    COMPREPLY=($(compgen -W "$words" -- "$word"))
}

complete -o default -F _shardline shardline
