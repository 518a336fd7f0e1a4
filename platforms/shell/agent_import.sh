# shellcheck shell=bash disable=SC2154
# The agent's operations for `weir import`. They read Cylc's run, and write only in Weir's.
# An entry is copied beside its place and then renamed, so one that exists is complete.

# locate PATH: where it really is, or nothing if it is absent. A link that leads nowhere fails.
op_locate() {
    if [[ -d $1 ]]; then
        field "$(cd -P -- "$1" && pwd)"
    elif [[ -L $1 ]]; then
        fail "$1 leads to a missing folder, $(readlink -- "$1")"
    else
        field ''
    fi
}

# measure FOLDER: the bytes, kind and name of each entry.
op_measure() {
    local line path kind
    local -A sizes=()
    [[ -r $1 && -x $1 ]] || fail "$1 cannot be read" || return
    while IFS= read -r -d '' line; do
        path=${line#*$'\t'}
        sizes["$path"]=${line%%$'\t'*}
    done < <(du -ablP0 --max-depth=1 -- "$1/" 2>/dev/null)
    # The names are not taken from `du`: what it had failed to list would never be copied.
    shopt -s nullglob dotglob
    for path in "$1"/*; do
        kind='file'
        [[ -L $path || ! -d $path ]] || kind=folder
        field "${sizes["$path"]-0}" "$kind" "${path##*/}"
    done
}

# room FOLDER: of the disk that it is or will be on: the device, free blocks, block size and blocks.
op_room() {
    local path=$1 facts
    while [[ $path && ! -d $path ]]; do path=${path%/*}; done
    facts=$(stat -c %d -- "$path/" && stat -f -c '%a %S %b' -- "$path/") ||
        fail "cannot tell how much room there is for $1" || return
    field "${facts//$'\n'/ }"
}

# disk_usage FOLDER [LEFT_OUT]: the bytes that it takes on its disk, but for that entry.
op_disk_usage() {
    local line
    line=$({ cd -- "$1" && du -sPB1 ${2:+"--exclude=./$2"} .; } 2>/dev/null)
    field "${line%%[!0-9]*}"
}

# is_running PID JOB_FILE: whether that process is the job.
op_is_running() {
    if [[ $({ tr '\0' ' ' <"/proc/$1/cmdline"; } 2>/dev/null) == *"$2"* ]]; then field yes; fi
}

# begin_folder PATH PARTIAL: answer `done`, or have the folder that will be renamed to PATH.
op_begin_folder() {
    if [[ -e $1 || -L $1 ]]; then
        field 'done'
    else
        must mkdir -p -- "$2" && must chmod u+rwx -- "$2"
    fi
}

# end_folder ORIGINAL PATH PARTIAL
op_end_folder() {
    must touch --reference="$1" -- "$3" && must chmod --reference="$1" -- "$3" &&
        must mv -T -- "$3" "$2"
}

# Make a copied link lead into the new run, if its original led into the old one.
retarget_link() {
    local link=$1 original=$2 target full index
    target=$(readlink -- "$link" && echo .) && target=${target%$'\n.'} || return
    full=$target
    if [[ $target != /* ]]; then
        [[ /$target/ == */../* ]] || return 0
        full=$(realpath -ms -- "${original%/*}/$target") || return
        [[ $full/ != "$part"/* || $full/ == "$part"/cycle/* ]] || return 0
    fi
    for ((index = 0; index < ${#places[@]}; index += 2)); do
        if [[ $full/ == "${places[index]}"/* ]]; then
            full=${places[index + 1]}${full#"${places[index]}"}
            break
        fi
    done
    [[ $full != "$target" ]] || return 0
    if [[ -w ${link%/*} ]]; then
        ln -sfT -- "$full" "$link"
    else
        chmod u+w -- "${link%/*}" && ln -sfT -- "$full" "$link" && chmod u-w -- "${link%/*}"
    fi
}

# retarget_links COPY ORIGINAL
retarget_links() {
    local path
    for path in "$1"/*; do
        if [[ $path == */NN && $part == */log/job ]]; then
            # It names a folder beside it, and reading one for every task would take minutes.
            continue
        elif [[ -L $path ]]; then
            retarget_link "$path" "$2/${path##*/}" || return
        elif [[ -d $path ]]; then
            retarget_links "$path" "$2/${path##*/}" || return
        fi
    done
}

# A copy that was cut off may still be running. Once its draft is renamed, it can finish nothing.
discard_drafts() {
    local draft
    for draft in "$1"/.weir-draft-*; do
        must mv -T -- "$draft" "$draft.gone" || return
        chmod -R u+rwX -- "$draft.gone" 2>/dev/null
        must rm -rf -- "$draft.gone" || return
    done
}

# copy PART FROM TO DRAFT COUNT [OLD NEW]... NAME...: copy those entries of FROM that TO lacks.
# PART is the whole folder that is being copied, and COUNT is the number of OLD and NEW words.
op_copy() {
    local part=$1 from=$2 to=$3 draft=$3/$4 places=("${@:6:$5}") name wanted=() locked=()
    shopt -s nullglob dotglob
    discard_drafts "$to" || return
    for name in "${@:6+$5}"; do
        [[ -e $to/$name || -L $to/$name ]] || wanted+=("$from/$name")
    done
    ((${#wanted[@]})) || return 0
    must mkdir -- "$draft" || return
    if ! { must cp -a -t "$draft" -- "${wanted[@]}" && must retarget_links "$draft" "$from"; }; then
        # It may have filled a disk that other runs need.
        (discard_drafts "$to")
        return 1
    fi
    # A folder must be writable to move to another parent.
    for name in "$draft"/*; do
        [[ -L $name || ! -d $name || -w $name ]] || locked+=("${name##*/}")
    done
    for name in "${locked[@]}"; do chmod u+w -- "$draft/$name"; done
    # Coreutils before 8.24 lacks this, and a power cut may then leave empty files.
    sync -f -- "$draft" 2>/dev/null
    must mv -t "$to" -- "$draft"/* || return
    for name in "${locked[@]}"; do chmod u-w -- "$to/$name"; done
    must rmdir -- "$draft"
}
