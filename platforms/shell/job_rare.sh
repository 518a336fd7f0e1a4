# shellcheck shell=bash disable=SC2154,SC2034,SC1091
# What the job wrapper needs only for a failure, a signal, a requeue, a list or a script's call.
# Parsing is most of what a small job costs, so job.sh holds this as text until `weir_rarely` is
# called. It is not read from a file then, since a purge or an upgrade may have come meanwhile.

# Any other end is final: the scheduler may have gone on to the task's next job.
weir_was_interrupted() {
    local key value code=255
    while IFS='=' read -r key value; do
        case $key in
        WEIR_JOB_RESTART) code=255 ;;
        WEIR_JOB_EXIT_CODE) code=${value//[!0-9]/} ;;
        esac
    done 2>/dev/null <"$weir_status_file"
    ((code > 128))
}

# After a first attempt to create `owner` has failed. Exits if another copy has the job.
weir_contend_for_ownership() {
    local id restarts
    until true >"$weir_owner"; do
        if [[ -e $weir_owner ]]; then
            # A batch system's requeue may enter again.
            [[ $weir_runner != background && -f $weir_owner ]] && read -r id restarts <"$weir_owner" &&
                [[ $id == "$weir_runner_id" ]] && ((weir_restarts > restarts)) &&
                weir_was_interrupted || exit 0
            true >|"$weir_owner"
            weir_record "WEIR_JOB_RESTART=$weir_restarts"
            break
        fi
        [[ -d $CYLC_TASK_LOG_DIR && -w $CYLC_TASK_LOG_DIR ]] || exit 1
        command sleep 1
    done
}

weir_write_owner() {
    until printf '%s\n' "$weir_identity" >|"$weir_owner"; do
        [[ -d $CYLC_TASK_LOG_DIR ]] || exit 1
        command sleep 1
    done
}

# End all that the job has started. Fails if something may be left.
weir_end_leftovers() (
    source "$weir_service/lib/plain.sh" && source "$weir_service/lib/census.sh" &&
        end_members "$CYLC_TASK_LOG_DIR" "$weir_leader" "$weir_start" "$weir_leader" $$ "$BASHPID"
) >/dev/null 2>&1

# weir_expect_lists PARAMETER...: a job that is requeued must not add to what it wrote before.
weir_expect_lists() {
    local parameter
    weir_lists=("$@")
    for parameter in "$@"; do command rm -f -- "$CYLC_TASK_LOG_DIR/items.$parameter"; done
}

# With its size on record, no reader can take a part of a list for the whole.
weir_record_lists() {
    local parameter file
    for parameter in "${weir_lists[@]}"; do
        file=$CYLC_TASK_LOG_DIR/items.$parameter
        [[ ! -f $file ]] || weir_record "WEIR_LIST=$parameter $(command wc -c <"$file")"
    done
}

# Sets `cleared`.
weir_announce_failure() {
    trap '' HUP INT TERM XCPU USR2 ALRM PIPE
    printf '%s\n' "$weir_time CRITICAL - failed/$weir_outcome" >&2
    # After a signal, KILL may follow at any moment, so the record comes first.
    if [[ $weir_outcome == ERR || $weir_outcome == EXIT || $weir_outcome == \"* ]]; then
        weir_end_leftovers && cleared=$'WEIR_JOB_CLEARED=1\n'
    fi
}

# End the job with an outcome and an exit code, which err-script cannot change.
weir_fail() {
    weir_outcome=$1 weir_code=$2
    trap weir_record_exit EXIT
    set -e
    trap '' HUP INT TERM XCPU USR2 ALRM
    # An abort's outcome is its reason in quotes.
    weir_section weir_err_script "${1/#\"*/ERR}"
    weir_record_exit
}

weir_on_signal() {
    trap '' HUP INT TERM XCPU USR2 ALRM
    if [[ $weir_group ]]; then
        builtin kill -s "$1" -- "-$weir_group"
    elif [[ ${weir_child-} ]]; then
        builtin kill -s "$1" "$weir_child"
    fi 2>/dev/null
    weir_fail "$1" $((128 + $(builtin kill -l "$1")))
}

# shellcheck disable=SC2317
weir_on_exit() {
    weir_outcome=EXIT weir_code=$(($1 ? $1 : 1))
    weir_record_exit
}

# Correct `weir_status`. A signal that init-script has trapped ends a `wait`, and not the script.
weir_await_script() {
    local again=0
    while builtin kill -0 "$weir_child" 2>/dev/null; do
        weir_status=0
        wait "$weir_child" || weir_status=$?
        ((weir_status > 128)) || return 0
    done
    # It may have ended just after such a signal. 127 means that the first answer stands.
    wait "$weir_child" 2>/dev/null || again=$?
    ((again == 127)) || weir_status=$again
}

weir_on_script_failure() {
    [[ $CYLC_FAIL_SIGNALS == *ERR* || $CYLC_FAIL_SIGNALS == *EXIT* ]] || exit "$weir_status"
    weir_outcome=ERR
    [[ -s $CYLC_TASK_LOG_DIR/abort ]] && read -r weir_outcome <"$CYLC_TASK_LOG_DIR/abort"
    builtin cd "$CYLC_TASK_WORK_DIR" 2>/dev/null || true
    weir_fail "$weir_outcome" "$weir_status"
}

weir_abort() {
    local reason=${1-}
    reason=${reason:0:1000}
    printf '"%s"\n' "${reason//$'\n'/ }" >|"$CYLC_TASK_LOG_DIR/abort"
    exit 1
}

# shellcheck disable=SC2086
weir_disable_fail_signals() {
    local signal
    (($#)) || set -- $CYLC_FAIL_SIGNALS
    for signal in "$@"; do
        CYLC_FAIL_SIGNALS=${CYLC_FAIL_SIGNALS/$signal/}
        trap - "$signal"
    done
}

# Wait for up to a minute until grep, with these arguments, finds a line in the scheduler's log.
weir_poll_grep_workflow_log() {
    local deadline=$((SECONDS + 60))
    until command grep -s "$@" "$CYLC_WORKFLOW_LOG_DIR/log"; do
        ((SECONDS < deadline)) || return 1
        command sleep 0.2
    done
}
