"""Submit like jobs as one Slurm array, and keep the elements from acting on each other.

The last element to start keeps the array's own ID, by which `scancel` and `scontrol` reach every
element. So the array has a spare last element that runs nothing. After `sbatch`, each other element
is given its own name, which also gives it its own record and ID, and the spare is cancelled.
If that step is cut short, no job has the array's ID or name, and the spare exits when it starts.
"""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from platforms.runners import commands, slurm_directives
from platforms.runners.base import Submission
from platforms.runners.directives import Directive

SPARE_ELEMENTS = 1
# Reads sbatch's output, in `said`, in the two forms that `read_submit` knows.
READ_ID = """\
array= cluster=
while read -r line; do
    if [[ $line =~ ^Submitted\\ batch\\ job\\ ([0-9]+)(\\ on\\ cluster\\ (.+))?$ ]]; then
        array=${BASH_REMATCH[1]} cluster=${BASH_REMATCH[3]}; break
    elif [[ $line =~ ^([0-9]+)(\\;(.+))?$ ]]; then
        array=${BASH_REMATCH[1]} cluster=${BASH_REMATCH[3]}
    fi
done <<<"$said\""""


def array_name(first_name: str) -> str:
    return f"{first_name}.array"


def folder_of(first: Submission) -> str:
    """Not the first job's own folder, which may be tidied away while other elements wait."""
    return f"{PurePosixPath(first.job_dir).parents[3]}/arrays/{first.name}"


def prepare(jobs: Sequence[Submission], shared_lines: Sequence[str]) -> str:
    """Bash that writes the array's script, `job` in its folder.

    Slurm writes why it ended a job to the error file, whose name can only vary by index. So the
    folder holds a link to each job's `job.err`.
    """
    folder = folder_of(jobs[0])
    errors = f"{slurm_directives.literal_pattern(folder)}/%a.err"
    own = slurm_directives.own(array_name(jobs[0].name), "/dev/null", errors)
    own.append(Directive("--array", f"0-{len(jobs) - 1 + SPARE_ELEMENTS}"))
    script = [
        "#!/bin/bash",
        *map(slurm_directives.line, own),
        *shared_lines,
        "folders=(",
        *(shlex.quote(job.job_dir) for job in jobs),
        ")",
        "folder=${folders[SLURM_ARRAY_TASK_ID]}",
        "[[ $folder ]] || exit 0",
        'exec >> "$folder/job.out"',
        commands.run_script('"$folder/job"'),
    ]
    steps = [
        shlex.join(["mkdir", "-p", folder]),
        *(
            shlex.join(["ln", "-sf", job.err, f"{folder}/{index}.err"])
            for index, job in enumerate(jobs)
        ),
        commands.write_file(f"{folder}/job", "\n".join(script) + "\n"),
    ]
    return "".join(f"{step} || exit 1\n" for step in steps)


def submit_and_separate(sbatch: str, jobs: Sequence[Submission]) -> str:
    """Bash whose output and exit status are those of `sbatch`."""
    names = shlex.join(word for index, job in enumerate(jobs) for word in (str(index), job.name))
    on_cluster = '${cluster:+"--clusters=$cluster"}'
    return f"""\
said=$({sbatch}
)
status=$?
printf '%s\\n' "$said"
((status == 0)) || exit "$status"
{READ_ID}
if [[ $array ]]; then
    unset ${{!SCANCEL_@}} ${{!SCONTROL_@}}
    # scontrol's exit status tells only of its last line, so any complaint keeps the spare.
    complaints=$(printf "update JobId=${{array}}_%s JobName=%s\\n" {names} |
        scontrol {on_cluster} 2>&1 >/dev/null) &&
        [[ ! $complaints ]] && scancel {on_cluster} "${{array}}_{len(jobs)}"
fi >/dev/null 2>&1
true"""


def prologue(job: Submission) -> list[str]:
    """An element's scripts see its own name, and no array."""
    name = shlex.quote(job.name)
    return [
        f"[[ ! ${{SLURM_ARRAY_JOB_ID-}} ]] || export SLURM_JOB_NAME={name}",
        "unset ${!SLURM_ARRAY_@}",
    ]
