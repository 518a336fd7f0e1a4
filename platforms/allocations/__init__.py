"""Many tasks inside one Slurm job. docs/allocations.md has the rules."""
