"""Slurm.

A runner ID is `8841`, or `8841_7` for an element of an array, followed by `;east` if the job went
to another cluster. A heterogeneous job goes by its first component's ID.
"""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from platforms.runners import commands, slurm_directives
from platforms.runners.base import (
    ArrayRunner,
    Ended,
    Gone,
    JobState,
    Pending,
    Reply,
    Requeuing,
    Running,
    Submission,
    SubmitOutcome,
    Submitted,
    Unknown,
    Unsure,
)
from platforms.runners.directives import Directive

SBATCH = ("sbatch", "--parsable", "%(job)s")
# These variables would override a directive that Weir relies on, or pass one job's identity on.
CLEAN_SBATCH = (
    "unset SBATCH_{ARRAY_INX,ERROR,JOB_NAME,OPEN_MODE,OUTPUT,WAIT} "
    "${!SLURM_ARRAY_@} SLURM_RESTART_COUNT"
)
# A filter such as SQUEUE_PARTITION in a profile would make live jobs look gone.
CLEAN_SQUEUE = "unset ${!SQUEUE_@}"
CLEAN_SCANCEL = "unset ${!SCANCEL_@}"
# The header is kept, since only with it does squeue name the cluster.
SQUEUE = "squeue --all --array --states=all"
FIELDS = "JobArrayID:|,State:|,RestartCnt:|,Reason:"
# Linux allows one argument 128 KiB.
LONGEST_ID_LIST = 100_000
ACCEPTED = (
    re.compile(r"^Submitted batch job (\d+)(?: on cluster (\S+))?\s*$", re.MULTILINE),
    re.compile(r"^(\d+)(?:;(\S+))?\s*$", re.MULTILINE),
)
ROW = re.compile(r"^((\d+)(?:[_+]\S+)?) *\|(\w+) *\|(\d+) *\|(.*)$", re.MULTILINE)
CAUSES = {
    "BOOT_FAIL": "node-failure",
    "CANCELLED": "cancel",
    "COMPLETED": "",
    "DEADLINE": "timelimit",
    "FAILED": "",
    "NODE_FAIL": "node-failure",
    "OUT_OF_MEMORY": "out-of-memory",
    "PREEMPTED": "preempted",
    "TIMEOUT": "timelimit",
}
OVER_MEMORY = re.compile(r"error: (Exceeded job memory limit|Detected \d+ oom.kill event)")
REQUEUING = ("REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "SPECIAL_EXIT")
WAITING = ("PENDING", "CONFIGURING", "RESV_DEL_HOLD")
# Each element needs its own value of these.
NOT_SHARED = {"--array", "--error", "--job-name", "--output"}


class Slurm(ArrayRunner):
    component_separator = "hetjob"

    def directives(self, job: Submission) -> list[str]:
        output, error = map(slurm_directives.literal_pattern, (job.out, job.err))
        return self._lines(job, slurm_directives.own(job.name, output, error))

    def own_id(self, job: Submission) -> str:
        number = "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}"
        if "--array" not in self._options(job):
            number += "${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
        if self._clusters(job):
            return number + ";$SLURM_CLUSTER_NAME"
        return number + "${SLURM_CLUSTERS:+;$SLURM_CLUSTER_NAME}"

    def own_restart_count(self) -> str:
        return "${SLURM_RESTART_COUNT:-0}"

    def submit_command(self, job: Submission) -> str:
        return self._sbatch(job.script)

    def read_submit(self, reply: Reply) -> SubmitOutcome:
        for form in ACCEPTED:
            if found := form.findall(reply.stdout):
                if reply.status != 0:
                    return Unsure(reply.complaint)
                return Submitted(_runner_id(*found[-1]))
        return commands.failed_submission(reply)

    def poll_command(self, runner_ids: Sequence[str]) -> str:
        queries = []
        for cluster, ids in _by_cluster(runner_ids).items():
            listed = ",".join(dict.fromkeys(each.partition("_")[0] for each in ids))
            which = f"--jobs={listed}" if len(listed) < LONGEST_ID_LIST else "--me"
            queries.append(f"{SQUEUE} {shlex.join([*_on(cluster), which, '--Format', FIELDS])}")
        return f"{CLEAN_SQUEUE}\n{commands.in_parts(queries)}"

    def read_poll(
        self, runner_ids: Sequence[str], reply: Reply
    ) -> Mapping[str, JobState] | Unknown:
        clusters = _by_cluster(runner_ids)
        states: dict[str, JobState] = {}
        for cluster, part in zip(clusters, commands.parts(reply, len(clusters)), strict=True):
            listed = _read_queue(part)
            if isinstance(listed, Unknown):
                return listed
            for number in clusters[cluster]:
                states[_runner_id(number, cluster)] = listed.get(number, Gone())
        return states

    def cause_in_log(self, stderr_tail: str) -> str:
        # Where Slurm samples memory (OverMemoryKill), squeue says only that the job failed.
        return "out-of-memory" if OVER_MEMORY.search(stderr_tail) else ""

    def kill_command(self, runner_ids: Sequence[str]) -> str:
        kills = [
            shlex.join(["scancel", *_on(cluster), *ids])
            for cluster, ids in _by_cluster(runner_ids).items()
        ]
        return f"{CLEAN_SCANCEL}\n{commands.in_parts(kills)}"

    def read_kill(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, str]:
        clusters = _by_cluster(runner_ids)
        errors = {}
        for cluster, part in zip(clusters, commands.parts(reply, len(clusters)), strict=True):
            failed = commands.kill_errors(clusters[cluster], part, "invalid job id|already complet")
            errors.update({_runner_id(number, cluster): why for number, why in failed.items()})
        return errors

    def find_command(self, job: Submission) -> str:
        which = [*_on(self._clusters(job)), "--me", f"--name={job.name}", "--Format", FIELDS]
        return f"{CLEAN_SQUEUE}\n{SQUEUE} {shlex.join(which)}"

    def read_find(self, job: Submission, reply: Reply) -> Submitted | Gone | Unknown:
        """An array bears its first job's name, so for an array this gives the first element."""
        if reply.status != 0:
            return Unknown(reply.complaint)
        cluster = ""
        for line in reply.stdout.splitlines():
            if line.startswith("CLUSTER: "):
                cluster = line.split()[1]
            elif row := ROW.match(line):
                is_element = "_" in row[1] and "--array" not in self._options(job)
                return Submitted(_runner_id(f"{row[2]}_0" if is_element else row[2], cluster))
        return Gone()

    def array_key(self, job: Submission) -> Hashable | None:
        if self.platform.settings.get("job arrays") is False:
            return None
        first, *others = slurm_directives.components(self.platform, job.spec)
        if others or any(slurm_directives.subjects(each) & NOT_SHARED for each in first):
            return None
        return tuple(first)

    def array_limit_command(self) -> str:
        return "scontrol show config"

    def read_array_limit(self, reply: Reply) -> int | Unknown:
        pattern = r"(?:^MaxArraySize\s*=\s*|\bmax_array_tasks=)(\d+)"
        limits = re.findall(pattern, reply.stdout, re.MULTILINE)
        if reply.status != 0 or not limits:
            return Unknown(reply.complaint)
        return min(map(int, limits))

    def array_submit_command(self, jobs: Sequence[Submission]) -> str:
        """Slurm writes why it ended a job to the error file, whose name can only vary by index.

        So a folder holds a link to each job's `job.err`. It is `log/arrays/<name>`, since the
        first job's own folder may be tidied away while other elements still wait.
        """
        first = jobs[0]
        folder = f"{PurePosixPath(first.job_dir).parents[3]}/arrays/{first.name}"
        errors = f"{slurm_directives.literal_pattern(folder)}/%a.err"
        own = slurm_directives.own(first.name, "/dev/null", errors)
        script = [
            "#!/bin/bash",
            *self._lines(first, [*own, Directive("--array", f"0-{len(jobs) - 1}")]),
            "folders=(",
            *(shlex.quote(job.job_dir) for job in jobs),
            ")",
            "folder=${folders[SLURM_ARRAY_TASK_ID]}",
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
        prepare = "".join(f"{step} || exit 1\n" for step in steps)
        return prepare + self._sbatch(f"{folder}/job")

    def element_id(self, array_id: str, index: int) -> str:
        number, _, cluster = array_id.partition(";")
        return _runner_id(f"{number.partition('_')[0]}_{index}", cluster)

    def _sbatch(self, script: str) -> str:
        return f"{CLEAN_SBATCH}\n{commands.submit_line(self.platform, SBATCH, script)}"

    def _lines(self, job: Submission, own: Sequence[Directive]) -> list[str]:
        parts = slurm_directives.components(self.platform, job.spec, own)
        return slurm_directives.lines(parts, self.component_separator)

    def _options(self, job: Submission) -> dict[str, str]:
        first = slurm_directives.components(self.platform, job.spec)[0]
        return {name: each.value for each in first for name in slurm_directives.subjects(each)}

    def _clusters(self, job: Submission) -> str:
        template = self.platform.settings.get("job runner command template") or ""
        if given := re.search(r"\s(?:-M\s*|--clusters?[=\s]+)['\"]?([\w,.-]+)", template):
            return given[1]
        options = self._options(job)
        return options.get("--clusters") or options.get("--cluster", "")


class SlurmPackjob(Slurm):
    """Before version 20.02, Slurm had another word for heterogeneous jobs."""

    component_separator = "packjob"


def _runner_id(number: str, cluster: str) -> str:
    return f"{number};{cluster}" if cluster else number


def _by_cluster(runner_ids: Iterable[str]) -> dict[str, list[str]]:
    clusters = defaultdict(list)
    for runner_id in runner_ids:
        number, _, cluster = runner_id.partition(";")
        clusters[cluster].append(number)
    return clusters


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


def _read_queue(reply: Reply) -> dict[str, JobState] | Unknown:
    # Asked about a single job that it has purged, squeue fails just as when it cannot connect.
    if reply.status != 0:
        return {} if "Invalid job id specified" in reply.stderr else Unknown(reply.complaint)
    rows = ROW.findall(reply.stdout)
    if not rows and re.sub(r"(?m)^(CLUSTER: |JOBID *\|).*", "", reply.stdout).strip():
        return Unknown(f"cannot read squeue's reply: {reply.stdout.strip()[:200]}")
    states: dict[str, JobState] = {}
    for piece, whole, word, restarts, reason in rows:
        state = states[piece] = _state(word, int(restarts), reason.strip())
        # A job of several pieces has ended only when all have.
        if whole not in states or _liveliness(state) > _liveliness(states[whole]):
            states[whole] = state
    return states


def _state(word: str, restarts: int, reason: str) -> JobState:
    reason = "" if reason == "None" else reason
    if word in CAUSES:
        return Ended(CAUSES[word], f"{word} ({reason})" if reason else word)
    if word in REQUEUING or (word in WAITING and restarts):
        return Requeuing(reason)
    if word in WAITING:
        return Pending(reason)
    # That includes any state of a later Slurm: only a known end is an end.
    return Running("" if word == "RUNNING" else word.lower())


def _liveliness(state: JobState) -> int:
    if isinstance(state, Ended):
        return 0 if state.cause in ("", "cancel") else 1
    return 3 if isinstance(state, Running) else 2
