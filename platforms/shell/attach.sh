# shellcheck shell=bash
# attach PIPES COMMAND: the whole of a link's step. It has the node's keeper run the command, which
# is an agent, and joins that to its own input and output.

link=$1/$$
if [[ -p $1/keeper ]] && mkfifo -m 600 "$link.in" "$link.out"; then
    # shellcheck disable=SC2094
    exec 3<>"$1/keeper" 4<>"$link.in" 5>"$link.in" 4<>"$link.out" 6<"$link.out"
    printf 'link %s %s\n' $$ "$2" >&3
    # An agent begins with an empty line.
    if read -r -t 30 -u 6; then
        exec 3>&- 4>&-
        cat <&0 >&5 2>/dev/null 6<&- &
        exec cat <&6 5>&-
    fi
fi
echo 'its keeper takes no more work' >&2
exit 1
