# shellcheck shell=bash disable=SC2154,SC2034
# The operations of an agent that a keeper has started, on a node of an allocation.

# What is older than the keeper belongs to none of its jobs, and need not be read.
! read_process "$WEIR_KEEPER_PID" || census_floor=${fields[19]}

# start [JOB COMMAND]...: start jobs that a login node has written and claimed.
op_start() {
    trap true HUP PIPE
    while (($#)); do
        start '' '' "$1" "$2" keep
        field "$outcome"
        shift 2
    done
    trap - HUP PIPE
    # Bash forgets the jobs that have ended once it has listed them.
    jobs >/dev/null
}

# Have the allocation end once it has no link and no job.
op_dismiss() {
    [[ ! -p $WEIR_KEEPER_PIPE ]] || echo dismiss 1<>"$WEIR_KEEPER_PIPE"
}
