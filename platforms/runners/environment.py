"""Keeps the submitter's environment from changing a job."""

from __future__ import annotations

from collections.abc import Iterable

# Settings of the clients, which a job's own variables lie among.
SLURM_SETTINGS = (
    "SLURM_CLUSTERS|SLURM_CONF|SLURM_CONF_SERVER|SLURM_JWT|SLURM_MPI_TYPE|SLURM_SACK_SOCKET"
    "|SLURM_TIME_FORMAT|SLURM_UMASK"
)
# A scheduler that runs inside a batch job would pass that job's identity, size and devices on.
LEAVE_ENCLOSING_JOB = f"""\
if [[ ${{SLURM_JOB_ID-}}${{PBS_JOBID-}}${{LSB_JOBID-}}${{SGE_JOB_SPOOL_DIR-}} ]]; then
    for name in ${{!SLURM_@}} ${{!SLURMD_@}} ${{!PMI_@}} ${{!PMIX_@}}; do
        case $name in {SLURM_SETTINGS}) ;; *) unset "$name" ;; esac
    done
    unset {{CUDA,ROCR}}_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK SRUN_DEBUG
    unset TMPDIR NCPUS OMP_NUM_THREADS ${{!PBS_ARRAY@}} ${{!PBS_O_@}} PBS_{{JOBID,NODEFILE}}
    unset LSB_{{JOBID,JOBINDEX,HOSTS,MCPU_HOSTS}} ${{!LSB_DJOB_@}} SGE_JOB_SPOOL_DIR PE_HOSTFILE
fi"""

# srun takes most of its options from variables, and one such as SLURM_LABELIO would garble a link.
PLAIN_SRUN = f"""\
for name in ${{!SLURM_@}} ${{!SRUN_@}}; do
    case $name in {SLURM_SETTINGS}) ;; *) unset "$name" ;; esac
done"""

# Weir relies on its own values for these, or on there being none.
SBATCH_ALWAYS = (
    "unset SBATCH_{ARRAY_INX,ERROR,JOB_NAME,OPEN_MODE,OUTPUT,WAIT} "
    "${!SLURM_ARRAY_@} SLURM_RESTART_COUNT"
)
# Only sbatch reads the first. squeue reads the second, and the job sees it under any `--export`.
SLURM_CLUSTERS = (
    "if [[ ${SBATCH_CLUSTERS-} ]]; then export SLURM_CLUSTERS=$SBATCH_CLUSTERS; fi; "
    "unset SBATCH_CLUSTERS"
)
MEMORY = ("SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU")
GPUS = ("SBATCH_GPUS", "SBATCH_GPUS_PER_NODE", "SBATCH_GPUS_PER_TASK")
REQUEUE = ("SBATCH_REQUEUE", "SBATCH_NO_REQUEUE")
# From sbatch(1): the variables that are not simply named after their option, and its rivals.
SBATCH_VARIABLES = {
    "--cluster": ("SLURM_CLUSTERS",),
    "--clusters": ("SLURM_CLUSTERS",),
    "--cpus-per-task": ("SBATCH_CPUS_PER_GPU",),
    "--gpus": GPUS,
    "--gpus-per-node": GPUS,
    "--gpus-per-task": GPUS,
    "--hint": ("SLURM_HINT",),
    "--mem": MEMORY,
    "--mem-per-cpu": MEMORY,
    "--mem-per-gpu": MEMORY,
    "--no-requeue": REQUEUE,
    "--oversubscribe": ("SBATCH_EXCLUSIVE",),
    "--requeue": REQUEUE,
    "--switches": ("SBATCH_REQ_SWITCH", "SBATCH_WAIT4SWITCH"),
    "--time": ("SBATCH_TIMELIMIT",),
}


def for_sbatch(options: Iterable[str]) -> str:
    """A variable beats a directive, so unset those for the long options that a job has."""
    names = set[str]()
    for option in options:
        names.update(SBATCH_VARIABLES.get(option, ()))
        name = "SBATCH_" + option.removeprefix("--").replace("-", "_").upper()
        if name.isascii() and name.isidentifier():
            names.add(name)
    return "\n".join([SBATCH_ALWAYS, SLURM_CLUSTERS, " ".join(["unset", *sorted(names)])])
