# shellcheck shell=bash disable=SC2154,SC2034
# The agent's side of what jobs leave for the scheduler: bells, and relayed commands.

ENCLOSED_BYTES=1000

listener=

# A short status file goes with its bell, which spares the scheduler a round trip.
pass_on() {
    local folder=$run_dir/log/job/${1//,//}
    reply=2:ok${#1}:$1
    if slurp "$folder/job.status" "$ENCLOSED_BYTES"; then
        ((${#text} == ENCLOSED_BYTES)) || reply+=${#text}:$text
        unsynced[$folder/owner]=yes
    fi
    say_piece 0 0 . "$reply"
}

hear_bells() {
    local pipe=$1 folder=$run_dir/.service/bells name synced_at=$SECONDS
    local -a bells
    local -A unsynced=()
    shopt -s nullglob
    [[ ! -p $pipe ]] || exec 9<>"$pipe"
    # What rang before the pipe was open is found by the sweep that follows this bell.
    pass_on '*'
    while kill -0 $$; do
        [[ ! -p $pipe || $pipe -ef /dev/fd/9 ]] || exit
        # By its full path: NFS answers for "." from its cache.
        bells=("$folder"/*)
        ((${#bells[@]} == 0)) || in_parts rm -f -- "${bells[@]}"
        for name in "${bells[@]##*/}"; do pass_on "$name"; done
        # A job would need a process to sync its own `owner`, so many are done together here.
        if ((${#unsynced[@]} && synced_at != SECONDS)); then
            sync_files "${!unsynced[@]}" >/dev/null &
            unsynced=() synced_at=$SECONDS
        fi
        name=
        if [[ -p $pipe ]]; then read -r -t 0.5 -u 9 name; else sleep 0.5; fi
        [[ ! $name ]] || pass_on "$name"
    done
}

stop_listening() {
    [[ ! $listener ]] || ! is_alive "$listener" "$listener_start" || kill "$listener" 2>/dev/null
}

op_listen() {
    local pipe=$run_dir/.service/pipes/$1.$boot
    stop_listening
    # A new pipe, so that an agent left over from a broken link steps aside.
    rm -f "$pipe"
    mkfifo -m 600 "$pipe" 2>/dev/null
    try_sync
    (hear_bells "$pipe") </dev/null 2>/dev/null &
    listener=$!
    disown $! 2>/dev/null
    read_process "$listener"
    listener_start=${fields[19]-}
}

# Take a job's relayed command, unless it has been withdrawn or answered.
op_take_command() {
    local name folder=$run_dir/.service/relay/$1
    [[ $on_local_disk ]] || refresh "$folder/ready"
    cd "$folder" 2>/dev/null && [[ -e ready && ! -e status ]] || return
    if mkdir taken 2>/dev/null; then
        field new
        for name in words variables input; do field "$(base64 -w 0 "$name")"; done
    elif [[ -d taken ]]; then
        field taken
    fi
}

write_answer() {
    true >out && true >err && decode_onto out "$2" && decode_onto err "$3" &&
        echo "$1" >status.new && mv status.new status
}

# answer_command NAME STATUS OUT ERR
op_answer_command() {
    cd "$run_dir/.service/relay/$1" 2>/dev/null || return
    must write_answer "${@:2}"
}
