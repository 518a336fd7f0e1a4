# shellcheck shell=bash
# Rose looks for a run in ~/cylc-run/<ID>, whatever the job's variables say, so a link goes there.
# Sourcing this fails if the place is taken: Rose would then work in a run of Cylc's.

weir_link_for_rose() {
    local root=$HOME/cylc-run folder
    local link=$root/$CYLC_WORKFLOW_ID
    [[ ! $link -ef $CYLC_WORKFLOW_RUN_DIR ]] || return 0
    folder=${link%/*}
    while [[ $folder != "$root" && ! -e $folder/flow.cylc && ! -e $folder/suite.rc ]]; do
        folder=${folder%/*}
    done
    if [[ $folder == "$root" && ! -e $link ]]; then
        mkdir -p -- "${link%/*}" && ln -sT -- "$CYLC_WORKFLOW_RUN_DIR" "$link"
    fi 2>/dev/null
    # Another job may have made it first.
    [[ ! $link -ef $CYLC_WORKFLOW_RUN_DIR ]] || return 0
    printf '%s\n' "error: Rose needs $link to be a link to this run, and it cannot be made" \
        '  if Cylc has a run there, install this one under another name' >&2
    return 1
}

weir_link_for_rose
