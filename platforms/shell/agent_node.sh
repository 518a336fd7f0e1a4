# shellcheck shell=bash disable=SC2154,SC2034
# The operations of an agent that a keeper has started, on a node of an allocation.

# What is older than the keeper belongs to none of its jobs, and need not be read.
! read_process "$WEIR_KEEPER_PID" || census_floor=${fields[19]}

declare -A orphan_starts=()
adopters=() adopters_at=-2

# Set `adopters` to the keeper and its ancestors, or to none if one of them is hidden.
find_adopters() {
    local pid=$WEIR_KEEPER_PID
    adopters=("$pid") orphan_starts=() adopters_at=$SECONDS
    while ((pid != 1)); do
        read_process "$pid" || { adopters=() && return; }
        pid=$((fields[1] ? fields[1] : 1))
        adopters+=("$pid")
    done
}

# orphans_are_older START: a short proof that a job whose shell has ended left nothing running.
# hosts/orphans.py gives the reasons.
orphans_are_older() {
    local adopter pid children again
    ((SECONDS - adopters_at <= 1)) || find_adopters
    for adopter in "${adopters[@]}"; do
        { read -r children || true; } <"/proc/$adopter/task/$adopter/children" || return
        { read -r again || true; } <"/proc/$adopter/task/$adopter/children" || return
        [[ $children == "$again" ]] || return
        for pid in $children; do
            [[ ${orphan_starts[$pid]-} ]] || read_process "$pid" || return
            ((${orphan_starts[$pid]:=${fields[19]}} < $1)) || return
        done
    done
    ((${#adopters[@]}))
} 2>/dev/null

# probe_here JOB PID START: as `probe`, for a job that began on this node.
op_probe_here() {
    if is_alive "$2" "$3"; then
        field alive
    elif orphans_are_older "$3"; then
        field gone
    else
        op_probe "$@"
    fi
}

# By list of cores: what pins a command to them, or nothing if that fails here.
declare -A pinners=()

find_pinner() {
    [[ ! ${pinners[$1]+known} ]] || return 0
    pinners[$1]=
    if [[ -d /sys/devices/system/cpu/cpu${1##*,} ]] && taskset -c "$1" true; then
        pinners[$1]="taskset -c $1"
    fi
} >/dev/null 2>&1

# start [JOB CORES COMMAND]...: start jobs that a login node has written and claimed.
# One that starts off pinned needs no process to pin itself.
op_start() {
    trap true HUP PIPE
    while (($#)); do
        find_pinner "$2"
        start '' '' "$1" "${pinners[$2]} $3" keep
        field "$outcome"
        shift 3
    done
    trap - HUP PIPE
    # Bash forgets the jobs that have ended once it has listed them.
    jobs >/dev/null
}

# Have the allocation end once it has no link and no job.
op_dismiss() {
    [[ ! -p $WEIR_KEEPER_PIPE ]] || echo dismiss 1<>"$WEIR_KEEPER_PIPE"
}
