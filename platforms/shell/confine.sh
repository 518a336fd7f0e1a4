#!/bin/bash -p
# Slurm runs this before each task of a step that a job in an allocation starts (srun's
# --task-prolog). It pins the task to the job's cores on this node, or refuses it.

refuse() {
    # Slurm drops what this script prints as an error.
    echo "srun: error: $1; ask for more under [[[resources]]]" >>"$CYLC_TASK_LOG_DIR/job.err"
    kill -KILL "$SLURM_TASK_PID"
    exit 1
}

# A batch job that the task submits inherits its variables, and `srun --export=NONE` drops them.
[[ ${WEIR_SHARES-} && $SLURM_JOB_ID == "$WEIR_ALLOCATION_ID" ]] || exit 0
[[ " $WEIR_SHARES" =~ \ "$SLURMD_NODENAME":([0-9,]+):([0-9,]*) ]] ||
    refuse "$CYLC_TASK_JOB was granted $WEIR_NODES, and not $SLURMD_NODENAME"
cores=${BASH_REMATCH[1]} gpus=${BASH_REMATCH[2]}
IFS=, read -ra ids <<<"$cores"
read -ra shares <<<"$WEIR_SHARES"
((SLURM_NTASKS <= ${#ids[@]} * ${#shares[@]} && SLURM_LOCALID < ${#ids[@]})) ||
    refuse "$CYLC_TASK_JOB was granted ${#ids[@]} cores on each of $WEIR_NODES, too few for this step"
[[ ! -d /sys/devices/system/cpu/cpu${ids[${#ids[@]} - 1]} ]] ||
    taskset -pc "$cores" "$SLURM_TASK_PID" >/dev/null 2>&1
echo "export WEIR_NODE=$SLURMD_NODENAME"
echo "export WEIR_CORES=$cores"
echo "export CUDA_VISIBLE_DEVICES=$gpus"
