"""Grid Engine, under the name `sge`."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from xml.etree import ElementTree

from platforms.model import JobSpec
from platforms.runners import commands, directives
from platforms.runners.base import (
    Gone,
    JobState,
    ListedJob,
    Pending,
    Reply,
    Requeuing,
    Runner,
    Running,
    Submission,
    SubmitOutcome,
    Submitted,
    Unknown,
)
from platforms.runners.directives import Directive, is_range, option_value

# The second form is that of `qsub -terse`.
ACCEPTED = re.compile(r"^(?:Your job(?:-array)? (\d+)|(\d+)\s*$)", re.MULTILINE)
OWN_LIMIT = r"only \d+ jobs are allowed per user"
SHARED_LIMIT = r"only \d+ jobs are allowed per cluster"


class GridEngine(Runner):
    limits_size = False

    def directives(self, job: Submission) -> list[str]:
        merged = directives.merge(
            directives.resource_list_subjects,
            own=[
                Directive("-N", job.name),
                directives.log_file("-o", job.out),
                directives.log_file("-e", job.err),
                # By default the queue's shell, often csh, reads the script whatever its `#!` says.
                Directive("-S", "/bin/bash"),
            ],
            platform=directives.written(self.platform.config.directives),
            derived=_derived(job.spec),
            task=directives.written(job.spec.directives),
        )
        lines = [directives.line("#$", each, _separator(each.key)) for each in merged]
        return lines + directives.redirections(job)

    def own_id(self, job: Submission) -> str:
        return "$JOB_ID"

    def own_restart_count(self) -> str:
        # $RESTARTED is a flag, the same at every restart.
        return commands.counted_restarts("$JOB_ID.${SGE_TASK_ID-}")

    def listed_name(self, job: Submission) -> str:
        template = commands.command_template(self.platform)
        return option_value([*self.directives(job), template], "-N") or job.name

    def submit_command(self, job: Submission) -> str:
        lines = self.directives(job)
        if is_range(option_value([*lines, commands.command_template(self.platform)], "-t")):
            return commands.array_refusal("-t")
        return commands.through_header(self.platform, ("qsub", "%(job)s"), job, lines)

    def read_submit(self, reply: Reply) -> SubmitOutcome:
        if reply.status == 0 and (found := ACCEPTED.findall(reply.stdout)):
            return Submitted("".join(found[-1]))
        return commands.failed_submission(reply, OWN_LIMIT, SHARED_LIMIT)

    def poll_command(self, runner_ids: Sequence[str]) -> str:
        # qstat cannot pick jobs by ID. The options undo any defaults from `~/.sge_qstat`.
        whose = "$(id -un)" if commands.submits_as_self(self.platform, "qsub") else "*"
        return f'qstat -xml -s prs -q "*" -u "{whose}"'

    def read_poll(
        self, runner_ids: Sequence[str], reply: Reply
    ) -> Mapping[str, JobState] | Unknown:
        jobs = _read_jobs(reply)
        if isinstance(jobs, Unknown):
            return jobs
        listed = {job.findtext("JB_job_number"): _state(job.findtext("state", "")) for job in jobs}
        return {each: listed.get(each, Gone()) for each in runner_ids}

    def read_listings(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, ListedJob]:
        jobs = _read_jobs(reply)
        return {
            job.findtext("JB_job_number", ""): ListedJob(job.findtext("JB_name", ""))
            for job in (() if isinstance(jobs, Unknown) else jobs)
        }

    def count_command(self, job: Submission) -> str:
        return self.poll_command([]) if commands.submits_as_self(self.platform, "qsub") else ""

    def read_count(self, reply: Reply) -> int | Unknown:
        jobs = _read_jobs(reply)
        return jobs if isinstance(jobs, Unknown) else len(jobs)

    def kill_command(self, runner_ids: Sequence[str]) -> str:
        return shlex.join(["qdel", *runner_ids]) + " >&2"

    def read_kill(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, str]:
        harmless = "does not exist|has deleted|for deletion|already in deletion"
        return commands.kill_errors(runner_ids, reply, harmless)

    def find_command(self, job: Submission) -> str:
        return self.poll_command(())

    def read_find(self, job: Submission, reply: Reply) -> Submitted | Gone | Unknown:
        jobs = _read_jobs(reply)
        if isinstance(jobs, Unknown):
            return jobs
        for listed in jobs:
            if listed.findtext("JB_name") == job.name:
                number = listed.findtext("JB_job_number")
                return Submitted(number) if number else Unknown(f"{job.name} has no job number")
        return Gone()


def _separator(key: str) -> str:
    """`-l h_rt=60`, but `-q all.q` and `-pe smp 4`."""
    return "=" if " " in key and not key.startswith("-pe ") else " "


def _derived(spec: JobSpec) -> Iterator[Directive]:
    if spec.time_limit_seconds:
        minutes, seconds = divmod(math.ceil(spec.time_limit_seconds), 60)
        yield Directive("-l h_rt", f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}")
    if (request := spec.resources) is None:
        return
    # Each site names its parallel environments and resources; these are the usual names.
    if (slots := request.nodes * request.cores) > 1:
        yield Directive("-pe", f"{'mpi' if request.nodes > 1 else 'smp'} {slots}")
    if request.gpus:
        yield Directive("-l gpu", str(request.gpus))
    if request.memory_bytes:
        per_slot = directives.mebibytes(request.memory_bytes / request.cores)
        yield Directive("-l h_vmem", f"{per_slot}M", ("-l mem_free", "-l m_mem_free"))
    if request.exclusive:
        yield Directive("-l exclusive", "true")
    for name in request.requires:
        yield Directive(f"-l {name}", "true")
    if request.partition:
        yield Directive("-q", request.partition)


def _read_jobs(reply: Reply) -> list[ElementTree.Element] | Unknown:
    try:
        root = ElementTree.fromstring(reply.stdout.strip())
    except ElementTree.ParseError:
        return Unknown(reply.complaint)
    if reply.status != 0 or root.tag != "job_info":
        return Unknown(reply.complaint)
    return list(root.iter("job_list"))


def _state(letters: str) -> JobState:
    if "E" in letters:
        return Pending("in an error state: `qstat -j` says why, and `qmod -cj` clears it")
    if "q" in letters:
        reason = "held" if "h" in letters else ""
        return Requeuing(reason) if "R" in letters else Pending(reason)
    if "d" in letters:
        return Running("being deleted")
    return Running("suspended" if set(letters) & set("sST") else "")
