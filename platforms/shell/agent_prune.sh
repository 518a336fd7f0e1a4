# shellcheck shell=bash disable=SC2154,SC2034
# The agent's operations that archive a cycle's job logs and remove its work folder.
#
# They may be cut short at any line, and may overlap with a new job or with an earlier attempt that
# outlived its scheduler. So a file is removed only once an archive on disk has it, and only by
# name. No link is followed but the run's symlink dirs. Everything but `op_*` runs in a subshell.

# enter FOLDER: go to a folder of the run, such as `log/job`. Fails if there is none.
enter() {
    local name
    for name in "${1%/*}" "$1"; do
        if [[ -L $top/$name ]] && ! is_own_link "$top/$name"; then
            echo "$top/$name is a link that Weir did not make, and was left as it is" >&2
            exit 1
        fi
    done
    [[ -d $top/$1 ]] || return 1
    cd -- "$top/$1" || exit
}

# Add all that is at or below a path to `files` and `folders`, the innermost folders first.
gather() {
    local entry
    if [[ -L $1 || ! -d $1 ]]; then
        [[ ! -L $1 && ! -e $1 ]] || files+=("$1")
        return 0
    fi
    [[ $dry_run || (-r $1 && -w $1 && -x $1) ]] || chmod u+rwx -- "$1"
    for entry in "$1"/*; do gather "$entry"; done
    folders+=("$1")
}

count_files() {
    local size
    ((${#files[@]})) || return 0
    size=$(printf '%s\0' "${files[@]}" | du -bcl --files0-from=- | tail -n 1)
    printf '%s %s\n' "${#files[@]}" "${size%%[!0-9]*}"
}

has_tar() {
    [[ $(tar --version 2>/dev/null) == *'GNU tar'* ]]
}

# Set `closed` and `others` to the job folders of the cycle that are in `jobs`, and that are not.
find_job_folders() {
    local task folder
    closed=() others=()
    [[ ! -L $1 ]] || return 0
    for task in "$1"/*; do
        [[ -d $task && ! -L $task ]] || continue
        for folder in "$task"/[0-9]*; do
            if [[ ${jobs[all]-}${jobs[${folder#"$1"/}]-} ]]; then
                closed+=("$folder")
            else
                others+=("$folder")
            fi
        done
    done
}

# Write `files` to the cycle's archive, after what it already has.
write_archive() {
    local draft=./.draft-$cycle+$BASHPID-$RANDOM$RANDOM other new
    new=$draft/new.tar
    mkdir -- "$draft" || return
    # An attempt whose draft has been taken away can no longer replace the archive.
    for other in "./.draft-$cycle+"*; do
        [[ $other == "$draft" ]] || mv -- "$other" "$draft" 2>/dev/null
    done
    printf '%s\0' "${files[@]#./}" |
        tar --format=gnu --hard-dereference --no-recursion --no-unquote --null -cf "$new" -T - &&
        tar -df "$new" >&2 &&
        if [[ -e ./$cycle.tar ]]; then
            cp -- "./$cycle.tar" "$draft/all.tar" && tar -Af "$draft/all.tar" "$new" &&
                new=$draft/all.tar
        fi &&
        sync_files "$new" && mv -fT -- "$new" "./$cycle.tar"
    other=$?
    sync_files .
    rm -rf -- "$draft"
    return "$other"
}

archive_logs() {
    local folder latest
    local -a files=() folders=() links=()
    enter log/job || return 0
    refresh "$PWD/$cycle.tar"
    find_job_folders "./$cycle"
    for folder in "${closed[@]}"; do gather "$folder"; done
    if [[ $dry_run ]]; then
        count_files
        return
    fi
    if ((${#files[@]})); then
        write_archive && count_files && in_parts rm -f -- "${files[@]}" || return
    fi
    [[ ! -L ./$cycle ]] || return 0
    in_parts rmdir -- "${folders[@]}" 2>/dev/null
    folders=()
    for folder in "./$cycle"/*; do
        [[ -d $folder && ! -L $folder ]] || continue
        folders+=("$folder")
        for latest in "$folder/NN" "$folder/.NN"; do
            [[ ! -L $latest || -e $latest ]] || links+=("$latest")
        done
    done
    in_parts rm -f -- "${links[@]}"
    in_parts rmdir -- "${folders[@]}" "./$cycle" 2>/dev/null
    return 0
}

# A job's log folder is made before it can start, so this is true of any that uses the work folder.
has_other_jobs() {
    refresh "$top/log/job/$cycle"
    find_job_folders "$top/log/job/$cycle"
    ((${#others[@]}))
}

remove_work() {
    local aside=./.pruned-$cycle+$BASHPID-$RANDOM$RANDOM folder
    local -a files=() folders=()
    enter work && ! has_other_jobs || return 0
    if [[ $dry_run ]]; then
        for folder in "./$cycle" "./.pruned-$cycle+"*; do gather "$folder"; done
        count_files
        return
    fi
    [[ ! -L ./$cycle && ! -e ./$cycle ]] || mv -T -- "./$cycle" "$aside" || return
    if has_other_jobs; then
        mv -T -- "$aside" "./$cycle" 2>/dev/null
        return 0
    fi
    for folder in "./.pruned-$cycle+"*; do gather "$folder"; done
    count_files
    rm -rf --one-file-system -- "./.pruned-$cycle+"*
}

# prune_cycle CYCLE STEPS JOBS: JOBS are those that are closed, a line each, or `all`. For each
# step, print how many files it took and their size.
prune_cycle() {
    local cycle=$1 dry_run='' job status=0
    local -A jobs=()
    local -a closed others
    [[ $2 != *dry-run* ]] || dry_run=yes
    while read -r job; do [[ ! $job ]] || jobs[$job]=yes; done < <(printf '%s\n' "$3")
    [[ $2 != *work* ]] || (remove_work) || status=1
    [[ $2 != *logs* ]] || (archive_logs) || status=1
    return "$status"
}

# discard FOLDER NAME...: of cycles in which no job can start again.
discard() {
    local name dry_run=''
    local -a files folders
    enter "$1" || return 0
    shift
    in_parts rm -rf --one-file-system -- "$@" 2>/dev/null
    for name in "$@"; do
        if [[ -e ./$name ]]; then
            gather "./$name"
            rm -rf --one-file-system -- "./$name" || return
        fi
    done
}

# remove_empty FOLDER NAME...
remove_empty() {
    enter "$1" || return 0
    in_parts rmdir -- "${@:2}" 2>/dev/null
    return 0
}

# list_folder FOLDER
list_folder() {
    local name
    enter "$1" || return 0
    for name in *; do [[ $name == *$'\n'* ]] || printf '%s\n' "$name"; done
}

# in_run RUN_DIR WORKFLOW_ID KEY WHOSE ROOT_NAME FUNCTION ARGUMENT...
# WHOSE is `own` for the scheduler's.
in_run() {
    local top=$1 workflow_id=$2 root_name=$5 found=''
    [[ -d $top ]] || return 0
    [[ $4 == own || ! -e $top/.service/lib/scheduler.sh ]] || return 0
    { read -r found <"$top/.service/run-key"; } 2>/dev/null
    if [[ $found != "$3" || ($4 != own && ! $found) ]]; then
        echo "$top belongs to another run, and was left as it is" >&2
        return 1
    fi
    unset TAR_OPTIONS
    export LC_ALL=C
    shopt -s nullglob dotglob
    "${@:6}"
}

op_in_run() {
    capture '' '' "in_run $(printf '%q ' "$@")"
    field "$captured"
}

op_has_tar() {
    ! has_tar || field yes
}

# list_archive ARCHIVE PATH: a line for each file at or below the path, with the block that it is at.
op_list_archive() {
    [[ -f $1 ]] || refresh "$1"
    [[ -f $1 ]] || return 0
    field "$(LC_ALL=C TAR_OPTIONS='' tar -Rtf "$1" --no-wildcards --no-unquote \
        --quoting-style=literal -- "$2" 2>/dev/null)"
}
