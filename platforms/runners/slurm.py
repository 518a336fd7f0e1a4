"""Slurm.

A runner ID is `8841`, or `8841_7` for an element of an array, followed by `;east` if the job went
to another cluster. A heterogeneous job goes by its first component's ID.
"""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from platforms.model import Cause
from platforms.runners import commands, environment, slurm_arrays, slurm_directives
from platforms.runners.base import (
    ArrayRunner,
    Ended,
    Gone,
    JobState,
    ListedJob,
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
from platforms.runners.directives import Directive, is_range, option_value

# Or sbatch would take a `#PBS` or `#BSUB` comment in the user's script for a directive.
SBATCH = ("sbatch", "--parsable", "--ignore-pbs", "%(job)s")
# A filter such as SQUEUE_PARTITION in a profile would make live jobs look gone.
CLEAN_SQUEUE = "unset ${!SQUEUE_@}"
CLEAN_SCANCEL = "unset ${!SCANCEL_@}"
# The header is kept, since only with it does squeue name the cluster.
SQUEUE = "squeue --all --array --states=all"
FIELDS = "JobArrayID:|,State:|,RestartCnt:|,Reason:|,Name:|,Command:"
# Linux allows one argument 128 KiB.
LONGEST_ID_LIST = 100_000
ACCEPTED = (
    re.compile(r"^Submitted batch job (\d+)(?: on cluster (\S+))?\s*$", re.MULTILINE),
    re.compile(r"^(\d+)(?:;(\S+))?\s*$", re.MULTILINE),
)
ROW = re.compile(r"^((\d+)(?:[_+]\S+)?) *\|(\w+) *\|(\d+) *\|([^|\n]*)\|?(.*)$", re.MULTILINE)
CAUSES = {
    "BOOT_FAIL": Cause.NODE_FAILURE,
    "CANCELLED": Cause.CANCEL,
    "COMPLETED": "",
    "DEADLINE": Cause.TIME_LIMIT,
    "FAILED": "",
    "NODE_FAIL": Cause.NODE_FAILURE,
    "OUT_OF_MEMORY": Cause.OUT_OF_MEMORY,
    "PREEMPTED": Cause.PREEMPTED,
    "TIMEOUT": Cause.TIME_LIMIT,
}
OVER_MEMORY = re.compile(r"error: (Exceeded job memory limit|Detected \d+ oom.kill event)")
# Slurm adds `DUE TO` and a reason to this remark unless a person cancelled the job.
CANCELLED = re.compile(r"\*\*\* JOB \d+ ON \S+ CANCELLED AT \S+(?: DUE to SIGNAL \w+)? \*\*\*")
REQUEUING = ("REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "SPECIAL_EXIT")
WAITING = ("PENDING", "CONFIGURING", "RESV_DEL_HOLD")
# Each element needs its own value of these, or they act on an array as a whole.
NOT_SHARED = {"--array", "--dependency", "--error", "--job-name", "--mail-type", "--output"}
# The next line, on "accounting/QOS policy", is also given for a job's size or time.
OWN_LIMIT = r"QOSMaxSubmitJobPerUserLimit|AssocMaxSubmitJobLimit"
# The last is for the controller's MaxJobCount.
SHARED_LIMIT = r"GrpSubmitJobsLimit|MaxSubmitJobsPerAccount|job queue full|unable to accept job"


class Slurm(ArrayRunner):
    component_separator = "hetjob"
    # An array takes three commands and a spare element, which a few jobs do not repay.
    smallest_array = 8
    spare_elements = slurm_arrays.SPARE_ELEMENTS
    limits_size = False

    def directives(self, job: Submission) -> list[str]:
        parts = slurm_directives.components(self.platform, job.spec, _own_directives(job))
        return slurm_directives.lines(parts, self.component_separator)

    def own_id(self, job: Submission) -> str:
        number = "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
        if self._clusters(job):
            return number + ";$SLURM_CLUSTER_NAME"
        return number + "${SLURM_CLUSTERS:+;$SLURM_CLUSTER_NAME}"

    def own_restart_count(self) -> str:
        return "${SLURM_RESTART_COUNT:-0}"

    def prologue(self, job: Submission) -> list[str]:
        return slurm_arrays.prologue(job)

    def listed_name(self, job: Submission) -> str:
        return self._option(job, "-J", "--job-name") or job.name

    def submit_command(self, job: Submission) -> str:
        if is_range(self._option(job, "-a", "--array")):
            return commands.array_refusal("--array")
        return self._sbatch(job, job.script)

    def read_submit(self, reply: Reply) -> SubmitOutcome:
        for form in ACCEPTED:
            if found := form.findall(reply.stdout):
                if reply.status != 0:
                    return Unsure(reply.complaint)
                return Submitted(_runner_id(*found[-1]))
        return commands.failed_submission(reply, OWN_LIMIT, SHARED_LIMIT)

    def poll_command(self, runner_ids: Sequence[str]) -> str:
        queries = []
        for cluster, ids in _by_cluster(runner_ids).items():
            listed = ",".join(dict.fromkeys(each.partition("_")[0] for each in ids))
            which = [f"--jobs={listed}"] if len(listed) < LONGEST_ID_LIST else []
            queries.append(self._squeue(cluster, *which))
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

    def read_listings(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, ListedJob]:
        clusters = _by_cluster(runner_ids)
        listings: dict[str, ListedJob] = {}
        for cluster, part in zip(clusters, commands.parts(reply, len(clusters)), strict=True):
            for piece, whole, *_, name_and_script in ROW.findall(part.stdout):
                if name_and_script:
                    name, _, script = name_and_script.replace("|(null)", "|").rpartition("|")
                    listing = ListedJob(name.strip(), script.strip())
                    listings[_runner_id(piece, cluster)] = listing
                    if not piece.partition("+")[2].strip("0"):
                        listings.setdefault(_runner_id(whole, cluster), listing)
        return listings

    def cause_in_log(self, stderr_tail: str) -> str:
        # Where Slurm samples memory (OverMemoryKill), squeue says only that the job failed.
        if OVER_MEMORY.search(stderr_tail):
            return Cause.OUT_OF_MEMORY
        return Cause.CANCEL if CANCELLED.search(stderr_tail) else ""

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
        names = f"--name={job.name},{slurm_arrays.array_name(job.name)}"
        squeue = self._squeue(self._clusters(job), names)
        return f"{CLEAN_SQUEUE}\n{environment.SLURM_CLUSTERS}\n{squeue}"

    def read_find(self, job: Submission, reply: Reply) -> Submitted | Gone | Unknown:
        """An array bears its first job's name, so for an array this gives the first element.

        An element that has been given its own name is listed alone.
        """
        if reply.status != 0:
            return Unknown(reply.complaint)
        cluster, is_alone = "", len(ROW.findall(reply.stdout)) == 1
        for line in reply.stdout.splitlines():
            if named := re.match(r"CLUSTER: +(\S+)", line):
                cluster = named[1]
            elif row := ROW.match(line):
                element = row[1] if is_alone and re.fullmatch(r"\d+_\d+", row[1]) else f"{row[2]}_0"
                return Submitted(_runner_id(element if "_" in row[1] else row[2], cluster))
        return Gone()

    def count_command(self, job: Submission) -> str:
        if not commands.submits_as_self(self.platform, "sbatch", "--uid"):
            return ""
        options = ["--me", "--all", "--array", "--noheader", "--format=%i"]
        squeue = shlex.join(["squeue", *options, *_on(self._clusters(job))])
        return f"{CLEAN_SQUEUE}\n{environment.SLURM_CLUSTERS}\n{squeue}"

    def array_key(self, job: Submission) -> Hashable | None:
        if not self.platform.config.job_arrays:
            return None
        shared = self._shared_lines(job)
        template = f"{slurm_directives.PREFIX} {commands.command_template(self.platform)}"
        if slurm_directives.options_in([*shared, template]) & NOT_SHARED:
            return None
        is_heterogeneous = f"{slurm_directives.PREFIX} {self.component_separator}" in shared
        return None if is_heterogeneous else tuple(shared)

    def array_limit_command(self) -> str:
        return "scontrol show config"

    def read_array_limit(self, reply: Reply) -> int | Unknown:
        pattern = r"(?:^MaxArraySize\s*=\s*|\bmax_array_tasks=)(\d{1,18})"
        limits = re.findall(pattern, reply.stdout, re.MULTILINE)
        if reply.status != 0 or not limits:
            return Unknown(reply.complaint)
        return min(map(int, limits)) - slurm_arrays.SPARE_ELEMENTS

    def array_submit_command(self, jobs: Sequence[Submission]) -> str:
        first = jobs[0]
        sbatch = self._sbatch(first, f"{slurm_arrays.folder_of(first)}/job")
        prepare = slurm_arrays.prepare(jobs, self._shared_lines(first))
        return prepare + slurm_arrays.submit_and_separate(sbatch, jobs)

    def element_id(self, array_id: str, index: int) -> str:
        number, _, cluster = array_id.partition(";")
        return _runner_id(f"{number.partition('_')[0]}_{index}", cluster)

    def _squeue(self, cluster: str, *which: str) -> str:
        # Without `--me`, squeue fetches every user's jobs and picks from them.
        whose = ["--me"] if commands.submits_as_self(self.platform, "sbatch", "--uid") else []
        return f"{SQUEUE} {shlex.join([*whose, *_on(cluster), *which, '--Format', FIELDS])}"

    def _sbatch(self, job: Submission, script: str) -> str:
        clean = environment.for_sbatch(slurm_directives.options_in(self.directives(job)))
        return f"{clean}\n{commands.submit_line(self.platform, SBATCH, script)}"

    def _shared_lines(self, job: Submission) -> list[str]:
        own = set(map(slurm_directives.line, _own_directives(job)))
        return [line for line in self.directives(job) if line not in own]

    def _option(self, job: Submission, *spellings: str) -> str | None:
        template = commands.command_template(self.platform)
        return option_value([*self.directives(job), template], *spellings)

    def _clusters(self, job: Submission) -> str:
        return self._option(job, "-M", "--cluster", "--clusters") or ""


class SlurmPackjob(Slurm):
    """Before version 20.02, Slurm had another word for heterogeneous jobs."""

    component_separator = "packjob"


def _own_directives(job: Submission) -> list[Directive]:
    output, error = map(slurm_directives.literal_pattern, (job.out, job.err))
    return slurm_directives.own(job.name, output, error)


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
    for piece, whole, word, restarts, reason, _ in rows:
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
        return 0 if state.cause in ("", Cause.CANCEL) else 1
    return 3 if isinstance(state, Running) else 2
