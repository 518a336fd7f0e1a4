# shellcheck shell=bash
# `probe_look OBSERVER` writes down all that this shell can see, as NUL-separated names and values.
# Of functions and traps it takes only the names, since their text is the engine's source.

probe_look() {
    local probe_name probe_kind probe_text
    {
        for probe_name in $(compgen -v); do
            [[ $probe_name != probe_* ]] || continue
            probe_text=$(declare -p "$probe_name" 2>/dev/null) || continue
            probe_kind=shell
            [[ ! $probe_text =~ ^declare\ -[a-zA-Z]*x ]] || probe_kind=exported
            printf '%s\0' "variable $probe_name" "$probe_kind ${!probe_name-}"
        done
        for probe_name in $(compgen -A function); do
            [[ $probe_name == probe_* ]] || printf '%s\0' "function $probe_name" defined
        done
        for probe_name in ${SHELLOPTS//:/ } ${BASHOPTS//:/ }; do
            printf '%s\0' "option $probe_name" on
        done
        printf '%s\0' folder "$PWD" umask "$(umask)" arguments "${*:2}"
        for probe_name in cylc isodatetime probe-look; do
            printf '%s\0' "command $probe_name" "$(type -P "$probe_name" >/dev/null && echo found)"
        done
    } >"$HOME/seen/$1"
}
