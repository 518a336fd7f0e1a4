# shellcheck shell=bash disable=SC2154
# Rose looks for a run in ~/cylc-run/<ID>, whatever the job's variables say, so a link goes there.
# If the place is taken, Rose would work in a run of Cylc's.

weir_roses_place_is_taken() {
    local root=$HOME/cylc-run
    local folder=$root/$CYLC_WORKFLOW_ID
    [[ -d $root && ! $folder -ef $CYLC_WORKFLOW_RUN_DIR ]] || return 1
    # Another job may have made the link just now.
    [[ ! -e $folder || $folder -ef $CYLC_WORKFLOW_RUN_DIR ]] || return 0
    while folder=${folder%/*} && [[ $folder != "$root" ]]; do
        [[ ! -e $folder/flow.cylc && ! -e $folder/suite.rc ]] || return 0
    done
    return 1
}

weir_link_for_rose() {
    local link=$HOME/cylc-run/$CYLC_WORKFLOW_ID
    if ! [[ $link -ef $CYLC_WORKFLOW_RUN_DIR ]] && ! weir_roses_place_is_taken; then
        command mkdir -p -- "${link%/*}" && command ln -sT -- "$CYLC_WORKFLOW_RUN_DIR" "$link"
    fi 2>/dev/null
    # Another job may have made it first.
    [[ ! $link -ef $CYLC_WORKFLOW_RUN_DIR ]] || return 0
    printf '%s\n' "error: Rose needs $link to be a link to this run, and it cannot be made" \
        '  if Cylc has a run there, install this one under another name' >&2
    return 1
}

# A script of the workflow's may call Rose where the job file does not show it.
weir_provide_for_rose() {
    local app
    for app in "$CYLC_WORKFLOW_RUN_DIR"/app/*/rose-app.conf; do
        if [[ -e $app ]]; then
            weir_link_for_rose
            return
        fi
    done
    if weir_roses_place_is_taken; then
        # The function holds when a script changes PATH, and PATH in programs other than bash.
        export WEIR_ROSE_GUARD=$weir_service/guard
        PATH=$WEIR_ROSE_GUARD:$PATH
        # shellcheck disable=SC2317
        rose() { "$WEIR_ROSE_GUARD/rose" "$@"; }
        export -f rose
    elif [[ -d $CYLC_WORKFLOW_RUN_DIR/app ]]; then
        weir_link_for_rose 2>/dev/null || true
    fi
}
