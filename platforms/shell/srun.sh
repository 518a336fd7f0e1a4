#!/bin/bash -p
# The `srun` of a job in an allocation: Slurm's own, kept off the nodes that the job was not granted.

others=
# A batch job that the task submits inherits its PATH.
[[ ${SLURM_JOB_ID-} == "$WEIR_ALLOCATION_ID" ]] || WEIR_ALLOCATION_NODES=
for node in $WEIR_ALLOCATION_NODES; do
    [[ " $WEIR_SHARES" == *" $node:"* ]] || others+=,$node
done
mapfile -t programs < <(type -ap srun)
for program in "${programs[@]}"; do
    [[ $program -ef $0 ]] || exec "$program" --job-name="$CYLC_TASK_JOB" \
        ${others:+"--exclude=${others#,}"} "$@"
done
echo 'srun: command not found' >&2
exit 127
