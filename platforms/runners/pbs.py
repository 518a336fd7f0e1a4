"""PBS Professional and OpenPBS. A runner ID is `1234.server`."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from platforms.model import JobSpec
from platforms.runners import commands, directives
from platforms.runners.base import (
    Ended,
    Gone,
    JobState,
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
from platforms.runners.directives import Directive
from platforms.runners.naming import shortened

LONGEST_NAME = 236
JOB_ID = re.compile(r"^(\d+(?:\[\])?(?:\.[\w.@-]+)?)\s*$", re.MULTILINE)
NO_LONGER_QUEUED = re.compile(
    r"Unknown Job Id(?: Error)? (?P<unknown>\d\S*)|(?P<finished>\d\S*) Job has finished"
)
# PBS refuses `select` beside the older ways of asking for nodes.
CHUNK_RIVALS = ("-l nodes", "-l ncpus", "-l mem", "-l ngpus")
CAUSES_BY_EXIT_STATUS = {
    "-26": "out-of-memory",
    "-27": "out-of-memory",
    "-28": "timelimit",
    "-29": "timelimit",
}


class Pbs(Runner):
    def directives(self, job: Submission) -> list[str]:
        merged = directives.merge(
            directives.resource_list_subjects,
            own=[
                Directive("-N", self._name(job)),
                directives.log_file("-o", job.out),
                directives.log_file("-e", job.err),
            ],
            platform=directives.written(self.platform.settings.get("directives")),
            derived=_derived(job.spec),
            task=directives.written(job.spec.directives),
        )
        lines = [directives.line("#PBS", each, "=" if " " in each.key else " ") for each in merged]
        return lines + directives.redirections(job)

    def own_id(self, job: Submission) -> str:
        return "$PBS_JOBID"

    def own_restart_count(self) -> str:
        return commands.counted_restarts("$PBS_JOBID")

    def submit_command(self, job: Submission) -> str:
        return commands.submit_line(self.platform, ("qsub", "%(job)s"), job.script)

    def read_submit(self, reply: Reply) -> SubmitOutcome:
        if reply.status == 0 and (found := JOB_ID.findall(reply.stdout)):
            return Submitted(found[-1])
        return commands.failed_submission(reply)

    def poll_command(self, runner_ids: Sequence[str]) -> str:
        # `-x` adds finished jobs, but is an error where the server keeps no history.
        ids = self._addresses(runner_ids)
        return commands.in_parts(
            [f'qstat -f {ids}; missed=$?; [ "$missed" = 0 ]', f"((!missed)) || qstat -f -x {ids}"]
        )

    def read_poll(
        self, runner_ids: Sequence[str], reply: Reply
    ) -> Mapping[str, JobState] | Unknown:
        present, history = commands.parts(reply, 2)
        known = {self._key(job): state for job, state in _read_jobs(present.stdout)}
        for match in NO_LONGER_QUEUED.finditer(present.stderr):
            key = self._key(match["unknown"] or match["finished"])
            known[key] = Gone() if match["unknown"] else Ended()
        for job, state in _read_jobs(history.stdout):
            # History only adds the cause: a job that ended on another server stays "moved" there.
            if isinstance(state, Ended):
                known[self._key(job)] = state
        if any(self._key(each) not in known for each in runner_ids):
            return Unknown(present.complaint)
        return {each: known[self._key(each)] for each in runner_ids}

    def kill_command(self, runner_ids: Sequence[str]) -> str:
        return f"qdel {self._addresses(runner_ids)}"

    def read_kill(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, str]:
        return commands.kill_errors(runner_ids, reply, "unknown job id|job has finished")

    def find_command(self, job: Submission) -> str:
        return f'qselect -u "$(id -un)" -N {shlex.quote(self._name(job))}'

    def read_find(self, job: Submission, reply: Reply) -> Submitted | Gone | Unknown:
        if reply.status != 0:
            return Unknown(reply.complaint)
        found = JOB_ID.search(reply.stdout)
        return Submitted(found[1]) if found else Gone()

    def _name(self, job: Submission) -> str:
        longest = self.platform.settings.get("job name length maximum") or LONGEST_NAME
        return shortened(job.name, longest)

    def _addresses(self, runner_ids: Sequence[str]) -> str:
        return shlex.join(runner_ids)

    def _key(self, runner_id: str) -> str:
        """qstat may spell the server's name otherwise than qsub did."""
        return re.split(r"\D", runner_id)[0]


class PbsMultiCluster(Pbs):
    """Jobs go to several servers, and each is asked about at its own: `1234.server@server`."""

    def _addresses(self, runner_ids: Sequence[str]) -> str:
        return shlex.join(
            f"{each}@{each.partition('.')[2]}" if "." in each and "@" not in each else each
            for each in runner_ids
        )

    def _key(self, runner_id: str) -> str:
        # Two servers may give out the same number.
        return ".".join(re.split("[.@]", runner_id)[:2])


def _derived(spec: JobSpec) -> Iterator[Directive]:
    if spec.time_limit_seconds:
        yield Directive("-l walltime", str(math.ceil(spec.time_limit_seconds)))
    if (request := spec.resources) is None:
        return
    chunk = [str(request.nodes), f"ncpus={request.cores}"]
    if request.gpus:
        chunk.append(f"ngpus={request.gpus}")
    if request.memory_bytes:
        chunk.append(f"mem={directives.mebibytes(request.memory_bytes)}mb")
    chunk += [f"{name}=true" for name in request.requires]
    yield Directive("-l select", ":".join(chunk), CHUNK_RIVALS)
    # Without `scatter`, several chunks may share one node.
    place = ["scatter"] * (request.nodes > 1) + ["excl"] * request.exclusive
    if place:
        yield Directive("-l place", ":".join(place), CHUNK_RIVALS)
    if request.partition:
        yield Directive("-q", request.partition)


def _read_jobs(output: str) -> Iterator[tuple[str, JobState]]:
    # A long value goes on in the next line, after a tab.
    for record in re.split(r"(?m)^Job Id: *", output.replace("\n\t", ""))[1:]:
        fields = dict(re.findall(r"(?m)^ +([\w.]+) = (.*)$", record))
        if "job_state" in fields:
            yield record.split()[0], _state(fields)


def _state(fields: Mapping[str, str]) -> JobState:
    letter, comment = fields["job_state"], fields.get("comment", "")
    if letter in ("F", "X", "C"):
        cause = CAUSES_BY_EXIT_STATUS.get(fields.get("Exit_status", ""), "")
        return Ended(cause or ("cancel" if "terminated" in comment else ""), comment)
    if letter in ("Q", "H", "W", "T", "M"):
        reason = comment or {"H": "held", "W": "waiting for its start time"}.get(letter, "")
        return Pending(reason) if fields.get("run_count", "0") == "0" else Requeuing(reason)
    return Running({"E": "exiting", "S": "suspended", "U": "suspended"}.get(letter, ""))
