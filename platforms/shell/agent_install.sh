# shellcheck shell=bash disable=SC2154,SC2034
# The agent's operations that set up a run directory, and notice when it has been purged.

CHECKED_EACH_TIME=200
CHECK_ALL_SECONDS=10

run_dir='' run_key='' on_local_disk='' checked_at=0
essentials=() expected=()

op_use_run() {
    local folder=$1/log/job
    run_dir=$1 on_local_disk=''
    while [[ $folder == */* && ! -e $folder ]]; do folder=${folder%/*}; done
    case $(stat -f -c %T -- "$folder" 2>/dev/null) in
    ext2/ext3 | xfs | btrfs | tmpfs | zfs) on_local_disk=yes ;;
    esac
}

# The run's key as the host has it, and whether the folder is the scheduler's own.
op_read_key() {
    local name
    for name in run-key lib/scheduler.sh; do
        read_fresh "$run_dir/.service/$name" || return
        field "$text"
    done
}

# The run of Cylc's that is at the run's place or around it, if any.
op_find_cylc_run() {
    local folder=$run_dir
    while [[ $folder == */cylc-run/* ]]; do
        [[ ! -e $folder/.service/etc && ! -e $folder/.service/db ]] || field "$folder"
        folder=${folder%/*}
    done
}

is_filled() {
    [[ $(ls -A -- "$1/" 2>/dev/null) ]]
}

# find_filled ROOT_NAME/WORKFLOW_ID [SUFFIX BASE]...: those of the run's places that hold anything.
op_find_filled() {
    local tail=$1
    shift
    if [[ -L $run_dir ]] || is_filled "$run_dir"; then field "$run_dir"; fi
    while (($#)); do
        expand_path "$2" || return
        if is_filled "$expanded/$tail$1"; then field "$expanded/$tail$1"; fi
        shift 2
    done
}

# A symlink dir has no run's files above it, only the name of a run root.
is_in_a_run() {
    local folder=$1
    [[ ! $folder =~ /(weir|cylc)-run/.+/(share|work)(/|$) ]] || return 0
    while [[ $folder == /* && ! -d $folder/.service ]]; do folder=${folder%/*}; done
    [[ $folder == /* ]]
}

# refuse_links_into_other_runs ROOT_NAME/WORKFLOW_ID: as `play` does on the scheduler's machine.
refuse_links_into_other_runs() {
    local part link step target place own=()
    for part in share share/cycle work; do
        link=$run_dir/$part
        [[ -L $link ]] || continue
        step=$(readlink -- "$link") target=$(readlink -m -- "$link")
        [[ $step != */"$1/$part" || -L $step ]] || own+=("$target")
        for place in "${own[@]}" "$(readlink -m -- "$run_dir")"; do
            [[ $target/ != "$place"/* ]] || continue 2
        done
        ! is_in_a_run "$target" ||
            fail "$link leads into another run, at $target; replace it with a copy of the data" ||
            return
    done
}

# link_folders ROOT_NAME/WORKFLOW_ID [SUFFIX BASE]...: make the symlink dirs, or their lost targets.
op_link_folders() {
    local tail=$1 link target
    shift
    refuse_links_into_other_runs "$tail" || return
    while (($#)); do
        expand_path "$2" || return
        link=$run_dir$1 target=$expanded/$tail$1
        [[ -e $link ]] || must mkdir -p -- "$target" "${link%/*}" || return
        [[ -e $link ]] || must ln -sn -- "$target" "$link" || return
        shift 2
    done
}

# By renaming, since a running job may be reading an old one. Neighbours share an `mv`.
write_service() {
    local service=$run_dir/.service drafts=$run_dir/.service/new.$machine.$$ file folder=
    local -a folders=() files=() together=()
    while [[ $1 == */ ]]; do folders+=("$service/$1" "$drafts/$1") && shift 2; done
    mkdir -p -- "${folders[@]}" && chmod 700 "$service" || return
    while (($#)); do
        printf %s "$2" >"$drafts/$1" || return
        files+=("$drafts/$1")
        shift 2
    done
    chmod 700 "${files[@]}" || return
    for file in "${files[@]}" ''; do
        if [[ $folder && ${file%/*} != "$folder" ]]; then
            mv -f -- "${together[@]}" "$service${folder#"$drafts"}/" || return
            together=()
        fi
        folder=${file%/*} together+=("$file")
    done
}

# write_service [FOLDER/ '']... [NAME TEXT]...: fill `.service`, in that order.
op_write_service() {
    must write_service "$@"
    rm -rf -- "$run_dir/.service/new.$machine.$$"
}

decode_onto() {
    printf %s "$2" | base64 -d >>"$1"
}

# install [STEP PATH VALUE]...: change the workflow's files. A file is built beside its place.
op_install() {
    local path draft
    while (($#)); do
        path=$run_dir/$2 draft=$run_dir/$2.weir-new
        case $1 in
        remove) must rm -rf -- "$path" ;;
        prune) rmdir -- "$path" 2>/dev/null || true ;;
        folder) must mkdir -p -- "$path" ;;
        link) must ln -sfT -- "$3" "$path" ;;
        begin) { true >"$draft"; } 2>/dev/null || must cp /dev/null "$draft" ;;
        append) must decode_onto "$draft" "$3" ;;
        finish) must chmod "$3" "$draft" && must mv -fT -- "$draft" "$path" ;;
        esac || return
        shift 3
    done
}

op_list_missing() {
    local name
    for name in "$@"; do
        [[ -e $run_dir/$name || -L $run_dir/$name ]] || field "$name"
    done
}

# expect KEY PATH...: what `is_installed` looks for.
op_expect() {
    run_key=$1 essentials=("${@:2}") expected=("${@:2}")
}

op_expect_also() {
    expected=("${essentials[@]}" "$@")
}

say_purged() {
    reply=
    field purged "$1"
    return 1
}

# Answer `purged` if something installed has gone.
is_installed() {
    local name count=$CHECKED_EACH_TIME
    if [[ $run_key ]] && ! { slurp "$run_dir/.service/run-key" && [[ $text == "$run_key"* ]]; }; then
        say_purged .service/run-key
        return
    fi
    if ((SECONDS - checked_at >= CHECK_ALL_SECONDS)); then
        count=${#expected[@]} checked_at=$SECONDS
    fi
    for name in "${expected[@]:0:count}"; do
        [[ -e $run_dir/$name || -L $run_dir/$name ]] || say_purged "$name" || return
    done
}
