# shellcheck shell=bash
# Finds every process of a job, for the agent and for a job that has failed.
# hosts/census.py gives the rules, and does the same on the scheduler's machine.

TAG_BASE=$((1 << 62))
MOST_ROUNDS=20

declare -A labels=() starts=() groups=() by_label=() by_leader=() known=() members=()
census_at=-2
# Processes that began before this tick are passed over.
census_since=0
# No job that is asked about began before this one.
census_floor=0

# Set `fields` to what /proc says of a process after its name:
# 0 state, 1 parent, 2 group, 3 session, 17 threads, 19 start.
read_process() {
    local stat=
    { read -r -N 1024 stat <"/proc/$1/stat"; } 2>/dev/null
    # The name may hold anything. Bash takes ten times as long to cut with ##.
    while [[ $stat == *') '* ]]; do stat=${stat#*) }; done
    # shellcheck disable=SC2206
    fields=($stat)
    [[ $stat ]]
}

# A process whose first thread has ended shows as a zombie while its others run.
has_life() {
    [[ ${fields[0]} != [ZX] ]] || ((fields[17] > 1))
}

# is_alive PID START
is_alive() {
    read_process "$1" && [[ ${fields[19]} == "$2" ]] && has_life
}

# Set `label` to what the process itself shows, and `file` to the job file that it runs, or `tagged`.
read_label() {
    local text='' word
    local -a words=()
    label='' file=''
    read -r -N 4096 text <"/proc/$1/limits"
    if [[ $text =~ Max\ file\ locks\ +([0-9]{19}) ]] && ((BASH_REMATCH[1] >= TAG_BASE)); then
        label=${BASH_REMATCH[1]} file=tagged
        return
    fi
    while ((${#words[@]} < 8)) && IFS= read -r -d '' word; do
        words+=("$word")
    done <"/proc/$1/cmdline"
    case " ${words[*]}" in
    *' bash -l '*/job) file=${words[${#words[@]} - 1]} ;;
    ' bash '*'/job chosen') file=${words[1]} ;;
    esac
    if [[ " ${words[*]:0:4}" == *' -m workflow.scheduler.'* ]]; then
        label=scheduler
    elif [[ $file == /*/job ]]; then
        label=${file%/job}
    else
        file=
        while IFS= read -r -d '' word; do
            [[ $word != CYLC_TASK_LOG_DIR=* ]] || { label=${word#*=} && break; }
        done <"/proc/$1/environ"
    fi
} 2>/dev/null

# Add a process to the tables. Fails if it ended before it could be read.
count_process() {
    local label file parent
    local -a fields
    labels[$1]=
    if ((EUID)) && [[ ! -O /proc/$1 ]]; then
        [[ -e /proc/$1 ]]
        return
    fi
    read_process "$1" || return
    ((fields[19] >= census_since)) || return 0
    read_label "$1"
    parent=${fields[1]}
    if [[ ! $file ]] && ((parent)); then
        [[ ${labels[$parent]+counted} ]] || count_process "$parent"
        [[ $label && ${labels[$parent]} != scheduler ]] || label=${labels[$parent]}
    fi
    labels[$1]=$label starts[$1]=${fields[19]} groups[$1]=${fields[2]}
    [[ ! $label ]] || by_label[$label]+=" $1"
    by_leader[${fields[2]}]+=" $1"
    by_leader[${fields[3]}]+=" $1"
    [[ $label ]] || is_alive "$1" "${fields[19]}"
}

count_new_processes() {
    local entry status=0
    for entry in /proc/[0-9]*; do
        [[ ${labels[${entry#/proc/}]+counted} ]] || count_process "${entry#/proc/}" || status=1
    done
    return "$status"
}

# find_candidates FOLDER PID START: set `members` to the start of each, dead or alive, by ID.
find_candidates() {
    local pid entry label file tag=$((TAG_BASE | $3 << 22 | $2))
    members=()
    for entry in ${known[$2.$3]-}; do members[${entry%.*}]=${entry#*.}; done
    for pid in ${by_label[$1]-} ${by_label[$tag]-}; do
        # It may have become a scheduler since it was counted.
        read_label "$pid"
        [[ $file != tagged || $label == "$tag" ]] || continue
        ((starts[$pid] < $3)) || members[$pid]=${starts[$pid]}
    done
    if read_process "$2" && [[ ${fields[19]} == "$3" ]]; then members[$2]=$3; fi
    # The leader's ID may have passed to a stranger, so its group counts only with a witness.
    for entry in ${by_leader[$2]-}; do
        if [[ ${members[$entry]-} == "${starts[$entry]}" ]]; then
            for pid in ${by_leader[$2]}; do members[$pid]=${starts[$pid]}; done
            break
        fi
    done
}

# find_members FOLDER PID START [SPARED...]: set `members` to the live ones, and
# `candidates` to the IDs of those and of the dead. It fails only on proof that there is none.
find_members() {
    local round complete pid checked='' since=$(($3 > census_floor ? $3 : census_floor))
    if ((SECONDS - census_at > 1 || since < census_since)); then
        # Mostly one job is asked about. If an older one follows, count for all.
        census_since=$((SECONDS - census_at > 1 ? since : census_floor))
        labels=() starts=() groups=() by_label=() by_leader=()
        count_new_processes
        census_at=$SECONDS
    fi
    for ((round = 0; round < MOST_ROUNDS; round++)); do
        complete=yes
        count_new_processes || complete=
        find_candidates "$@"
        for pid in "${@:4}"; do unset "members[$pid]"; done
        candidates=${!members[*]}
        unset "known[$2.$3]"
        for pid in $candidates; do
            if is_alive "$pid" "${members[$pid]}"; then
                known[$2.$3]+=" $pid.${members[$pid]}"
            else
                unset "members[$pid]"
            fi
        done
        ((${#members[@]} == 0)) || return 0
        # One that has ended since the listing may have forked first.
        [[ ! $complete || $candidates != "$checked" ]] || return 1
        checked=$candidates
    done
}

# probe FOLDER PID START: set `life` to `alive`, `leaderless` or `gone`.
# shellcheck disable=SC2034
probe() {
    if is_alive "$2" "$3"; then
        life=alive
    elif find_members "$@"; then
        life=leaderless
    else
        life=gone
    fi
}

# Whether a process that is no candidate lives in the group.
has_stranger() {
    local pid
    for pid in ${by_leader[$1]}; do
        [[ ${groups[$pid]} == "$1" && " $candidates " != *" $pid "* ]] || continue
        is_alive "$pid" "${starts[$pid]}" && return
    done
    return 1
}

# signal_members NAME PID START [SPARED...], after `find_members`.
# A group goes at once, so that none of it can fork out of reach.
signal_members() {
    local pid group first='' tag=$((TAG_BASE | $3 << 22 | $2))
    local -A seen=() whole=()
    local -a targets=()
    for pid in $candidates; do
        [[ ${labels[$pid]-} != "$tag" ]] || seen[${groups[$pid]}]=yes
    done
    for group in "${!seen[@]}"; do
        if ((group > 1 && group != $2)) && ! has_stranger "$group"; then
            whole[$group]=yes
            targets+=("-$group")
        fi
    done
    for pid in "${!members[@]}"; do
        is_alive "$pid" "${members[$pid]}" || continue
        # The wrapper first, so that it records the signal and not its script's failure.
        if [[ ${fields[2]} == "$2" && ! ${4-} ]]; then
            first=-$2
        elif [[ ! ${whole[${fields[2]}]-} ]]; then
            targets+=("$pid")
        fi
    done
    builtin kill -s "$1" -- ${first:+"$first"} "${targets[@]}"
    builtin kill -s CONT -- ${first:+"$first"} "${targets[@]}"
} 2>/dev/null

# end_members FOLDER PID START [SPARED...]: TERM, then KILL. Fails if some are left.
end_members() {
    local began=$SECONDS name=TERM LC_ALL=C
    while find_members "$@"; do
        ((SECONDS - began < 10)) || return 1
        # Sooner than `timeout` would kill the caller.
        ((SECONDS - began < 4)) || name=KILL
        [[ ! $name ]] || signal_members "$name" "${@:2}"
        name=
        command sleep 0.05
    done
}
