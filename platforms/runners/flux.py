"""Flux. Runner IDs are decimal, since the usual form, like `ƒ3ETxsR9H`, varies with the locale."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from platforms.model import Cause, JobSpec
from platforms.runners import commands, directives
from platforms.runners.base import (
    Ended,
    Gone,
    JobState,
    ListedJob,
    Pending,
    Reply,
    Runner,
    Running,
    Submission,
    SubmitOutcome,
    Submitted,
    Unknown,
)
from platforms.runners.directives import Directive, option_value

LONG_NAMES = {
    "-c": "--cores-per-slot",
    "-g": "--gpus-per-slot",
    "-N": "--nodes",
    "-n": "--nslots",
    "-q": "--queue",
    "-t": "--time-limit",
    "-x": "--exclusive",
}
BASE_58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
JOB_ID = re.compile(rf"^(?:[\u0192f]([{BASE_58}]{{1,11}})|(\d+))\s*$", re.MULTILINE)
FIELDS = (
    "{id.dec}|{state}|{result}|{exception.type}|{annotations.sched.reason_pending}"
    "|{exception.note}\t{name}"
)
ROW = re.compile(r"^(\d+)\|(\w+)\|(\w*)\|([^|\n]*)\|([^|\n]*)\|([^\t\n]*)", re.MULTILINE)
# A note may have several lines.
NAME = re.compile(r"^(\d+)\|[^\t]*\t(.*)$", re.MULTILINE)
# Without `--count=0` the list stops at 1,000 jobs.
LIST = ("flux", "jobs", "--count=0", "--no-header", f"--format={FIELDS}")
# The script runs in a Flux instance of its own, which knows the job that encloses it.
OWN_ID = "$(flux job id --to=dec $(flux getattr jobid))"
CAUSES = {"cancel": Cause.CANCEL, "preempt": Cause.PREEMPTED, "timeout": Cause.TIME_LIMIT}
WAITS = {"NEW": "", "DEPEND": "dependency", "PRIORITY": "waiting for a priority", "SCHED": ""}
# From flux-accounting.
OWN_LIMIT = r"user has max active jobs"


class Flux(Runner):
    limits_size = False

    def directives(self, job: Submission) -> list[str]:
        merged = directives.merge(
            lambda each: directives.long_option_subjects(each, LONG_NAMES),
            own=[
                Directive("--job-name", job.name),
                directives.log_file("--output", job.out),
                directives.log_file("--error", job.err),
                # flux batch has no default size.
                Directive("--nslots", "1", ("--nodes",)),
            ],
            platform=directives.written(self.platform.config.directives),
            derived=_derived(job.spec),
            task=directives.written(job.spec.directives),
        )
        lines = [directives.long_option_line("#flux:", each) for each in merged]
        return lines + directives.redirections(job)

    def own_id(self, job: Submission) -> str:
        return f"${{WEIR_FLUX_ID:-{OWN_ID}}}"

    def prologue(self, job: Submission) -> list[str]:
        return ["unset WEIR_FLUX_ID"]

    def listed_name(self, job: Submission) -> str:
        template = commands.command_template(self.platform)
        return option_value([*self.directives(job), template], "--job-name") or job.name

    def submit_command(self, job: Submission) -> str:
        if job.spec.resources and job.spec.resources.memory_bytes:
            return commands.refusal("Flux does not schedule memory: remove `memory`")
        batch = ("flux", "batch", "%(job)s")
        return commands.through_header(self.platform, batch, job, self._header(job))

    def read_submit(self, reply: Reply) -> SubmitOutcome:
        if reply.status != 0 or not (found := JOB_ID.findall(reply.stdout)):
            return commands.failed_submission(reply, OWN_LIMIT)
        digits, decimal = found[-1]
        number = sum(BASE_58.index(digit) * 58**place for place, digit in enumerate(digits[::-1]))
        return Submitted(decimal or str(number))

    def poll_command(self, runner_ids: Sequence[str]) -> str:
        return shlex.join([*LIST, *runner_ids])

    def read_poll(
        self, runner_ids: Sequence[str], reply: Reply
    ) -> Mapping[str, JobState] | Unknown:
        listed = {number: _state(*fields) for number, *fields in ROW.findall(reply.stdout)}
        missing = set(runner_ids) - listed.keys()
        if len(missing) > len(re.findall(r"JobID \S+ unknown", reply.stderr)):
            return Unknown(reply.complaint)
        return {each: listed.get(each, Gone()) for each in runner_ids}

    def read_listings(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, ListedJob]:
        return {number: ListedJob(name) for number, name in NAME.findall(reply.stdout)}

    def count_command(self, job: Submission) -> str:
        as_self = commands.submits_as_self(self.platform, "flux")
        return "flux jobs --count=0 --no-header --format={id.dec}" if as_self else ""

    def kill_command(self, runner_ids: Sequence[str]) -> str:
        return shlex.join(["flux", "cancel", *runner_ids])

    def read_kill(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, str]:
        return commands.kill_errors(runner_ids, reply, "inactive|unknown job")

    def find_command(self, job: Submission) -> str:
        return shlex.join([*LIST, "-a", f"--name={job.name}"])

    def read_find(self, job: Submission, reply: Reply) -> Submitted | Gone | Unknown:
        if reply.status != 0:
            return Unknown(reply.complaint)
        row = ROW.search(reply.stdout)
        return Submitted(row[1]) if row else Gone()

    def _header(self, job: Submission) -> list[str]:
        lines = self.directives(job)
        # Flux passes output on with a delay, so the job writes its logs and Flux adds to them.
        streams = (("--output", ">>", job.out), ("--error", "2>>", job.err))
        direct = [
            f"exec {operator}{path}"
            for option, operator, path in streams
            if f"#flux: {option}={path}" in lines
        ]
        # The job file's login profile may take `flux` off the PATH.
        own_id = f"export WEIR_FLUX_ID={OWN_ID}"
        return ["#flux: --setopt=output.mode=append", *lines, *direct, own_id]


def _derived(spec: JobSpec) -> Iterator[Directive]:
    if spec.time_limit_seconds:
        yield Directive("--time-limit", f"{math.ceil(spec.time_limit_seconds)}s")
    if (request := spec.resources) is None:
        return
    yield Directive("--nodes", str(request.nodes), ("--nslots",))
    yield Directive("--nslots", str(request.nodes), ("--nodes",))
    yield Directive("--cores-per-slot", str(request.cores))
    if request.gpus:
        yield Directive("--gpus-per-slot", str(request.gpus))
    if request.exclusive:
        yield Directive("--exclusive")
    if request.requires:
        yield Directive("--requires", shlex.quote(" ".join(request.requires)))
    if request.partition:
        yield Directive("--queue", request.partition)


def _state(word: str, result: str, exception: str, pending_reason: str, note: str) -> JobState:
    if result == "COMPLETED":
        # A job may outlive an exception of low severity.
        return Ended("", result)
    if word == "INACTIVE":
        # A request that can never be met is accepted, and then ends with an `alloc` exception.
        return Ended(CAUSES.get(exception, exception), note or result)
    if word in WAITS:
        return Pending(pending_reason or WAITS[word])
    return Running("cleaning up" if word == "CLEANUP" else "")
