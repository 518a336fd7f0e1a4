# shellcheck shell=bash disable=SC2154,SC2034,SC1091
# The job wrapper, which each job file sources; plain.sh and status.sh are joined on before it.
# A process costs as much as a small job, so the usual path starts one: the user's subshell.

# Use the bash that the login profile has put first on PATH.
if [[ ${1-} != chosen ]] && hash bash 2>/dev/null && ! [[ ${BASH_CMDS[bash]} -ef $BASH ]]; then
    exec bash "$CYLC_TASK_LOG_DIR/job" chosen
fi

# `export` costs twice as much.
set -a
CYLC_TASK_LOG_ROOT=$CYLC_TASK_LOG_DIR/job
CYLC_WORKFLOW_LOG_DIR=$CYLC_WORKFLOW_RUN_DIR/log/scheduler
CYLC_WORKFLOW_SHARE_DIR=$CYLC_WORKFLOW_RUN_DIR/share
CYLC_WORKFLOW_WORK_DIR=$CYLC_WORKFLOW_RUN_DIR/work
PATH=$weir_service/bin:$PATH
PYTHONUNBUFFERED=true CYLC_PROFILER=False
USER=${USER:-$(command id -un)}
set +a
CYLC_RUN_DIR=${CYLC_WORKFLOW_RUN_DIR%/"$CYLC_WORKFLOW_ID"}
CYLC_TASK_WORK_DIR_BASE=$CYLC_TASK_ID
# Scripts wait for Cylc's messages by these. Weir starts none, and no process can have this ID.
CYLC_TASK_MESSAGE_STARTED_PID=4194305 CYLC_TASK_MESSAGE_FINISHED_PID=4194305
CYLC_FAIL_SIGNALS='EXIT ERR HUP INT TERM XCPU USR2 ALRM'
weir_lists=()
builtin mapfile weir_rare <"$weir_service/lib/job_rare.sh" || exit

# Call a function of job_rare.sh, whose lines are in `weir_rare`. No alias may change them.
# shellcheck disable=SC2294
weir_rarely() {
    {
        local weir_expand=-u
        if builtin shopt -q expand_aliases; then weir_expand=-s; fi
        builtin shopt -u expand_aliases
        builtin eval "${weir_rare[@]}"
        weir_rare=(:)
        builtin shopt "$weir_expand" expand_aliases
    } 2>/dev/null
    "$@"
}

weir_record_exit() {
    local cleared=
    trap - EXIT ERR
    set +eu
    weir_set_time
    if [[ $weir_outcome == SUCCEEDED ]]; then
        printf '%s\n' "$weir_time INFO - succeeded"
        ((${#weir_lists[@]} == 0)) || weir_record_lists
    else
        weir_rarely weir_announce_failure
    fi
    weir_record "${cleared}WEIR_JOB_EXIT_CODE=$weir_code
WEIR_JOB_CLOCK=${EPOCHREALTIME-}
CYLC_JOB_EXIT_TIME=$weir_time
CYLC_JOB_EXIT=$weir_outcome"
    weir_ring "$weir_bell"
    # A time limit holds while the scheduler is away.
    [[ $weir_outcome != XCPU ]] || weir_end_leftovers
    exit "$weir_code"
}

weir_section() {
    # With an attribute to change, `declare` prints nothing. A redirection is eight system calls.
    if declare -f +t "$1"; then "$@"; fi
}

weir_main() {
    local weir_signal weir_status=0
    builtin cd 2>/dev/null || true
    for weir_signal in ${CYLC_FAIL_SIGNALS#EXIT ERR}; do
        # shellcheck disable=SC2064
        trap "weir_rarely weir_on_signal $weir_signal" "$weir_signal"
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
    # shellcheck disable=SC1078,SC1079
    builtin echo -nE "Workflow : $CYLC_WORKFLOW_ID
Job : $CYLC_TASK_JOB (try ${CYLC_TASK_TRY_NUMBER-1})
User@Host: $USER@$weir_machine"$'\n\n'"$weir_time INFO - started"$'\n'
    weir_record "WEIR_JOB_CLOCK=${EPOCHREALTIME-}"$'\n'"CYLC_JOB_INIT_TIME=$weir_time" || exit 1
    weir_ring "$weir_bell"

    set -u -o pipefail
    weir_section weir_choose_work_dir || weir_rarely weir_fail ERR 1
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
    weir_status=0
    wait "$weir_child" || weir_status=$?
    ((weir_status <= 128)) || weir_rarely weir_await_script
    CYLC_TASK_USER_SCRIPT_EXITCODE=$weir_status

    ((weir_status == 0)) || weir_rarely weir_on_script_failure
    # exit-script cannot change these.
    weir_outcome=SUCCEEDED weir_code=0
    trap weir_record_exit EXIT
    set -e
    weir_section weir_exit_script
    weir_record_exit
}

# What users' scripts may call.

# A function, so that an environment which brings Cylc along does not hide Weir's command.
cylc() {
    "$weir_service/bin/cylc" "$@"
}

cylc__job_abort() { weir_rarely weir_abort "$@"; }
cylc__job__disable_fail_signals() { weir_rarely weir_disable_fail_signals "$@"; }
cylc__job__poll_grep_workflow_log() { weir_rarely weir_poll_grep_workflow_log "$@"; }
# The start is on record before any script that could call this.
cylc__job__wait_cylc_message_started() {
    true
}

# Of all copies of this job, only the one that creates `owner` runs anything.
# This is no function, since bash would copy that three times.
# shellcheck disable=SC2086
{
    read -r weir_stat </proc/$$/stat
    set -- ${weir_stat#*) }
    weir_group=${3-$$} weir_leader=$$ weir_owner=$CYLC_TASK_LOG_DIR/owner weir_written=
    if [[ $weir_runner == background ]]; then
        # With a time limit, `timeout` leads the process group.
        if ((weir_group != $$)); then
            read -r weir_stat <"/proc/$weir_group/stat"
            set -- ${weir_stat#*) }
        fi
        weir_runner_id=$weir_group weir_leader=$weir_group
        weir_identity="$weir_group ${20-0} $weir_boot $weir_machine"
    else
        weir_identity="$weir_runner_id $weir_restarts"
        ((weir_group == $$)) || weir_group=
    fi
    # All that the job starts inherits this tag, by which census.sh finds it.
    weir_start=${20-0}
    ulimit -Sx $((1 << 62 | weir_start << 22 | weir_leader))
    set -C --
    { printf '%s\n' "$weir_identity" && weir_written=1; true; } >"$weir_owner" ||
        weir_rarely weir_contend_for_ownership
    set +C
    [[ $weir_written ]] || weir_rarely weir_write_owner
    if [[ $weir_runner == background ]]; then
        # In case the job's folder is removed. Appends from two machines could overwrite each other.
        printf '1 %s %s\n' "$CYLC_TASK_JOB" "$weir_identity" \
            >>"$weir_service/started/$CYLC_TASK_CYCLE_POINT@$weir_machine"
    else
        # For background jobs the scheduler does this, many at a time.
        command dd if=/dev/null of="$weir_owner" conv=nocreat,notrunc,fsync
    fi
} 2>/dev/null
trap 'weir_rarely weir_on_exit $?' EXIT
weir_record "WEIR_STATUS_VERSION=1
CYLC_JOB_RUNNER_NAME=$weir_runner
CYLC_JOB_ID=$weir_runner_id
CYLC_JOB_RUNNER_SUBMIT_TIME=$weir_submit_time
CYLC_JOB_PID=$$"
# The user's scripts, which are read next, get the profile's aliases.
[[ ! $weir_aliases ]] || shopt -s expand_aliases
