#!/bin/bash -p
# Stands in front of `rose` where the run that Rose would find is one of Cylc's.

if [[ ${1-} == task-* ]]; then
    printf '%s\n' "error: rose $1 would work in $HOME/cylc-run/$CYLC_WORKFLOW_ID, not in this run" \
        '  install this run under another name' >&2
    exit 1
fi
PATH=:$PATH
PATH=${PATH//":$WEIR_ROSE_GUARD"/}
PATH=${PATH#:}
exec rose "$@"
