# shellcheck shell=bash disable=SC2154,SC2034
# The agent's operations on files of any kind, and its reads past a network file system's caches.

sync_takes_files=

# Set `text` to the first $2 bytes of a file, or fail. Opening it gets its true size on NFS.
slurp() {
    text=
    [[ -f $1 ]] && { IFS= read -r -N "${2-65536}" text || true; } 2>/dev/null <"$1"
}

# Drop what this machine has cached of a path. NFS does on opening its folder, and FUSE on an
# attempt to create it. A link to a folder is never allowed, so nothing is made.
refresh() {
    [[ $1 == /* ]] || return
    [[ -d ${1%/*}/ ]] || refresh "${1%/*}"
    true <"${1%/*}/"
    [[ ! -f $1 ]] || true <"$1"
    link "${1%/*}/" "$1"
} 2>/dev/null

# read_fresh FILE [BYTES]: set `text`, and `kind` to `file`, `folder` or `missing`; or fail.
read_fresh() {
    local complaint
    kind='file'
    [[ ! $on_local_disk ]] && refresh "$1"
    slurp "$@" && return
    complaint=$(LC_ALL=C head -c 1 -- "$1" 2>&1 >/dev/null)
    case $complaint in
    *': No such file or directory' | *': Not a directory') kind=missing ;;
    *': Is a directory') kind=folder ;;
    *) slurp "$@" || fail "${complaint:-cannot read $1}" ;;
    esac
}

# Before coreutils 8.24, `sync` would flush every file system.
try_sync() {
    [[ ! $sync_takes_files ]] || return 0
    sync --data --help >/dev/null 2>&1 && sync_takes_files=yes || sync_takes_files=no
}

# Have the files on disk.
sync_files() {
    local file
    (($#)) || return 0
    try_sync
    if [[ $sync_takes_files == yes ]]; then
        LC_ALL=C sync -- "$@"
    else
        for file in "$@"; do dd if=/dev/null of="$file" conv=nocreat,notrunc,fsync; done
    fi
} 2>/dev/null

# Run a command on the paths after `--`, as many at a time as surely fit on a command line.
in_parts() {
    local -a command=()
    while [[ $1 != -- ]]; do command+=("$1") && shift; done
    shift
    while (($#)); do
        LC_ALL=C "${command[@]}" -- "${@:1:200}"
        shift $(($# < 200 ? $# : 200))
    done
}

op_remove_if_empty() {
    in_parts rmdir -- "$@" 2>/dev/null
}

op_list_files() {
    local file
    for file in "$1"/*; do
        [[ ! -f $file ]] || field "${file##*/}" "$(stat -Lc %s - <"$file")"
    done
}

# lies_within FILE FOLDER...: 1 if the file is in one of the folders once links are followed, else 0.
op_lies_within() {
    local real folder found=0
    real=$(realpath -m -- "$1") || return
    for folder in "${@:2}"; do
        [[ $real != "$(realpath -m -- "$folder")"/* ]] || found=1
    done
    field "$found"
}

# read_piece FILE OFFSET BYTES: the file's size and the piece, or nothing if it cannot be read.
op_read_piece() {
    local size
    [[ -f $1 ]] || refresh "$1"
    [[ -f $1 && -r $1 ]] && size=$(stat -Lc %s - <"$1") || return
    if ((size <= $2)); then
        field "$size" ''
    else
        field "$size" "$(tail -c "+$(($2 + 1))" -- "$1" | head -c "$3" | base64 -w 0)"
    fi
}

# write_piece DRAFT TEXT [FILE BYTES]: add to a draft; with the last piece, put it in place whole.
op_write_piece() {
    is_installed || return
    if ! { must mkdir -p -- "${1%/*}" && must append_text "$1" "$2"; }; then
        rm -f -- "$1"
        return 1
    fi
    (($# > 2)) || return 0
    [[ $(stat -c %s -- "$1") == "$4" ]] || fail "$1 has lost a part" || return
    must mv -f -- "$1" "$3"
}

append_text() {
    printf '%s' "$2" >>"$1"
}

# find_last_lines FILE START SIZE COUNT: where the last lines of that part begin, counted from START.
op_find_last_lines() {
    field $(($3 - $(tail -c "+$(($2 + 1))" -- "$1" | head -c "$3" | tail -n "$4" | wc -c)))
}

op_missing_tools() {
    local tool
    for tool in "$@"; do type -P "$tool" >/dev/null || field "$tool"; done
}

# Set `expanded` to a site's path, which may hold variables and a leading ~/.
expand_path() {
    local path=$1
    [[ $path != \~/* ]] || path=\$HOME${path:1}
    expanded=$({ set -u && eval "printf %s \"$path\""; } 2>&1) || fail "$expanded"
}

# try_writing BASE ROOT_NAME: make and remove a folder where a run below BASE would first write.
op_try_writing() {
    local folder
    expand_path "$1" || return
    expanded=${expanded%/}
    folder=$expanded/$2
    while [[ $folder == */* && ! -e $folder ]]; do folder=${folder%/*}; done
    must mkdir "$folder/.weir-check-$$" && must rmdir "$folder/.weir-check-$$" &&
        field "$expanded/$2"
}

op_make_folder() {
    must mkdir -- "$1"
}
