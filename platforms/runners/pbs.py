"""PBS Professional and OpenPBS. A runner ID is `1234.server`.

PBS spools a job's output on its node, and after the end copies it over the files that it was given.
So the job writes `job.out` and `job.err` itself, and PBS is given other files for its own remarks.
"""

from __future__ import annotations

import math
import re
import shlex
from collections import defaultdict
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
    Requeuing,
    Runner,
    Running,
    Submission,
    SubmitOutcome,
    Submitted,
    Unknown,
)
from platforms.runners.directives import Directive, is_range, option_value
from platforms.runners.naming import shortened

LONGEST_NAME = 236
JOB_ID = re.compile(r"^(\d+(?:\[\])?(?:\.[\w.@-]+)?)\s*$", re.MULTILINE)
NO_LONGER_QUEUED = re.compile(
    r"Unknown Job Id(?: Error)? (?P<unknown>\d\S*)|(?P<finished>\d\S*) Job has finished"
)
KILLED = re.compile(r"^=>> PBS: job killed: (\w+)", re.MULTILINE)
CAUSES_BY_RESOURCE = {
    "cput": Cause.TIME_LIMIT,
    "mem": Cause.OUT_OF_MEMORY,
    "vmem": Cause.OUT_OF_MEMORY,
    "walltime": Cause.TIME_LIMIT,
}
QUERIES_PER_SERVER = 4
# PBS refuses `select` beside the older ways of asking for nodes.
CHUNK_RIVALS = ("-l nodes", "-l ncpus", "-l mem", "-l ngpus")
CAUSES_BY_EXIT_STATUS = {
    "-26": Cause.OUT_OF_MEMORY,
    "-27": Cause.OUT_OF_MEMORY,
    "-28": Cause.TIME_LIMIT,
    "-29": Cause.TIME_LIMIT,
}
OWN_LIMIT = r"would exceed .*(per-user|user \S+'s) limit|jobs already in queue for user"
# A shared limit on a resource may be less than this one job asks for.
SHARED_LIMIT = r"would exceed .*limit(?! on resource)|Maximum number of jobs already in"


class Pbs(Runner):
    def directives(self, job: Submission) -> list[str]:
        out, err = _spools(job)
        merged = directives.merge(
            directives.resource_list_subjects,
            own=[
                Directive("-N", self._name(job)),
                directives.log_file("-o", out),
                directives.log_file("-e", err),
            ],
            platform=directives.written(self.platform.config.directives),
            derived=_derived(job.spec),
            task=directives.written(job.spec.directives),
        )
        lines = [directives.line("#PBS", each, "=" if " " in each.key else " ") for each in merged]
        return lines + directives.redirections(job)

    def prologue(self, job: Submission) -> list[str]:
        """A stream that the task has sent elsewhere is left to PBS."""
        (out, err), joined = _spools(job), self._option(job, "-j")
        lines = []
        if self._option(job, "-o") == out and joined != "eo":
            lines.append(f"exec >>{job.out}" + " 2>&1" * (joined == "oe"))
        if self._option(job, "-e") == err and joined != "oe":
            lines.append(f"exec 2>>{job.err}" + " >&2" * (joined == "eo"))
        return lines

    def own_id(self, job: Submission) -> str:
        return "$PBS_JOBID"

    def own_restart_count(self) -> str:
        return commands.counted_restarts("$PBS_JOBID")

    def listed_name(self, job: Submission) -> str:
        return self._option(job, "-N") or self._name(job)

    def submit_command(self, job: Submission) -> str:
        for option in ("-J", "-t"):
            if is_range(self._option(job, option)):
                return commands.array_refusal(option)
        return commands.submit_line(self.platform, ("qsub", "%(job)s"), job.script)

    def read_submit(self, reply: Reply) -> SubmitOutcome:
        if reply.status == 0 and (found := JOB_ID.findall(reply.stdout)):
            return Submitted(found[-1])
        return commands.failed_submission(reply, OWN_LIMIT, SHARED_LIMIT)

    def poll_command(self, runner_ids: Sequence[str]) -> str:
        by_server = self._by_server(runner_ids).items()
        return commands.in_parts(query for each in by_server for query in _queries(*each))

    def read_poll(
        self, runner_ids: Sequence[str], reply: Reply
    ) -> Mapping[str, JobState] | Unknown:
        states: dict[str, JobState] = {}
        complaint = ""
        for ids, parts in self._replies(runner_ids, reply):
            known = _read_states(*parts)
            states |= {each: known[_number(each)] for each in ids if _number(each) in known}
            complaint = complaint or parts[0].complaint
        return states or Unknown(complaint)

    def read_listings(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, ListedJob]:
        listings = {}
        for ids, parts in self._replies(runner_ids, reply):
            records = _read_records("".join(part.stdout for part in parts))
            for each in ids:
                if fields := records.get(_number(each)):
                    path = fields.get("Output_Path", "")
                    listings[each] = ListedJob(fields.get("Job_Name", ""), path)
        return listings

    def collect_command(self, job: Submission) -> str:
        return "\n".join(
            f'spool={shlex.quote(spool)}; [[ -e $spool ]] && cat "$spool" >> {shlex.quote(log)} && '
            'rm "$spool"'
            for spool, log in zip(_spools(job), (job.out, job.err), strict=True)
        )

    def cause_in_log(self, stderr_tail: str) -> str:
        # With no history, this remark is all that names a limit.
        killed = KILLED.search(stderr_tail)
        return CAUSES_BY_RESOURCE.get(killed[1], "") if killed else ""

    def kill_command(self, runner_ids: Sequence[str]) -> str:
        by_server = self._by_server(runner_ids).items()
        return shlex.join(["qdel", *(each for group in by_server for each in _addresses(*group))])

    def read_kill(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, str]:
        return commands.kill_errors(runner_ids, reply, "unknown job id|job has finished")

    def find_command(self, job: Submission) -> str:
        whose = '-u "$(id -un)" ' * commands.submits_as_self(self.platform, "qsub", "-u")
        return f"qselect {whose}-N {shlex.quote(self._name(job))}"

    def read_find(self, job: Submission, reply: Reply) -> Submitted | Gone | Unknown:
        if reply.status != 0:
            return Unknown(reply.complaint)
        found = JOB_ID.search(reply.stdout)
        return Submitted(found[1]) if found else Gone()

    def count_command(self, job: Submission) -> str:
        as_self = commands.submits_as_self(self.platform, "qsub", "-u")
        # Without `-q`, qselect asks the default server.
        _, _, server = (self._option(job, "-q") or "").partition("@")
        at_server = f" -q {shlex.quote(f'@{server}')}" if server else ""
        return f'qselect -u "$(id -un)"{at_server}' if as_self else ""

    def _name(self, job: Submission) -> str:
        longest = self.platform.config.job_name_length_maximum or LONGEST_NAME
        return shortened(job.name, longest)

    def _option(self, job: Submission, option: str) -> str | None:
        lines = [line for line in self.directives(job) if line.startswith("#")]
        return option_value([*lines, commands.command_template(self.platform)], option)

    def _by_server(self, runner_ids: Sequence[str]) -> dict[str, list[str]]:
        """The default server has no name."""
        return {"": list(runner_ids)}

    def _replies(
        self, runner_ids: Sequence[str], reply: Reply
    ) -> Iterator[tuple[list[str], list[Reply]]]:
        """Each server's jobs, and the replies to its `_queries`."""
        groups = self._by_server(runner_ids).values()
        parts = commands.parts(reply, QUERIES_PER_SERVER * len(groups))
        for index, ids in enumerate(groups):
            yield ids, parts[index * QUERIES_PER_SERVER :][:QUERIES_PER_SERVER]


class PbsMultiCluster(Pbs):
    """Jobs go to several servers, and each is asked about at its own: `1234.server@server`."""

    def _by_server(self, runner_ids: Sequence[str]) -> dict[str, list[str]]:
        servers = defaultdict(list)
        for each in runner_ids:
            servers[each.partition("@")[2] or each.partition(".")[2]].append(each)
        return servers


def _spools(job: Submission) -> tuple[str, str]:
    return f"{job.job_dir}/job.pbs.out", f"{job.job_dir}/job.pbs.err"


def _number(runner_id: str) -> str:
    """qstat may spell the server's name otherwise than qsub did."""
    return re.split(r"\D", runner_id)[0]


def _addresses(server: str, runner_ids: Sequence[str]) -> list[str]:
    return [f"{each}@{server}" if server and "@" not in each else each for each in runner_ids]


def _queries(server: str, runner_ids: Sequence[str]) -> list[str]:
    """While all the jobs are in the queue, only the first is made."""
    ids = shlex.join(_addresses(server, runner_ids))
    at_server = shlex.join(["-q", f"@{server}"]) if server else ""
    return [
        # Without `-E`, qstat connects once for each ID. With it, qstat leaves missing jobs out.
        f"""\
ids=({ids}) missed=()
listed=$(qstat -f -E "${{ids[@]}}")
status=$?
printf '%s\\n' "$listed"
seen=" $(sed -n 's/^Job Id: *\\([0-9]*\\).*/\\1/p' <<<"$listed" | tr '\\n' ' ')"
for id in "${{ids[@]}}"; do [[ $seen == *" ${{id%%[!0-9]*}} "* ]] || missed+=("$id"); done
(exit "$status")""",
        # This says what has become of each, and follows a job that has moved to another server.
        '[[ ! ${missed-} ]] || qstat -f "${missed[@]}"',
        # `-x` adds finished jobs, but is an error where the server keeps no history.
        '[[ ! ${missed-} ]] || qstat -f -x -E "${missed[@]}"',
        # A site's qstat may answer from a cache, which does not know new jobs yet.
        f'[[ ! ${{missed-}} ]] || qselect -u "$(id -un)" {at_server}',
    ]


def _read_states(together: Reply, singly: Reply, history: Reply, own: Reply) -> dict[str, JobState]:
    """By job number, from the replies to `_queries`."""
    states: dict[str, JobState] = {}
    # A cache complains on stdout, and is believed only if the server itself agrees.
    complaints = singly.stderr + (singly.stdout if own.status == 0 else "")
    for match in NO_LONGER_QUEUED.finditer(complaints):
        states[_number(match["unknown"] or match["finished"])] = (
            Gone() if match["unknown"] else Ended()
        )
    for number, fields in _read_records(history.stdout).items():
        # History only adds the cause: a job that ended on another server stays "moved" there.
        if isinstance(state := _state(fields), Ended):
            states[number] = state
    for runner_id in JOB_ID.findall(own.stdout):
        states.pop(_number(runner_id), None)
    for number, fields in _read_records(together.stdout + singly.stdout).items():
        states[number] = _state(fields)
    return states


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


def _read_records(output: str) -> dict[str, dict[str, str]]:
    """The fields of `qstat -f`, by job number."""
    records = {}
    # A long value goes on in the next line, after a tab.
    for record in re.split(r"(?m)^Job Id: *", output.replace("\n\t", ""))[1:]:
        fields = dict(re.findall(r"(?m)^ +([\w.]+) = (.*)$", record))
        if "job_state" in fields:
            records[_number(record)] = fields
    return records


def _state(fields: Mapping[str, str]) -> JobState:
    letter, comment = fields["job_state"], fields.get("comment", "")
    if letter in ("F", "X", "C"):
        cause = CAUSES_BY_EXIT_STATUS.get(fields.get("Exit_status", ""), "")
        return Ended(cause or (Cause.CANCEL if "terminated" in comment else ""), comment)
    if letter in ("Q", "H", "W", "T", "M"):
        reason = comment or {"H": "held", "W": "waiting for its start time"}.get(letter, "")
        return Pending(reason) if fields.get("run_count", "0") == "0" else Requeuing(reason)
    return Running({"E": "exiting", "S": "suspended", "U": "suspended"}.get(letter, ""))
