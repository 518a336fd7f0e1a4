# shellcheck shell=bash disable=SC2154,SC2317
# The host agent: it does on a job host what the scheduler asks, and passes on the jobs' bells.
# It needs bash 4.2 and coreutils, keeps no state, and exits when its input ends or falls silent.
#
# Request:  "<id> <now|aside> <bytes>\n", then that many bytes of bash, which calls `field`.
# Reply:    lines of "<marker> <id> <+|.> <text>", where "." ends the reply. The text is a row of
#           "<bytes>:<field>", with % and newline escaped. Bells are replies with the id 0.

SILENCE_SECONDS=120
# Escaped, a piece still fits one atomic write, so several processes can share the output.
PIECE_BYTES=1300
ENCLOSED_BYTES=1000
SEPARATOR=$'\036weir\036'

# Count in bytes, without changing the locale of the commands that we start.
users_locale=${LC_ALL-}
unset LC_ALL
LC_ALL=C

field() {
    local value
    for value in "$@"; do reply+=${#value}:$value; done
}

say_piece() {
    local text=${3//%/%25}
    printf '%s %s %s %s\n' "$marker" "$1" "$2" "${text//$'\n'/%0A}"
}

say() {
    if ((${#reply} <= PIECE_BYTES)); then
        say_piece "$1" . "$reply"
    else
        printf '%s' "$reply" | {
            while IFS= read -r -N "$PIECE_BYTES" piece; do say_piece "$1" + "$piece"; done
            say_piece "$1" . "$piece"
        }
    fi
}

# Set `text` to the first $2 bytes of a file, or fail.
slurp() {
    text=
    [[ -f $1 ]] && { IFS= read -r -N "${2-65536}" text || true; } 2>/dev/null <"$1"
}

restore_locale() {
    unset LC_ALL
    [[ ! $users_locale ]] || export LC_ALL=$users_locale
}

# Stop exporting all but the named variables.
keep_only() {
    local name
    for name in $(compgen -e); do
        [[ " $* " == *" $name "* ]] || export -n "${name?}"
    done
}

# Set `captured` to the stderr, exit status and stdout of some bash.
capture() {
    captured=$({
        output=$(restore_locale && eval "$1")
        printf '%s' "$SEPARATOR$?$SEPARATOR" "$output" "$SEPARATOR"
    } 2>&1 </dev/null)
}

run() {
    capture "$1"
    field "$captured"
}

# A short status file goes with its bell, which spares the scheduler a round trip.
pass_on() {
    reply=
    field "$1"
    if slurp "$run_dir/log/job/${1//,//}/job.status" "$ENCLOSED_BYTES"; then
        ((${#text} == ENCLOSED_BYTES)) || field "$text"
    fi
    say_piece 0 . "$reply"
}

listen() {
    local pipe=$run_dir/.service/pipes/$1.$boot name
    local -a bells
    # A new pipe, so that an agent left over from a broken link steps aside.
    rm -f "$pipe"
    mkfifo -m 600 "$pipe" 2>/dev/null
    (
        shopt -s nullglob
        cd "$run_dir/.service/bells" || exit
        [[ ! -p $pipe ]] || exec 9<>"$pipe"
        # What rang before the pipe was open is found by the sweep that follows this bell.
        name='*'
        while kill -0 $$; do
            [[ ! -p $pipe || $pipe -ef /dev/fd/9 ]] || exit
            bells=(*)
            ((${#bells[@]} == 0)) || rm -f -- "${bells[@]}"
            for name in ${name:+"$name"} "${bells[@]}"; do pass_on "$name"; done
            name=
            if [[ -p $pipe ]]; then read -r -t 0.5 -u 9 name; else sleep 0.5; fi
        done
    ) </dev/null 2>/dev/null &
    listener=$!
}

make_folders() {
    trouble=$(LC_ALL=C exec mkdir -p -- "$@" 2>&1)
}

# Put a job's file in place, unless it has been claimed. Sets `outcome` if it cannot go ahead.
place() {
    local folder=$run_dir/log/job/$1
    outcome=
    if [[ -e $folder/claim || -e $folder/owner ]]; then
        outcome=claimed
    elif [[ ! -d $folder ]]; then
        outcome="failed $trouble"
    elif ! { printf '%s' "$2" >"$folder/job"; } 2>/dev/null; then
        outcome="failed cannot write $folder/job: $({ printf '%s' "$2" >"$folder/job"; } 2>&1)"
    elif ! { true >>"$folder/job.out" && true >>"$folder/job.err"; } 2>/dev/null; then
        outcome="failed $({ true >>"$folder/job.out" && true >>"$folder/job.err"; } 2>&1)"
    else
        placed+=("$folder/job")
    fi
    show_life
}

# On a slow file system, a batch can take longer than the scheduler waits for a heartbeat.
show_life() {
    [[ $shown_at == "$SECONDS" ]] || echo
    shown_at=$SECONDS
}

# Make the placed files executable, and point each task's NN at its job.
finish_placed() {
    local file folder
    for file in "${placed[@]}"; do
        folder=${file%/*}
        LC_ALL=C ln -sfn "${folder##*/}" "${folder%/*}/NN"
        show_life
    done
    ((${#placed[@]} == 0)) || LC_ALL=C chmod +x "${placed[@]}"
    placed=()
} 2>/dev/null

stage() {
    place "$@"
    field "$outcome"
}

# Create a job's claim, or set `outcome`.
claim() {
    local file=$run_dir/log/job/$1/claim
    set -C
    if { true >"$file"; } 2>/dev/null; then
        [[ ! ${2-} ]] || printf '%s\n' "$2" >>"$file"
    elif [[ -e $file ]]; then
        outcome=claimed
    else
        outcome="failed $({ true >"$file.test"; } 2>&1)"
    fi
    set +C
}

# Set `fields` to what /proc says of a process after its name: 0 state, 2 group, 19 start time.
read_process() {
    local stat=
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null
    # shellcheck disable=SC2206
    fields=(${stat##*) })
    [[ $stat ]]
}

# launch JOB TEXT PRELUDE COMMAND...: start a background job in a process group of its own.
launch() {
    local folder=$run_dir/log/job/$1
    place "$1" "$2"
    [[ $outcome ]] || claim "$1"
    if [[ ! $outcome ]]; then
        set -m
        (
            # Ours is not exported, and `restore_locale` would load one for nothing.
            [[ ! $users_locale ]] || export LC_ALL=$users_locale
            eval "$3"
            exec "${@:4}" "$folder/job"
        ) </dev/null >>"$folder/job.out" 2>>"$folder/job.err" &
        set +m
        disown $! 2>/dev/null
        read_process $!
        outcome="$! ${fields[19]-0} $boot $HOSTNAME"
        { printf '%s\n' "$outcome" >"$folder/receipt"; } 2>/dev/null
        outcome="started $outcome"
    fi
    field "$outcome"
}

# submit COMMAND JOB...: claim the jobs, run the command and keep its reply as their receipt.
submit() {
    local command=$1 job index=0
    local -a claims=()
    shift
    # Having begun, finish: the receipt is what the next agent goes by.
    trap '' HUP TERM
    outcome=
    for job in "$@"; do
        if (($# > 1)); then claim "$job" "$1 $((index++))"; else claim "$job"; fi
        if [[ $outcome ]]; then
            rm -f -- "${claims[@]}"
            field "$outcome" ''
            return
        fi
        claims+=("$run_dir/log/job/$job/claim")
    done
    capture "trap - HUP TERM; $command"
    for job in "$@"; do
        { printf '%s' "$captured" >"$run_dir/log/job/$job/receipt"; } 2>/dev/null
    done
    field '' "$captured"
}

evidence() {
    local name
    for name in claim receipt owner; do
        if [[ -d $run_dir/log/job/$1/$name ]]; then
            field +void
        elif slurp "$run_dir/log/job/$1/$name"; then
            field "+$text"
        else
            field ''
        fi
    done
}

# Make `owner` a folder: one step, which a starting job either beats or loses to.
void() {
    mkdir -p "$run_dir/log/job/$1/owner" 2>/dev/null
    evidence "$1"
}

read_status() {
    slurp "$run_dir/log/job/$1/job.status" $(($2 + $3))
    field "${text:$2}"
}

status_sizes() {
    field "$(cd "$run_dir/log/job" 2>/dev/null && stat -c '%n %s' -- "$@" 2>/dev/null)"
}

is_alive() {
    read_process "$1" && [[ ${fields[19]} == "$2" && ${fields[0]} != Z ]]
}

name_if_ended() {
    is_alive "$2" "$3" || field "$1"
}

# Note which process groups have a live member. It reads all of /proc, so it serves for a second.
take_census() {
    local entry
    has_life=()
    for entry in /proc/[0-9]*; do
        read_process "${entry#/proc/}" || continue
        if [[ ${fields[0]} == Z ]]; then
            has_life[fields[2]]=${has_life[fields[2]]-no}
        else
            has_life[fields[2]]=yes
        fi
    done
    counted_at=$SECONDS
}

# probe PID START: `alive`, `leaderless` if only other members of its group are, or `gone`.
probe() {
    if read_process "$1"; then
        [[ ${fields[19]} == "$2" ]] || { field gone && return; }
        [[ ${fields[0]} == Z ]] || { field alive && return; }
    fi
    if kill -0 -- "-$1" 2>/dev/null; then
        [[ ${has_life[$1]-} && $counted_at == "$SECONDS" ]] || take_census
        [[ ${has_life[$1]-} != yes ]] || { field leaderless && return; }
    fi
    field gone
}

# signal PID START NAME: signal a process group, unless its ID has passed to another process.
signal() {
    if ! read_process "$1" || [[ ${fields[19]} == "$2" ]]; then
        kill -s "$3" -- "-$1"
        kill -s CONT -- "-$1"
    fi 2>/dev/null
}

# Create an empty file below log/job, and answer with the trouble, if any.
mark() {
    field "$({ true >"$run_dir/log/job/$1"; } 2>&1)"
}

list_files() {
    local file
    for file in "$1"/*; do
        [[ ! -f $file ]] || field "${file##*/}" "$(stat -Lc %s -- "$file")"
    done
}

# read_piece FILE OFFSET BYTES: the file's size and the piece, or nothing if it cannot be read.
read_piece() {
    local size
    [[ -f $1 && -r $1 ]] && size=$(stat -Lc %s - <"$1") || return
    if ((size <= $2)); then
        field "$size" ''
    else
        field "$size" "$(tail -c "+$(($2 + 1))" -- "$1" | head -c "$3" | base64 -w 0)"
    fi
}

# Take a job's relayed command, unless it has been withdrawn or answered.
take_command() {
    local name
    cd "$run_dir/.service/relay/$1" 2>/dev/null && [[ -e ready && ! -e status ]] || return
    if mkdir taken 2>/dev/null; then
        field new
        for name in words variables input; do field "$(base64 -w 0 "$name")"; done
    elif [[ -d taken ]]; then
        field taken
    fi
}

boot=unknown
{ read -r boot </proc/sys/kernel/random/boot_id; } 2>/dev/null
listener=
placed=()
trap '[[ ! $listener ]] || kill "$listener" 2>/dev/null' EXIT
while read -r -t "$SILENCE_SECONDS" request mode size && IFS= read -r -N "$size" code; do
    reply=
    if [[ $mode == aside ]]; then
        { eval "$code" >/dev/null; say "$request"; } </dev/null &
        disown $! 2>/dev/null
    else
        afterwards=:
        eval "$code" </dev/null
        say "$request"
        "$afterwards" </dev/null
    fi
done
