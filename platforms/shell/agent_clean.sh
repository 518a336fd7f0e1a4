# shellcheck shell=bash disable=SC2154
# The agent's operation that deletes a run, or parts of it. It follows only the run's symlink dirs.

# Whether a path is a link that Weir made: its target ends as the path does.
is_own_link() {
    [[ -L $1 && $(readlink -- "$1") == */"$root_name/$workflow_id${1#"$top"}" ]]
}

# Remove the folders above a path, as far as the run root, while they are empty.
prune() {
    local folder=${1%/*}
    while [[ $folder == */"$root_name"/* ]] && rmdir -- "$folder" 2>/dev/null; do
        folder=${folder%/*}
    done
}

remove() {
    local name link target
    for name in /log/job /log /share/cycle /share /work ''; do
        link=$top$name
        if [[ $link/ == "$1"/* ]] && is_own_link "$link"; then
            target=$(readlink -- "$link")
            rm -rf -- "$target" || exit
            prune "$target"
        fi
    done
    rm -rf -- "$1" || exit
    printf '%s\n' "$1"
}

# Whether a path below the run is reached through no link but Weir's own.
is_inside() {
    local folder=${1%/*}
    while [[ $folder != "$top" ]]; do
        [[ ${folder##*/} != .?(.) ]] || return 1
        [[ ! -L $folder ]] || is_own_link "$folder" || return 1
        folder=${folder%/*}
    done
    [[ ${1##*/} != .?(.) ]]
}

# clean_run RUN_DIR WORKFLOW_ID KEY [GLOB...]
clean_run() {
    local top=$1 workflow_id=$2 key=$3 found='' pattern path IFS=
    local root_name=${top%/"$workflow_id"}
    root_name=${root_name##*/}
    shift 3
    [[ -e $top || -L $top ]] || return 0
    # The scheduler's own directory, seen from here, is cleaned where it is.
    [[ ! -e $top/.service/lib/scheduler.sh ]] || return 0
    { read -r found <"$top/.service/run-key"; } 2>/dev/null
    if [[ ! $found || $found != "$key" ]]; then
        echo "$top belongs to another run, and was left as it is" >&2
        return 1
    fi
    if (($# == 0)); then
        path=$HOME/cylc-run/$workflow_id
        if [[ -L $path && $(readlink -- "$path") == "$top" ]]; then
            rm -f -- "$path"
            [[ $workflow_id != */* ]] ||
                (cd "$HOME/cylc-run" && rmdir -p -- "${workflow_id%/*}") 2>/dev/null
        fi
        remove "$top"
        prune "$top"
    fi
    shopt -s nullglob globstar
    for pattern in "$@"; do
        for path in "$top"/$pattern; do
            path=${path%/}
            if [[ $path != "$top" && (-e $path || -L $path) ]] && is_inside "$path"; then
                remove "$path"
            fi
        done
    done
}

op_clean() {
    capture '' '' "clean_run $(printf '%q ' "$@")"
    field "$captured"
}
