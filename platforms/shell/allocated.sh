# shellcheck shell=bash
# Sourced by a job in an allocation. Slurm's variables then describe the job's grant, as if that
# were a batch job of one task a node, and `srun` keeps to it.

for weir_name in ${!SLURM_STEP@} ${!SLURM_CPU_BIND@} ${!SLURM_SRUN_@} ${!SLURM_MEM_@}; do
    unset "$weir_name"
done
unset SLURM_{DISTRIBUTION,EXPORT_ENV,GTIDS,KILL_BAD_EXIT,MPI_TYPE,NTASKS_PER_NODE,TASK_PID}
unset SLURM_{TRES_PER_TASK,UNBUFFEREDIO} SLURMD_DEBUG
export SLURM_JOB_NODELIST=$WEIR_NODES SLURM_NODELIST=$WEIR_NODES
export SLURM_JOB_NUM_NODES=$1 SLURM_NNODES=$1 SLURM_NTASKS=$1 SLURM_NPROCS=$1
export SLURM_CPUS_PER_TASK=$2 SLURM_CPUS_ON_NODE=$2 SLURM_NODEID=0 SLURM_PROCID=0
export SLURM_JOB_CPUS_PER_NODE=$2 SLURM_TASKS_PER_NODE=1
(($1 == 1)) || SLURM_JOB_CPUS_PER_NODE+="(x$1)" SLURM_TASKS_PER_NODE+="(x$1)"
# As variables, these hold even for an `srun` that is called by its full path.
export SLURM_OVERLAP=1 SLURM_TASK_PROLOG=$WEIR_ALLOCATION_DIR/confine
export PATH=$WEIR_ALLOCATION_DIR/bin:$PATH

# A function too, since a module that the script loads may put Slurm first on PATH.
srun() {
    "$WEIR_ALLOCATION_DIR/bin/srun" "$@"
}
