# shellcheck shell=bash disable=SC2154,SC2034,SC1091
# The job wrapper, which each job file sources; plain.sh and status.sh are joined on before it.
# A process costs as much as a small job, so the usual path starts one: the user's subshell.

# Use the bash that the login profile has put first on PATH.
if [[ ${1-} != chosen ]] && hash bash 2>/dev/null && ! [[ ${BASH_CMDS[bash]} -ef $BASH ]]; then
    exec bash "$CYLC_TASK_LOG_DIR/job" chosen
fi

export CYLC_TASK_LOG_ROOT=$CYLC_TASK_LOG_DIR/job
export CYLC_WORKFLOW_LOG_DIR=$CYLC_WORKFLOW_RUN_DIR/log/scheduler
export CYLC_WORKFLOW_SHARE_DIR=$CYLC_WORKFLOW_RUN_DIR/share
export CYLC_WORKFLOW_WORK_DIR=$CYLC_WORKFLOW_RUN_DIR/work
export PATH=$weir_service/bin:$PATH
export PYTHONUNBUFFERED=true CYLC_PROFILER=False
export USER=${USER:-$(command id -un)}
CYLC_RUN_DIR=${CYLC_WORKFLOW_RUN_DIR%/"$CYLC_WORKFLOW_ID"}
CYLC_TASK_WORK_DIR_BASE=$CYLC_TASK_ID
# Scripts wait for Cylc's messages by these. Weir starts none, and no process can have this ID.
CYLC_TASK_MESSAGE_STARTED_PID=4194305 CYLC_TASK_MESSAGE_FINISHED_PID=4194305
CYLC_FAIL_SIGNALS='EXIT ERR HUP INT TERM XCPU USR2 ALRM'
weir_lists=()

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

# Of all copies of this job, only the one that creates `owner` runs anything.
weir_take_ownership() {
    local owner=$CYLC_TASK_LOG_DIR/owner identity stat id restarts
    local -a fields
    { read -r stat </proc/$$/stat; } 2>/dev/null
    # shellcheck disable=SC2206
    fields=(${stat#*) })
    weir_group=${fields[2]-$$} weir_leader=$$
    if [[ $weir_runner == background ]]; then
        # With a time limit, `timeout` leads the process group.
        if ((weir_group != $$)); then
            read -r stat <"/proc/$weir_group/stat"
            # shellcheck disable=SC2206
            fields=(${stat#*) })
        fi
        weir_runner_id=$weir_group weir_leader=$weir_group
        identity="$weir_group ${fields[19]-0} $weir_boot $weir_machine"
    else
        identity="$weir_runner_id $weir_restarts"
        ((weir_group == $$)) || weir_group=
    fi
    # All that the job starts inherits this tag, by which census.sh finds it.
    weir_start=${fields[19]-0}
    ulimit -Sx $((1 << 62 | weir_start << 22 | weir_leader)) 2>/dev/null
    set -C
    until { true >"$owner"; } 2>/dev/null; do
        if [[ -e $owner ]]; then
            # A batch system's requeue may enter again.
            [[ $weir_runner != background && -f $owner ]] && read -r id restarts <"$owner" &&
                [[ $id == "$weir_runner_id" ]] && ((weir_restarts > restarts)) &&
                weir_was_interrupted || exit 0
            true >|"$owner"
            weir_record "WEIR_JOB_RESTART=$weir_restarts"
            break
        fi
        [[ -d $CYLC_TASK_LOG_DIR && -w $CYLC_TASK_LOG_DIR ]] || exit 1
        command sleep 1
    done
    set +C
    until printf '%s\n' "$identity" >>"$owner"; do
        [[ -d $CYLC_TASK_LOG_DIR ]] || exit 1
        command sleep 1
        true >"$owner"
    done 2>/dev/null
    if [[ $weir_runner == background ]]; then
        # In case the job's folder is removed. Appends from two machines could overwrite each other.
        printf '1 %s %s\n' "$CYLC_TASK_JOB" "$identity" \
            >>"$weir_service/started/$CYLC_TASK_CYCLE_POINT@$weir_machine"
    else
        # For background jobs the scheduler does this, many at a time.
        command dd if=/dev/null of="$owner" conv=nocreat,notrunc,fsync
    fi 2>/dev/null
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

weir_record_exit() {
    local cleared=
    trap - EXIT ERR
    set +eu
    weir_set_time
    if [[ $weir_outcome == SUCCEEDED ]]; then
        printf '%s\n' "$weir_time INFO - succeeded"
        weir_record_lists
    else
        trap '' HUP INT TERM XCPU USR2 ALRM PIPE
        printf '%s\n' "$weir_time CRITICAL - failed/$weir_outcome" >&2
        # After a signal, KILL may follow at any moment, so the record comes first.
        if [[ $weir_outcome == ERR || $weir_outcome == EXIT || $weir_outcome == \"* ]]; then
            weir_end_leftovers && cleared=WEIR_JOB_CLEARED=1
        fi
    fi
    weir_record ${cleared:+"$cleared"} "WEIR_JOB_EXIT_CODE=$weir_code" \
        "WEIR_JOB_CLOCK=${EPOCHREALTIME-}" "CYLC_JOB_EXIT_TIME=$weir_time" \
        "CYLC_JOB_EXIT=$weir_outcome"
    weir_ring "$weir_bell"
    # A time limit holds while the scheduler is away.
    [[ $weir_outcome != XCPU ]] || weir_end_leftovers
    exit "$weir_code"
}

# End the job with an outcome and an exit code, which the closing script cannot change.
weir_finish() {
    weir_outcome=$1 weir_code=$2
    trap weir_record_exit EXIT
    set -e
    if [[ $1 == SUCCEEDED ]]; then
        weir_section weir_exit_script
    else
        trap '' HUP INT TERM XCPU USR2 ALRM
        # An abort's outcome is its reason in quotes.
        weir_section weir_err_script "${1/#\"*/ERR}"
    fi
    weir_record_exit
}

weir_on_signal() {
    trap '' HUP INT TERM XCPU USR2 ALRM
    if [[ $weir_group ]]; then
        builtin kill -s "$1" -- "-$weir_group"
    elif [[ ${weir_child-} ]]; then
        builtin kill -s "$1" "$weir_child"
    fi 2>/dev/null
    weir_finish "$1" $((128 + $(builtin kill -l "$1")))
}

# shellcheck disable=SC2317
weir_on_exit() {
    weir_outcome=EXIT weir_code=$(($1 ? $1 : 1))
    weir_record_exit
}

weir_section() {
    if declare -F "$1" >/dev/null; then "$@"; fi
}

# Set `weir_status`. A signal that init-script has trapped ends a `wait`, and not the script.
weir_await_script() {
    local again=0
    while weir_status=0; wait "$weir_child" || weir_status=$?; ((weir_status > 128)); do
        builtin kill -0 "$weir_child" 2>/dev/null && continue
        # It may have ended just after such a signal. 127 means that the first answer stands.
        wait "$weir_child" 2>/dev/null || again=$?
        ((again == 127)) || weir_status=$again
        break
    done
}

weir_main() {
    local weir_signal weir_status=0
    builtin cd 2>/dev/null || true
    for weir_signal in $CYLC_FAIL_SIGNALS; do
        # shellcheck disable=SC2064
        [[ $weir_signal == E* ]] || trap "weir_on_signal $weir_signal" "$weir_signal"
    done
    if [[ -d $HOME/cylc-run || -d $CYLC_WORKFLOW_RUN_DIR/app ]]; then
        source "$weir_service/lib/rose.sh" && weir_provide_for_rose || exit
    fi
    weir_section weir_global_init_script
    weir_section weir_init_script
    set +e
    [[ $PATH == "$weir_service/bin:"* ]] || PATH=$weir_service/bin:$PATH
    export PATH=$CYLC_WORKFLOW_SHARE_DIR/bin:$CYLC_WORKFLOW_RUN_DIR/bin:$PATH
    export PYTHONPATH=$CYLC_WORKFLOW_SHARE_DIR/lib/python:$CYLC_WORKFLOW_RUN_DIR/lib/python${PYTHONPATH:+:$PYTHONPATH}

    weir_set_time
    printf 'Workflow : %s\nJob : %s (try %s)\nUser@Host: %s@%s\n\n%s INFO - started\n' \
        "$CYLC_WORKFLOW_ID" "$CYLC_TASK_JOB" "${CYLC_TASK_TRY_NUMBER-1}" \
        "$USER" "$weir_machine" "$weir_time"
    weir_record "WEIR_JOB_CLOCK=${EPOCHREALTIME-}" "CYLC_JOB_INIT_TIME=$weir_time" || exit 1
    weir_ring "$weir_bell"

    set -u -o pipefail
    weir_section weir_choose_work_dir || weir_finish ERR 1
    export CYLC_TASK_WORK_PATH=$CYLC_TASK_WORK_DIR
    # In the background, since bash runs no trap while it waits for a foreground command.
    (
        set -e
        # In bash 4.2, a subshell that `set -e` ends has status 1, whatever the command's was.
        if [[ $BASH_VERSION == 4.[23].* ]]; then
            set -E
            trap 'weir_status=$?; [[ $- != *e* ]] || exit "$weir_status"' ERR
        fi
        [[ -d $CYLC_TASK_WORK_DIR && -d $CYLC_TASK_SHARE_CYCLE_DIR ]] ||
            command mkdir -p "$CYLC_TASK_WORK_DIR" "$CYLC_TASK_SHARE_CYCLE_DIR"
        builtin cd "$CYLC_TASK_WORK_DIR"
        weir_section weir_env_script
        weir_section weir_environment
        weir_section weir_pre_script
        weir_section weir_script
        weir_section weir_post_script
    ) &
    weir_child=$! CYLC_TASK_USER_SCRIPT_PID=$!
    weir_await_script
    CYLC_TASK_USER_SCRIPT_EXITCODE=$weir_status

    ((weir_status)) || weir_finish SUCCEEDED 0
    [[ $CYLC_FAIL_SIGNALS == *ERR* || $CYLC_FAIL_SIGNALS == *EXIT* ]] || exit "$weir_status"
    weir_outcome=ERR
    [[ -s $CYLC_TASK_LOG_DIR/abort ]] && read -r weir_outcome <"$CYLC_TASK_LOG_DIR/abort"
    builtin cd "$CYLC_TASK_WORK_DIR" 2>/dev/null || true
    weir_finish "$weir_outcome" "$weir_status"
}

# What users' scripts may call.

# A function, so that an environment which brings Cylc along does not hide Weir's command.
cylc() {
    "$weir_service/bin/cylc" "$@"
}

cylc__job_abort() {
    local reason=${1-}
    reason=${reason:0:1000}
    printf '"%s"\n' "${reason//$'\n'/ }" >|"$CYLC_TASK_LOG_DIR/abort"
    exit 1
}

# The start is on record before any script that could call this.
cylc__job__wait_cylc_message_started() {
    true
}

# shellcheck disable=SC2086
cylc__job__disable_fail_signals() {
    local signal
    (($#)) || set -- $CYLC_FAIL_SIGNALS
    for signal in "$@"; do
        CYLC_FAIL_SIGNALS=${CYLC_FAIL_SIGNALS/$signal/}
        trap - "$signal"
    done
}

# Wait for up to a minute until command grep, with these arguments, finds a line in the scheduler's log.
cylc__job__poll_grep_workflow_log() {
    local deadline=$((SECONDS + 60))
    until command grep -s "$@" "$CYLC_WORKFLOW_LOG_DIR/log"; do
        ((SECONDS < deadline)) || return 1
        command sleep 0.2
    done
}

weir_take_ownership
trap 'weir_on_exit $?' EXIT
weir_record WEIR_STATUS_VERSION=1 "CYLC_JOB_RUNNER_NAME=$weir_runner" \
    "CYLC_JOB_ID=$weir_runner_id" "CYLC_JOB_RUNNER_SUBMIT_TIME=$weir_submit_time" "CYLC_JOB_PID=$$"
# The user's scripts, which are read next, get the profile's aliases.
[[ ! $weir_aliases ]] || shopt -s expand_aliases
