# shellcheck shell=bash disable=SC2154
# The agent's operations on jobs. hosts/interface.py says what each is for.

FEWEST_LINKED_APART=4

placed=() unexecutable=() allowed_at=''
# Where it is not bash, it starts a process in two thirds of the time.
[[ -x /bin/sh ]] && small_shell=/bin/sh || small_shell=$BASH

# Make folders in the run directory. `place` says why if a job's own is missing.
make_folders() {
    # `mkdir -p` tries to create every part of a path, so the paths are kept short.
    trouble=$(exec 2>&1 && cd -P -- "$run_dir" && LC_ALL=C exec mkdir -p -- "$@")
}

# write_job FOLDER INDEX [outputs]: `job.status` is made now, since a reader's "no such file" would
# be cached.
write_job() {
    printf %s "${texts[$2]}" >"$1/job" 3>>"$1/job.status" || return
    [[ ! $3 ]] || true 3>>"$1/job.out" 4>>"$1/job.err"
}

explain_unwritten() {
    if [[ -d $1 ]]; then
        outcome="failed cannot write in $1: $(write_job "$@" 2>&1)"
    else
        outcome="failed in $run_dir, $trouble"
    fi
}

# place JOB INDEX [outputs]: write a job's files, or set `outcome` to why it cannot go ahead.
place() {
    local folder=$run_dir/log/job/$1
    outcome=
    [[ $on_local_disk ]] || true 3<"$folder"
    if [[ -e $folder/claim || -e $folder/owner ]]; then
        outcome=claimed
    elif write_job "$folder" "$2" "$3"; then
        placed+=("$folder")
    else
        explain_unwritten "$folder" "$2" "$3"
    fi
    show_life
}

# Point each task's NN at the job that has been placed.
link_latest() {
    local folder link
    local -a first_links=()
    for folder in "${placed[@]}"; do
        link=${folder%/*}/NN
        if ((${#placed[@]} >= FEWEST_LINKED_APART)) && [[ $folder == */01 && ! -L $link ]]; then
            first_links+=("$link")
        else
            LC_ALL=C ln -sfn "${folder:${#link}-2}" "$link"
            show_life
        fi
    done
    unexecutable+=("${placed[@]/%//job}") placed=()
    ((${#first_links[@]})) || return 0
    # These replace nothing, so they may come late, and the next request need not wait for them.
    # shellcheck disable=SC2016
    LC_ALL=C "$small_shell" -c 'for link; do command ln -sT 01 "$link"; done' sh \
        "${first_links[@]}" >/dev/null &
    disown $!
} </dev/null 2>/dev/null

allow_execution() {
    in_parts chmod +x -- "${unexecutable[@]}"
    unexecutable=() allowed_at=$SECONDS
} </dev/null 2>/dev/null

# A launched job file is executable only for people's sake, so a second's worth share a process.
finish_launched() {
    ((${#placed[@]} == 0)) || link_latest
    if ((${#unexecutable[@]})) && [[ $allowed_at != "$SECONDS" ]]; then allow_execution; fi
}

explain_unclaimed() {
    refresh "$1"
    if [[ -e $1 || -L $1 ]]; then
        outcome=claimed
    else
        outcome="failed $({ true >"$1.test"; } 2>&1)"
    fi
}

# claim JOB [TEXT]: create a job's claim and add it to `claims`, or set `outcome`.
claim() {
    local file=$run_dir/log/job/$1/claim
    set -C
    if is_sealed "$1"; then
        outcome=claimed
    elif true 3>"$file"; then
        [[ ! ${2-} ]] || printf '%s\n' "$2" >>"$file"
        claims+=("$file")
    else
        explain_unclaimed "$file"
    fi
    set +C
}

# stage COUNT FOLDER... JOB..., with the jobs' files as texts.
op_stage() {
    local job index=0
    is_installed || return
    make_folders "${@:2:$1}"
    for job in "${@:$1+2}"; do
        place "$job" $((index++))
        field "$outcome"
    done 2>/dev/null
    link_latest
    allow_execution
}

# claim_all COUNT FOLDER... JOB...: place and claim the jobs, and set `outcomes`.
claim_all() {
    local job
    local -a claims=()
    make_folders "${@:2:$1}"
    outcomes=()
    for job in "${@:$1+2}"; do
        place "$job" "${#outcomes[@]}" outputs
        [[ $outcome ]] || claim "$job"
        outcomes+=("$outcome")
    done 2>/dev/null
    sync_files "${claims[@]}"
}

# For a job that has ended already. What it left running is known by its start time.
identify_by_owner() {
    if slurp "$1/owner" && [[ $text == "$! "*$'\n' ]]; then
        outcome=${text%$'\n'}
    else
        outcome="$! 0 $boot $machine"
    fi
}

# write_receipt FOLDER: for the job that has just been started. It also sets `outcome`.
write_receipt() {
    local stat=
    read -r -N 1024 stat <"/proc/$!/stat"
    # Its name is that of bash or `timeout`, so this can be quicker than `read_process`.
    # shellcheck disable=SC2086
    set -- "$1" ${stat#*) }
    if [[ ${21-} ]]; then outcome="$! ${21} $boot $machine"; else identify_by_owner "$1"; fi
    printf '%s\n' "$outcome" >"$1/receipt"
} 2>/dev/null

# start KEPT FOLDERS JOB COMMAND [keep]: start a claimed job in a process group of its own.
start() {
    local folder=$run_dir/log/job/$3
    set -m
    {
        [[ ! $1$2$users_locale ]] || use_environment "$1" "$2"
        # shellcheck disable=SC2086
        exec $4 "$folder/job"
    } </dev/null >>"$folder/job.out" 2>>"$folder/job.err" &
    set +m
    [[ ${5-} ]] || disown $! 2>/dev/null
    write_receipt "$folder"
    outcome="started $outcome"
    show_life
}

# launch KEPT FOLDERS COUNT FOLDER... JOB...: the texts are the jobs' files, then their commands.
op_launch() {
    local job index=0
    local -a outcomes
    is_installed || return
    # Having claimed, start, though the link may break: a bare claim costs the job its number.
    trap true HUP PIPE
    claim_all "${@:3}"
    for job in "${@:$3+4}"; do
        outcome=${outcomes[index]}
        [[ $outcome ]] || start "$1" "$2" "$job" "${texts[${#outcomes[@]} + index]}"
        outcomes[index++]=$outcome
    done
    trap - HUP PIPE
    field "${outcomes[@]}"
}

# claim COUNT FOLDER... JOB...: the first half of a launch, for jobs that start elsewhere.
op_claim() {
    local -a outcomes
    is_installed || return
    claim_all "$@"
    field "${outcomes[@]}"
}

# submit KEPT FOLDERS COMMAND JOB...: claim the jobs, run the command and keep its reply.
op_submit() {
    local job index=0
    local -a claims=() jobs=("${@:4}")
    # Having begun, finish: the receipt is what the next agent goes by.
    trap '' HUP TERM
    outcome=
    for job in "${jobs[@]}"; do
        if ((${#jobs[@]} > 1)); then claim "$job" "${jobs[0]} $((index++))"; else claim "$job"; fi
        if [[ $outcome ]]; then
            in_parts rm -f -- "${claims[@]}"
            field "$outcome" ''
            return
        fi
    done 2>/dev/null
    sync_files "${claims[@]}"
    capture "$1" "$2" "$3"
    for job in "${jobs[@]}"; do
        { printf '%s' "$captured" >"$run_dir/log/job/$job/receipt"; } 2>/dev/null
    done
    field '' "$captured"
}

op_unclaim() {
    cd "$run_dir/log/job" && in_parts rm -f -- "${@/%//receipt}" "${@/%//claim}"
}

# Read what a background job's `owner` said, from the copy that outlasts its folder.
read_lost_owner() {
    local file found=$kind folder=$run_dir/.service/started
    [[ $on_local_disk ]] || refresh "$folder/."
    for file in "$folder/${1%%/*}@"*; do
        read_fresh "$file" || return
        [[ $kind == file ]] || continue
        if [[ $'\n'$text =~ $'\n'"1 $1 "([^$'\n']*$'\n') ]]; then
            text=${BASH_REMATCH[1]}
            return 0
        fi
    done
    kind=$found
}

op_evidence() {
    local name claim
    for name in claim receipt owner; do
        read_fresh "$run_dir/log/job/$1/$name" || return
        [[ $name != claim ]] || claim=$kind
        if [[ $name == owner && $kind != file && $claim == missing ]]; then
            read_lost_owner "$1" || return
        fi
        case $kind in
        file) field "+$text" ;;
        folder) field +void ;;
        missing) field '' ;;
        esac
    done
}

# Make `owner` a folder: one step, which a starting job either beats or loses to.
op_void() {
    local owner=$run_dir/log/job/$1/owner
    is_installed || return
    trouble=$(LC_ALL=C exec mkdir -p -- "$owner" 2>&1) && sync_files "$owner"
    op_evidence "$1" || return
    # The file server's word counts for more than a look.
    [[ $kind != missing || $trouble != */owner?': File exists' ]] ||
        fail "$owner exists, and cannot be read yet"
}

# A job is not kept waiting for this, so a full disk is passed over.
op_seal() {
    local started=$run_dir/.service/started
    [[ ! -d $started ]] || LC_ALL=C mkdir -p -- "$started/${1%%/*}@.sealed/${1#*/}" 2>/dev/null
}

is_sealed() {
    local seals=$run_dir/.service/started/${1%%/*}@.sealed
    [[ $on_local_disk ]] || { true <"${seals%/*}"; } 2>/dev/null
    [[ -d $seals ]] || return
    [[ $on_local_disk ]] || refresh "$seals/${1#*/}"
    [[ -d $seals/${1#*/} ]]
}

# read_status JOB OFFSET BYTES
op_read_status() {
    read_fresh "$run_dir/log/job/$1/job.status" $(($2 + $3)) && field "${text:$2}"
}

# last_errors JOB BYTES
op_last_errors() {
    local file=$run_dir/log/job/$1/job.err
    [[ $on_local_disk ]] || refresh "$file"
    field "$(tail -c "$2" -- "$file" 2>/dev/null)"
}

# survey [JOB PID START]...: the sizes of the status files, then the jobs whose process has ended.
# `wc` opens each file, where `stat` would be answered from a cache.
op_survey() {
    local -a files=() ended=()
    while (($#)); do
        files+=("$1/job.status")
        [[ ! $2 ]] || is_alive "$2" "$3" || ended+=("$1")
        shift 3
    done
    field "$(cd "$run_dir/log/job" 2>/dev/null && in_parts wc -c -- "${files[@]}" 2>/dev/null)"
    field "${ended[@]}"
}

op_check_installed() {
    is_installed
}

# probe JOB PID START
op_probe() {
    probe "$run_dir/log/job/$1" "$2" "$3"
    field "$life"
}

# signal JOB PID START NAME
op_signal() {
    find_members "$run_dir/log/job/$1" "$2" "$3" && signal_members "$4" "$2" "$3"
}

# mark JOB NAME: create an empty file in the job's folder.
op_mark() {
    must touch -- "$run_dir/log/job/$1/$2"
}

# Become a hook, unless another has. It runs apart from whoever asked.
run_hook() {
    local pid=$BASHPID status
    set +m -C
    true >"$1.claim" || exit
    trap '' HUP
    read_process "$pid"
    ulimit -Sx $((TAG_BASE | fields[19] << 22 | pid))
    until echo "$pid ${fields[19]} $boot" >|"$1.claim"; do sleep 1; done
    sync_files "$1.claim"
    use_environment '' ''
    bash -l -c "$2" >>"$1.log" 2>&1
    status=$?
    until echo "$status" >|"$1.status" || [[ ! -e $1.claim ]]; do sleep 1; done
}

# hook JOB NAME SCRIPT
op_hook() {
    local file=$run_dir/log/job/$1/$2 pid start born
    if ! slurp "$file.claim"; then
        read_fresh "$file.claim" || return
        if [[ $kind == missing ]]; then
            [[ $3 ]] || { field gone && return; }
            [[ -d ${file%/*} ]] || mkdir -p "${file%/*}"
            set -m
            (run_hook "$file" "$3") </dev/null >/dev/null 2>&1 &
            set +m
            disown $! 2>/dev/null
        fi
    fi
    # Alive first, status second: the other order would call a hook lost that ended in between.
    if ! { read -r pid start born <"$file.claim"; } 2>/dev/null; then
        field claimed
    elif [[ $born == "$boot" ]] && is_alive "$pid" "$start"; then
        field running
    elif ! read_fresh "$file.status"; then
        return
    elif [[ $text ]]; then
        field "${text%$'\n'}"
    elif [[ $born == "$boot" ]] && find_members "$file" "$pid" "$start"; then
        field running
    else
        field gone
    fi
}
