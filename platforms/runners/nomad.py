"""Nomad, for clusters that share a file system with the submitting host.

Each job is a batch job of one `raw_exec` task. Its runner ID is its Nomad ID, which Weir chooses,
so a submission that arrives twice is one job.
"""

from __future__ import annotations

import json
import math
import re
import shlex
from collections.abc import Mapping, Sequence

from platforms.model import Resources
from platforms.runners import commands, directives, nomad_status
from platforms.runners.base import (
    Gone,
    JobState,
    ListedJob,
    Reply,
    Runner,
    Submission,
    SubmitOutcome,
    Submitted,
    Unknown,
)
from platforms.runners.directives import Directive
from platforms.runners.naming import DIGEST_LENGTH

ID_PREFIX = "weir-"
# The job comes on the input, since Nomad reads a file's name as a URL.
RUN = ("nomad", "job", "run", "-json", "-detach", "-check-index=0", "-")
DIRECTIVES = ("cores", "cpu", "datacenters", "memory", "node_pool", "priority", "user")
KILL_GRACE_SECONDS = 30
SUBMITTER = "@weir-submitter@"
# Linux allows one argument 128 KiB, and a proxy may allow a URL much less.
LONGEST_FILTER = 6_000
# Jobs come first: any allocation of a job that was dead by then is in the later list.
QUERIES = (("jobs", "ID"), ("allocations", "JobID"), ("evaluations", "JobID"))


class Nomad(Runner):
    def directives(self, job: Submission) -> list[str]:
        """Nomad reads none from a script: they go into the job's description."""
        return []

    def own_id(self, job: Submission) -> str:
        return ID_PREFIX + job.name

    def submit_command(self, job: Submission) -> str:
        launcher, described = f"{job.job_dir}/job.nomad", f"{job.job_dir}/job.nomad.json"
        try:
            description = json.dumps({"Job": self._describe(job, launcher)}, indent=1)
        except ValueError as error:
            return commands.refusal(str(error))
        with_user = '"$(id -un)"'.join(map(shlex.quote, description.split(SUBMITTER)))
        return (
            f"printf 'export HOME=%q\\n%s\\n' \"$HOME\" {shlex.quote(_launcher(job))} "
            f">| {shlex.quote(launcher)} || exit 1\n"
            f"printf %s {with_user} >| {shlex.quote(described)} || exit 1\n"
            f"echo {shlex.quote(self.own_id(job))}\n"
            f"{commands.submit_line(self.platform, RUN, described)} < {shlex.quote(described)}"
        )

    def read_submit(self, reply: Reply) -> SubmitOutcome:
        named = re.search(f"^{ID_PREFIX}\\S+$", reply.stdout, re.MULTILINE)
        if named and (reply.status == 0 or "job already exists" in reply.stderr):
            return Submitted(named[0])
        return commands.failed_submission(reply)

    def poll_command(self, runner_ids: Sequence[str]) -> str:
        # Nomad's jobs have no owner, but a name ends in a mark that picks out one job.
        marks = "|".join(re.escape(each[-DIGEST_LENGTH:]) for each in runner_ids)
        ours = f"({marks})$" if len(marks) < LONGEST_FILTER else f"^{ID_PREFIX}"
        return commands.in_parts(
            _query(table, f"{field} matches `{ours}`") for table, field in QUERIES
        )

    def read_poll(
        self, runner_ids: Sequence[str], reply: Reply
    ) -> Mapping[str, JobState] | Unknown:
        return nomad_status.states(runner_ids, *commands.parts(reply, len(QUERIES)))

    def read_listings(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, ListedJob]:
        """The ID holds the name, so no other job can be given it."""
        return {each: ListedJob(each.removeprefix(ID_PREFIX)) for each in runner_ids}

    def kill_command(self, runner_ids: Sequence[str]) -> str:
        # `nomad job stop` gives up on the remaining jobs at one that it does not know.
        return commands.in_parts(
            shlex.join(["nomad", "job", "stop", "-detach", "-yes", each]) for each in runner_ids
        )

    def read_kill(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, str]:
        return {
            runner_id: part.complaint
            for runner_id, part in zip(
                runner_ids, commands.parts(reply, len(runner_ids)), strict=True
            )
            if part.status != 0 and "No job(s) with prefix" not in part.stderr
        }

    def find_command(self, job: Submission) -> str:
        return _query("jobs", f'ID == "{self.own_id(job)}"')

    def read_find(self, job: Submission, reply: Reply) -> Submitted | Gone | Unknown:
        rows = nomad_status.read_rows(reply, nomad_status.NomadJob)
        if isinstance(rows, Unknown):
            return rows
        return Submitted(rows[0].ID) if rows else Gone()

    def _describe(self, job: Submission, launcher: str) -> dict[str, object]:
        """Raises ValueError, with a message for the user."""
        request = job.spec.resources or Resources()
        if request.nodes > 1 or request.exclusive:
            raise ValueError("Nomad runs a job on part of one node: remove `nodes` and `exclusive`")
        chosen = self._chosen(job)
        sizes = {"Cores": "cores", "CPU": "cpu", "MemoryMB": "memory"}
        resources: dict[str, object] = {
            field: _whole_number(key, chosen[key]) for field, key in sizes.items() if key in chosen
        }
        if request.gpus:
            resources["Devices"] = [{"Name": "gpu", "Count": request.gpus}]
        # Nomad would expand `${...}` and `%{...}` in the path.
        source = ". " + shlex.quote(launcher).replace("{", "''{")
        task = {
            "Name": "job",
            "Driver": "raw_exec",
            "User": chosen.get("user", SUBMITTER),
            "Config": {"command": "/bin/bash", "args": ["-c", source]},
            "KillSignal": "SIGTERM",
            "KillTimeout": KILL_GRACE_SECONDS * 10**9,
            "Resources": resources,
        }
        group = {
            "Name": "job",
            "Tasks": [task],
            # Retries are the scheduler's to make.
            "RestartPolicy": {"Attempts": 0, "Mode": "fail"},
            "ReschedulePolicy": {"Attempts": 0, "Unlimited": False},
        }
        return {
            "ID": self.own_id(job),
            "Type": "batch",
            "Datacenters": chosen.get("datacenters", "*").replace(",", " ").split(),
            "NodePool": chosen.get("node_pool"),
            "Priority": _whole_number("priority", chosen["priority"])
            if "priority" in chosen
            else None,
            "Constraints": [
                {"LTarget": f"${{meta.{name}}}", "Operand": "is_set"} for name in request.requires
            ],
            "TaskGroups": [group],
        }

    def _chosen(self, job: Submission) -> dict[str, str]:
        derived = []
        if request := job.spec.resources:
            derived.append(Directive("cores", str(request.cores), ("cpu",)))
            if request.memory_bytes:
                derived.append(Directive("memory", str(directives.mebibytes(request.memory_bytes))))
            if request.partition:
                derived.append(Directive("node_pool", request.partition))
        merged = directives.merge(
            lambda each: {each.key},
            own=(),
            platform=directives.written(self.platform.config.directives),
            derived=derived,
            task=directives.written(job.spec.directives),
        )
        for each in merged:
            if each.key not in DIRECTIVES:
                raise ValueError(
                    f'unknown Nomad directive "{each.key}"; use {", ".join(DIRECTIVES)}'
                )
        return {each.key: each.value for each in merged}


def _whole_number(key: str, value: str) -> int:
    if not value.isdecimal():
        raise ValueError(f'the Nomad directive "{key}" must be a whole number, not "{value}"')
    return int(value)


def _launcher(job: Submission) -> str:
    # Nomad has no time limits of its own.
    seconds = job.spec.time_limit_seconds
    limit = f"timeout --kill-after={KILL_GRACE_SECONDS} {math.ceil(seconds)}" if seconds else ""
    redirect = f"exec >> {shlex.quote(job.out)} 2>> {shlex.quote(job.err)}"
    return f"{redirect}\ncd\n{commands.run_script(shlex.quote(job.script), limit)}"


def _query(table: str, condition: str) -> str:
    return shlex.join(
        ["nomad", "operator", "api", "-filter", condition, f"/v1/{table}?namespace=*"]
    )
