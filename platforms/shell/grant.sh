# shellcheck shell=bash
# For jobs with a grant. Apart from job.sh, since reading a function costs a job time.

# The scheduler runs the prolog on each granted node, and then creates this file.
weir_await_prolog() {
    local looks=0
    until [[ -e $CYLC_TASK_LOG_DIR/prolog.done ]]; do
        [[ -d $CYLC_TASK_LOG_DIR ]] || exit 1
        if ((looks++ < 100)); then command sleep 0.05; else command sleep 0.5; fi
    done
}

# Keep to the granted cores, if this host has them. The argument is the highest of them.
weir_pin() {
    local status=
    [[ -d /sys/devices/system/cpu/cpu$1 ]] || return 0
    # Mostly whoever started the job has pinned it, which spares it a process.
    read -r -N 4096 status </proc/$$/status
    [[ $status == *$'\nCpus_allowed_list:\t'"$WEIR_CORES"$'\n'* ]] ||
        command taskset -pc "$WEIR_CORES" $$ >/dev/null 2>&1
}
