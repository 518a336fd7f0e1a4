"""IBM Spectrum LSF 10.1."""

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

# Otherwise a command waits for ever for a cluster that is down.
GIVE_UP = "export LSB_NTRIES=${LSB_NTRIES:-3}\n"
FIELDS = "jobid stat exit_reason pend_reason job_name output_file delimiter='^'"
ROW = re.compile(r"^(\d+)\^(\w+)\^([^^\n]*)\^([^^\n]*)\^?(.*)$", re.MULTILINE)
# By the TERM_ name of an exit reason, or by its words.
CAUSES = {
    r"RUNLIMIT|CPULIMIT|DEADLINE|run ?time limit|CPU usage limit": Cause.TIME_LIMIT,
    r"MEMLIMIT|TERM_SWAP|memory usage limit|swap usage limit": Cause.OUT_OF_MEMORY,
    r"preempt": Cause.PREEMPTED,
    r"OWNER|ADMIN": Cause.CANCEL,
}
NOTES = {
    "SSUSP": "suspended",
    "USUSP": "suspended",
    "UNKWN": "its node does not answer",
    "ZOMBI": "killed, but its node does not answer",
}
OWN_LIMIT = r"User <[^>]*>: Pending (job|slot)s? threshold reached"
SHARED_LIMIT = r"Pending (job|slot)s? threshold reached"


class Lsf(Runner):
    def directives(self, job: Submission) -> list[str]:
        merged = directives.merge(
            _subjects,
            own=[
                Directive("-J", job.name),
                directives.log_file("-o", job.out, "-oo"),
                directives.log_file("-e", job.err, "-eo"),
            ],
            platform=directives.written(self.platform.config.directives),
            derived=_derived(job.spec),
            task=directives.written(job.spec.directives),
        )
        lines = [directives.line("#BSUB", each, " ") for each in merged]
        return lines + directives.redirections(job)

    def prologue(self, job: Submission) -> list[str]:
        """LSF appends what it has spooled only after the end, so the job writes its logs itself."""
        streams = (("-o", ">>", job.out), ("-e", "2>>", job.err))
        lines = self.directives(job)
        return [
            f"exec {operator}{path}"
            for option, operator, path in streams
            if f"#BSUB {option} {path}" in lines
        ]

    def own_id(self, job: Submission) -> str:
        return "$LSB_JOBID"

    def own_restart_count(self) -> str:
        return commands.counted_restarts("$LSB_JOBID.${LSB_JOBINDEX-}")

    def listed_name(self, job: Submission) -> str:
        template = commands.command_template(self.platform)
        return option_value([*self.directives(job), template], "-J") or job.name

    def submit_command(self, job: Submission) -> str:
        if "[" in (name := self.listed_name(job)):
            return commands.array_refusal(f"-J {name}")
        # bsub reads directives only from its input.
        bsub = commands.submit_line(self.platform, ("bsub",), job.script)
        return f"{GIVE_UP}{bsub} < {shlex.quote(job.script)}"

    def read_submit(self, reply: Reply) -> SubmitOutcome:
        if found := re.search(r"^Job <(\d+)> is submitted", reply.stdout, re.MULTILINE):
            return Submitted(found[1])
        return commands.failed_submission(reply, OWN_LIMIT, SHARED_LIMIT)

    def poll_command(self, runner_ids: Sequence[str]) -> str:
        return GIVE_UP + shlex.join(["bjobs", "-a", "-noheader", "-o", FIELDS, *runner_ids])

    def read_poll(
        self, runner_ids: Sequence[str], reply: Reply
    ) -> Mapping[str, JobState] | Unknown:
        missing = re.findall(r"Job <(\d+)> is not found", reply.stderr + reply.stdout)
        known: dict[str, JobState] = dict.fromkeys(missing, Gone())
        for number, word, exit_reason, pend_reason, _ in ROW.findall(reply.stdout):
            known[number] = _state(word, exit_reason.strip(" -"), pend_reason.strip(" -;"))
        states = {each: known[each] for each in runner_ids if each in known}
        return states or Unknown(reply.complaint)

    def read_listings(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, ListedJob]:
        listings = {}
        for number, *_, name_and_output in ROW.findall(reply.stdout):
            if name_and_output:
                name, _, output = name_and_output.rpartition("^")
                listings[number] = ListedJob(name, output.strip().removeprefix("-"))
        return listings

    def count_command(self, job: Submission) -> str:
        as_self = commands.submits_as_self(self.platform, "bsub")
        return f"{GIVE_UP}bjobs -noheader -o jobid" if as_self else ""

    def read_count(self, reply: Reply) -> int | Unknown:
        return 0 if "No unfinished job found" in reply.stderr else super().read_count(reply)

    def kill_command(self, runner_ids: Sequence[str]) -> str:
        return GIVE_UP + shlex.join(["bkill", *runner_ids])

    def read_kill(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, str]:
        harmless = "already finished|no matching job|being terminated|in progress"
        return commands.kill_errors(runner_ids, reply, harmless)

    def find_command(self, job: Submission) -> str:
        return GIVE_UP + shlex.join(["bjobs", "-a", "-noheader", "-o", FIELDS, "-J", job.name])

    def read_find(self, job: Submission, reply: Reply) -> Submitted | Gone | Unknown:
        if row := ROW.search(reply.stdout):
            return Submitted(row[1])
        if re.search("is not found|No job found", reply.stderr + reply.stdout):
            return Gone()
        return Unknown(reply.complaint)


def _subjects(directive: Directive) -> set[str]:
    """`-R` may be given once for each of its sections."""
    option = directive.key.partition(" ")[0]
    if option != "-R":
        return {option}
    sections = re.findall(r"(\w+)\[", f"{directive.key} {directive.value}")
    return {f"-R {section}" for section in sections or ["select"]}


def _derived(spec: JobSpec) -> Iterator[Directive]:
    if spec.time_limit_seconds:
        yield Directive("-W", str(math.ceil(spec.time_limit_seconds / 60)))
    if (request := spec.resources) is None:
        return
    yield Directive("-n", str(request.nodes * request.cores), ("-nnodes",))
    yield Directive("-R", f'"span[ptile={request.cores}]"', ("-n", "-nnodes"))
    if request.gpus:
        yield Directive("-gpu", f'"num={request.gpus}"')
    if request.memory_bytes:
        size = directives.mebibytes(request.memory_bytes)
        yield Directive("-R", f'"rusage[mem={size}MB/host]"', ("-M",))
    if request.exclusive:
        yield Directive("-x")
    if request.requires:
        yield Directive("-R", f'"select[{" && ".join(request.requires)}]"')
    if request.partition:
        yield Directive("-q", request.partition)


def _state(word: str, exit_reason: str, pend_reason: str) -> JobState:
    if word in ("DONE", "EXIT"):
        causes = (cause for sign, cause in CAUSES.items() if re.search(sign, exit_reason, re.I))
        return Ended(next(causes, ""), exit_reason)
    if word in ("PEND", "PSUSP", "PROV", "WAIT"):
        return Pending(pend_reason)
    return Running(NOTES.get(word, ""))
