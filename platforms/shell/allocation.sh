# shellcheck shell=bash disable=SC2154
# The script of an allocation's own job. It starts a keeper on each node, and passes on what they
# say as the job's messages, which allocations/script.py reads.

# A scheduler needs this long to reach the first keeper, however short the idle timeout.
FIRST_LINK_SECONDS=30

say() {
    weir_set_time
    weir_record "CYLC_MESSAGE=$weir_time|INFO|$*"
    weir_ring "$weir_bell"
}

describe() {
    local line
    while read -r line; do
        if [[ $line =~ (^|\ )EndTime=([0-9]+)(\ |$) ]]; then
            say ends "${BASH_REMATCH[2]}"
        elif [[ $line =~ ^Nodes=([^ ]+)\ CPU_IDs=([0-9,-]+) ]]; then
            say cores "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"
        fi
    done < <(SLURM_TIME_FORMAT=%s scontrol --details show job "$SLURM_JOB_ID")
}

# Each keeper then exits as soon as it has no link and no job, so nothing is cut short.
leave() {
    [[ ! $leaving ]] || return
    leaving=yes
    say leaving
    echo leave >&"$to_keepers"
}

set +eu +o pipefail
((${SLURM_RESTART_COUNT:-0} == 0)) || exit 255
export WEIR_ALLOCATION_DIR=$CYLC_TASK_LOG_DIR WEIR_ALLOCATION_ID=$SLURM_JOB_ID
WEIR_ALLOCATION_NODES=$(scontrol show hostnames "$SLURM_JOB_NODELIST")
export WEIR_ALLOCATION_NODES
coproc keepers {
    # From a profile, these would garble what keepers say, end them early or hide their GPUs.
    unset SLURM_{LABELIO,STDINMODE,STDOUTMODE,STDERRMODE,TIMELIMIT,NO_KILL,STEP_GRES}
    exec srun --job-name=weir-keeper --overlap --unbuffered --export=ALL --input=all \
        --kill-on-bad-exit=1 --wait=0 --mpi=none --nodes="$SLURM_JOB_NUM_NODES" \
        --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --cpus-per-task="$cores" \
        bash -p "$WEIR_ALLOCATION_DIR/keeper"
}
step=$!
exec {from_keepers}<&"${keepers[0]}" {to_keepers}>&"${keepers[1]}"
trap '' PIPE
describe

busy=0 joined=0 leaving='' patience=$((idle_seconds > FIRST_LINK_SECONDS ? idle_seconds : FIRST_LINK_SECONDS))
while true; do
    timeout=()
    [[ $busy != 0 || $leaving ]] || ((joined < SLURM_JOB_NUM_NODES)) || timeout=(-t "$patience.1")
    read -r "${timeout[@]}" -u "$from_keepers" word rest
    status=$?
    ((status == 0 || status > 128)) || break
    ((status == 0)) || word=dismissed
    case $word in
    node)
        say node "$rest"
        ((++joined < SLURM_JOB_NUM_NODES)) || say ready
        ;;
    busy) busy=$((busy + 1)) patience=$idle_seconds ;;
    idle) busy=$((busy - 1)) ;;
    dismissed) leave ;;
    esac
done
# Above 128, the scheduler waits for Slurm's word that every node has been cleared.
wait "$step" && [[ $leaving ]] || exit 255
