# shellcheck shell=bash disable=SC2034,SC2153
# How a job reports: it appends to its status file, then rings a bell. That starts no process.
# Needs CYLC_WORKFLOW_RUN_DIR, CYLC_TASK_JOB, CYLC_TASK_LOG_DIR and WEIR_BELL.

weir_set_time() {
    printf -v weir_time '%(%FT%T%z)T' -1
    weir_time=${weir_time/%+0000/Z}
}

# Append lines to the status file. `echo -n` makes one write of them, where `printf` makes one each.
# There is no loop here: after a job's script, the first loop makes bash fill a table of 512 kB.
weir_record() {
    builtin echo -nE "$1"$'\n' 2>/dev/null >>"$weir_status_file" ||
        ${weir_rare+weir_rarely} weir_record_again "$1"
}

# Tell the scheduler that there is something to read. Only an empty pipe is written to, so this
# never blocks; the listener looks in the bells folder each time that it has emptied the pipe.
weir_ring() {
    if [[ -p $weir_pipe ]]; then
        {
            if read -r -t 0 -u 9; then
                true >|"$weir_bells/$1"
                read -r -t 0 -u 9 || printf '\n' >&9
            else
                printf '%s\n' "$1" >&9
            fi
        } 9<>"$weir_pipe"
    else
        true >|"$weir_bells/$1"
    fi 2>/dev/null || true
}

# Not HOSTNAME, which a login profile may set to anything.
weir_boot=unknown weir_machine=unknown
{
    read -r weir_boot </proc/sys/kernel/random/boot_id
    read -r weir_machine </proc/sys/kernel/hostname
} 2>/dev/null
weir_service=$CYLC_WORKFLOW_RUN_DIR/.service
weir_status_file=$CYLC_TASK_LOG_DIR/job.status
weir_bells=$weir_service/bells
weir_bell=${CYLC_TASK_JOB//\//,}
# A pipe works within one machine, so its name says which.
weir_pipe=$weir_service/pipes/$WEIR_BELL.$weir_boot
