# shellcheck shell=bash disable=SC2154,SC2030,SC2031,SC2034
# The host agent: it does on a job host what the scheduler asks, and passes on the jobs' bells.
# It needs bash 4.2 and coreutils, and exits when its input ends or falls silent. This file is its
# main loop; the files joined on before it define each operation as a function `op_<name>`.
#
# Request:  "<id> <now|aside> <operation> <size>...\n", then arguments of those sizes, then "\n".
#           Those after a "+" among the sizes go in the array `texts`, since bash copies and scans
#           arguments at every call. An empty line between requests is passed over.
# Reply:    lines of "<marker> <id> <piece> <+|.> <size> <text> <marker>", where "." ends the
#           reply. The text is a row of "<size>:<field>", with % and newline escaped. The first
#           field is `ok`, `error` or `purged`. Bells are replies with the id 0.

SILENCE_SECONDS=120
LONGEST_TIMED_BYTES=100
# Escaped, a piece still fits one atomic write, so several processes can share the output.
PIECE_BYTES=1300
SEPARATOR=$'\036weir\036'

field() {
    local value
    for value in "$@"; do reply+=${#value}:$value; done
}

# Answer with an error in place of any fields.
fail() {
    reply=
    field error "$1"
    return 1
}

# Run a command, and fail with its complaint if it does.
must() {
    local complaint
    complaint=$(LC_ALL=C "$@" 2>&1) || fail "${complaint:-$1 failed}"
}

say_piece() {
    local text=${4//%/%25}
    printf '%s %s %s %s %s %s %s\n' "$marker" "$1" "$2" "$3" "${#4}" "${text//$'\n'/%0A}" "$marker"
}

say() {
    local count=0 piece
    if ((${#reply} <= PIECE_BYTES)); then
        say_piece "$1" 0 . "$reply"
    else
        printf '%s' "$reply" | {
            while IFS= read -r -N "$PIECE_BYTES" piece; do
                say_piece "$1" $((count++)) + "$piece"
            done
            say_piece "$1" "$count" . "$piece"
        }
    fi
}

# On a slow file system, a batch can take longer than the scheduler waits for a heartbeat.
show_life() {
    [[ $shown_at == "$SECONDS" ]] || echo
    shown_at=$SECONDS
}

# use_environment KEPT FOLDERS: for a job or a site's command. KEPT names the variables to pass
# on, or is empty for all; FOLDERS go first on PATH.
use_environment() {
    local name
    # Ours is not exported, and unsetting it would load a locale for nothing.
    [[ ! $users_locale ]] || export LC_ALL=$users_locale
    if [[ $1 ]]; then
        for name in $(compgen -e); do
            [[ " $1 " == *" $name "* ]] || export -n "${name?}"
        done
        [[ " $1 " == *' PATH '* ]] ||
            export PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin
    fi
    [[ ! $2 ]] || export PATH=$2:$PATH
}

# capture KEPT FOLDERS COMMAND: set `captured` to the command's stderr, exit status and stdout.
capture() {
    captured=$({
        output=$(trap - HUP TERM && unset LC_ALL && use_environment "$1" "$2" && eval "$3")
        printf '%s' "$SEPARATOR$?$SEPARATOR" "$output" "$SEPARATOR"
    } 2>&1 </dev/null)
}

# run KEPT FOLDERS COMMAND: a runner's or a site's own command.
op_run() {
    capture "$@"
    field "$captured"
}

op_ping() {
    true
}

op_identify() {
    local now
    printf -v now '%(%s)T' -1
    field "$HOME" "$boot" "$machine" "${BASH_VERSINFO[0]}" "${BASH_VERSINFO[1]}" "${now:-0}"
}

# End the agent if a line that is said here is not followed by another in time.
keep_time() {
    while read -r; do
        read -r -t "$SILENCE_SECONDS" || { (($? <= 128)) || kill $$; return; }
    done
}

# `read -t` makes system calls for each byte, so a long request is timed by another process.
start_timer() {
    if [[ ! ${weir_timer[1]-} ]]; then
        coproc weir_timer { keep_time; } 2>/dev/null
        disown $! 2>/dev/null
    fi
    echo >&"${weir_timer[1]}"
}

# Set `request`, `mode`, `operation`, `arguments` and `texts`.
read_request() {
    local sizes size count=0 list=arguments
    local -a limit=(-t "$SILENCE_SECONDS")
    request='' arguments=() texts=()
    until [[ $request ]]; do
        read -r -t "$SILENCE_SECONDS" request mode operation sizes || return
    done
    [[ $sizes != *[!0-9\ +]* ]] && declare -F "op_$operation" >/dev/null || return
    # shellcheck disable=SC2086
    set -- $sizes
    local IFS=
    if [[ $sizes == *+* ]] || ((${sizes// /+} + 0 > LONGEST_TIMED_BYTES)); then
        start_timer && limit=()
    fi
    for size; do
        case $size in
        +) list=texts count=0 ;;
        0) eval "${list}[count++]=" ;;
        *) read -r "${limit[@]}" -N "$size" "${list}[$((count++))]" || return ;;
        esac
    done
    read -r "${limit[@]}" -N 1 size && [[ $size == $'\n' ]] || return
    ((${#limit[@]})) || echo >&"${weir_timer[1]}"
}

# A variable of the profile's with one of these names would carry our long texts into commands.
export -n code reply text captured output value piece complaint
boot=unknown machine=$HOSTNAME shown_at=''
{
    read -r boot </proc/sys/kernel/random/boot_id
    read -r machine </proc/sys/kernel/hostname
} 2>/dev/null
# Only an agent in an allocation has jobs to wait for. Slurm may not find a process with no parent.
trap 'trap "" HUP PIPE TERM; stop_listening; exec </dev/null >/dev/null; allow_execution; wait' EXIT
while read_request; do
    reply=2:ok
    if [[ $mode == aside ]]; then
        { "op_$operation" "${arguments[@]}" >/dev/null; say "$request"; } </dev/null &
        disown $! 2>/dev/null
    else
        "op_$operation" "${arguments[@]}" </dev/null
        say "$request"
        # Launched jobs do not need these finishing touches, so they follow the reply.
        finish_launched
    fi
done
