# shellcheck shell=bash
# The keeper of one node of an allocation. It starts an agent for each link, so that jobs are its
# descendants: they outlive the link's step, and Slurm ends them with the allocation.
#
# It reads lines from its pipe, and answers allocation.sh on its output.

set +p +o posix
export -n SHELLOPTS BASHOPTS

# An agent stays until its last job has ended.
serve() {
    local link=$pipes/$1
    trap true HUP INT TERM
    # Neither pipe blocks in opening, even if the link's step has gone.
    (
        # shellcheck disable=SC2094
        exec 4<>"$link.in" <"$link.in" 4<>"$link.out" >"$link.out" 3>&- 4>&-
        eval "exec $2"
    )
    rm -f "$link.in" "$link.out"
    echo served >&3
}

read_start() {
    local stat=
    read -r -N 1024 stat <"$1/stat"
    # shellcheck disable=SC2086
    set -- ${stat##*) }
    start=${20-}
    [[ $start ]]
}

# Without cgroups, Slurm misses a process whose parent has gone, such as a script that ignores TERM.
end_orphans() {
    local entry word marks start own_start LC_ALL=C
    read_start /proc/$$
    own_start=$start
    for entry in /proc/[0-9]*; do
        marks=0
        # An environment is slow to read, and what is older than the keeper is none of its own.
        if ! { [[ -O $entry ]] && read_start "$entry" && ((start >= own_start)); }; then continue; fi
        while IFS= read -r -d '' word; do
            case $word in
            "WEIR_KEEPER_PIPE=$WEIR_KEEPER_PIPE" | "SLURM_JOB_ID=$SLURM_JOB_ID") ((++marks)) ;;
            esac
        done <"$entry/environ"
        ((marks < 2)) || { kill -KILL "${entry#/proc/}" && found=yes; }
    done
} 2>/dev/null

make_pipes() {
    pipes=$(mktemp -d "$1/weir-keeper.XXXXXX") && mkfifo -m 600 "$pipes/keeper"
}

# Not every shared file system has pipes.
make_pipes "$WEIR_ALLOCATION_DIR" 2>/dev/null || make_pipes /tmp || exit
exec 3<>"$pipes/keeper"
export WEIR_KEEPER_PIPE=$pipes/keeper WEIR_KEEPER_PID=$$
trap 'rm -rf "$pipes"' EXIT
trap 'echo signalled >&3' HUP INT TERM

bound=-
if [[ ${SLURM_CPU_BIND_LIST-} ]]; then
    while read -r key value; do
        [[ $key != Cpus_allowed_list: ]] || bound=$value
    done </proc/$$/status
fi
echo "node $SLURMD_NODENAME $bound ${CUDA_VISIBLE_DEVICES:--} $pipes"

{ read -r word && echo "$word" >&3; } <&0 >/dev/null 2>&1 &
agents=0 leaving='' status=0
until [[ $leaving ]] && ((agents == 0)); do
    read -r -u 3 word link command || continue
    case $word in
    link)
        ((status == 0)) || continue
        ((agents++)) || echo busy
        set -m
        serve "$link" "$command" </dev/null >/dev/null &
        set +m
        disown $!
        ;;
    served) ((--agents)) || echo idle ;;
    dismiss) echo dismissed ;;
    leave) leaving=yes ;;
    signalled)
        leaving=yes status=1
        rm -f "$pipes/keeper"
        ;;
    esac
done
# One may have forked meanwhile.
for _ in 1 2 3 4 5; do
    found=
    end_orphans
    [[ $found ]] || break
done
exit "$status"
