#!/bin/bash -p
# shellcheck disable=SC2154,SC1091,SC2015
# The `cylc` command of jobs and handlers. Messages and the version need only bash; any other
# command goes to Weir, directly on the scheduler's machine and through the scheduler elsewhere.
# With -p, bash takes no options, functions or start-up file from its environment.

set +p +o posix
shopt -s extglob

MESSAGE_BYTES=3900
FLOOD_BYTES=1048576
RELAY_INPUT_BYTES=1048576
RELAY_PICKUP_SECONDS=60

service=${BASH_SOURCE[0]%/*}/..
in_job=

# A container may pass on only some `CYLC_*` variables. The job's file has the rest.
read_job_variables() {
    local line folder=$service/../log/job/$CYLC_TASK_JOB
    [[ -f $folder/job ]] || return 1
    export CYLC_TASK_LOG_DIR=$folder
    while [[ ! ${WEIR_BELL-} ]] && IFS= read -r line; do
        [[ $line != ?(export )WEIR_BELL=* ]] || line=${line#*=} WEIR_BELL=${line//[\'\/]/}
    done <"$folder/job"
    [[ ${WEIR_BELL-} ]]
}

if [[ ${CYLC_TASK_JOB-} && ${CYLC_WORKFLOW_ID-} && $service == */"$CYLC_WORKFLOW_ID"/.service/bin/.. ]]; then
    export CYLC_WORKFLOW_RUN_DIR=${CYLC_WORKFLOW_RUN_DIR:-${service%/.service/bin/..}}
fi
if [[ ${CYLC_TASK_JOB-} && ${CYLC_WORKFLOW_RUN_DIR-}/.service -ef $service ]] &&
    { [[ ${WEIR_BELL-} && ${CYLC_TASK_LOG_DIR-} ]] || read_job_variables; }; then
    in_job=yes
    source "$service/lib/status.sh"
fi

fail() {
    printf 'error: %s\n' "$1" >&2
    exit "${2-1}"
}

run_weir() {
    if [[ -f $service/lib/scheduler.sh ]]; then
        source "$service/lib/scheduler.sh"
        # A container on the scheduler's machine may not have Weir.
        if [[ ! $in_job ]] || { [[ $WEIR_BELL == localhost && $weir_boot == "$scheduler_boot" ]] &&
            type -P "${scheduler_program:-bash}" >/dev/null; }; then
            become_weir "$@"
        fi
    fi
    [[ $in_job ]] || fail 'on this host, the cylc command works only inside a job'
    relay "$@"
}

# Leave the command in a folder, ring, and wait for the answer to appear beside it.
relay() {
    local name=${weir_machine//[!A-Za-z0-9.-]/_}.$$.$RANDOM$RANDOM word previous='' input=/dev/null looks=0 status
    local folder=$weir_service/relay/$name
    local -a words=()
    for word in "$@"; do
        # A file of settings is on this host, so it travels as the input.
        if [[ $1 == b*cast && $word == --@(set|cancel)-file=* ]]; then
            previous=${word%%=*} word=${word#*=}
            words+=("$previous")
        fi
        if [[ $word == - ]]; then
            input=-
        elif [[ $1 == b*cast && $previous == @(-F|-G|--set-file|--cancel-file) ]]; then
            [[ $input == /dev/null ]] || fail 'from this host, give one settings file at a time'
            input=$word word=-
        fi
        words+=("$word")
        previous=$word
    done
    mkdir -p "$folder" && head -c $((RELAY_INPUT_BYTES + 1)) -- "$input" >"$folder/input" &&
        printf '%s\0' "${words[@]}" >"$folder/words" &&
        for word in ${!CYLC_@} ${!ISODATETIME@} ${TZ+TZ}; do
            printf '%s=%s\0' "$word" "${!word}"
        done >"$folder/variables" && true >"$folder/ready" || exit 1
    weir_ring "@$name"
    SECONDS=0
    # Opening the folder makes NFS forget that the answer was not there.
    until { true <"$folder" && read -r status <"$folder/status"; } 2>/dev/null; do
        [[ -d $folder ]] || fail 'the run directory has been removed'
        if ((SECONDS >= RELAY_PICKUP_SECONDS)) && mkdir "$folder/taken" 2>/dev/null; then
            rm -rf "$folder"
            fail "the scheduler of $CYLC_WORKFLOW_ID is stopped or out of reach; nothing was done"
        fi
        if ((looks++ < 60)); then sleep 0.05; else sleep 0.5; fi
        ((looks % 10)) || weir_ring "@$name"
    done
    cat "$folder/out"
    cat "$folder/err" >&2
    rm -rf "$folder"
    exit "$status"
}

read_messages() {
    local line text=
    while IFS= read -r line || [[ $line ]]; do
        if [[ $line == *[![:space:]]* ]]; then
            ((${#text} > MESSAGE_BYTES)) || text+=${text:+$'\n'}$line
        elif [[ $text ]]; then
            messages+=("$text")
            text=
        fi
    done
    [[ ! $text ]] || messages+=("$text")
}

# Whether the status file is so long that the job should be slowed to a message a second.
is_flooding() {
    local whole
    read -r -N "$FLOOD_BYTES" whole <"$weir_status_file" && [[ $whole ]]
} 2>/dev/null

send() {
    local severity=$1 text=$2 key=CYLC_MESSAGE stream=1
    if [[ $text =~ ^(DEBUG|INFO|NORMAL|CUSTOM|WARNING|ERROR|CRITICAL):\ *(.*)$ ]]; then
        severity=${BASH_REMATCH[1]} text=${BASH_REMATCH[2]}
    fi
    [[ $severity != NORMAL ]] || severity=INFO
    [[ $severity != @(WARNING|ERROR|CRITICAL) ]] || stream=2
    weir_set_time
    printf '%s %s - %s\n' "$weir_time" "$severity" "$text" >&"$stream"
    text=${text:0:MESSAGE_BYTES+1}
    if [[ $text == *$'\n'* ]]; then
        key=WEIR_MESSAGE text=${text//%/%25}
        text=${text//$'\n'/%0A}
    fi
    # A line this short is one write, so the lines of two senders never mix.
    if ((${#text} > MESSAGE_BYTES)); then
        text=${text:0:MESSAGE_BYTES}
        echo "warning: the message was cut to $MESSAGE_BYTES bytes" >&2
    fi
    if is_flooding; then sleep 1; fi
    weir_record "$key=$weir_time|$severity|$text" || fail "cannot write $weir_status_file"
    weir_ring "$weir_bell"
}

message() {
    local -a original=("$@") words=() messages=()
    local severity=INFO word job
    shift
    while (($#)); do
        case $1 in
        --) words+=("${@:2}") && break ;;
        -s | -p | --severity | --priority)
            (($# > 1)) || fail "$1 needs a severity" 2
            severity=$2 && shift ;;
        --severity=* | --priority=*) severity=${1#*=} ;;
        -[sp]?*) severity=${1:2} ;;
        -+([qv]) | --quiet | --verbose | --debug | --?(no-)timestamp | --color=* | --colour=*) ;;
        -?*) run_weir "${original[@]}" ;;
        *) words+=("$1") ;;
        esac
        shift
    done
    ((${#words[@]})) || fail 'no message was given' 2
    severity=${severity^^}
    [[ $severity == @(DEBUG|INFO|NORMAL|CUSTOM|WARNING|ERROR|CRITICAL) ]] ||
        fail "unknown severity \"$severity\"" 2
    if ((${#words[@]} > 2)); then
        job=$CYLC_TASK_JOB
        [[ ${words[0]} == "${CYLC_WORKFLOW_ID-}" || ${words[0]} == "${CYLC_WORKFLOW_NAME-}" ]] &&
            [[ ${words[1]} == @("$job"|"${job%/*}"|"${job%/*}/$((10#${job##*/}))") ]] ||
            run_weir "${original[@]}"
        words=("${words[@]:2}")
    fi
    local LC_ALL=C
    for word in "${words[@]}"; do
        if [[ $word == - ]]; then read_messages; else messages+=("$word"); fi
    done
    for word in "${messages[@]}"; do send "$severity" "$word"; done
}

if [[ $# == 1 && $1 =~ ^(--version|-V|version)$ ]]; then
    echo 8.7.0
elif [[ $in_job && ${1-} =~ ^(message|task-message)$ ]]; then
    message "$@"
else
    run_weir "$@"
fi
