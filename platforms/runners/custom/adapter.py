"""A runner whose commands call one of Cylc's job runner handlers, on the job's host.

A handler may do I/O, so the scheduler never imports it. Each command gives `driver.py`, and what
it is to do, to the host's Python.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from shlex import join, quote
from typing import Any

from platforms.model import Platform, RunInfo
from platforms.runners import flux, gridengine, lsf, pbs, slurm
from platforms.runners.base import (
    Gone,
    JobState,
    Rejected,
    Reply,
    Runner,
    Running,
    Submission,
    SubmitOutcome,
    Submitted,
    Unknown,
    Unsure,
)
from platforms.runners.commands import LOST_TOUCH, STOPPED, command_template, failed_submission
from platforms.runners.custom.driver import ID_FILE
from platforms.runners.environment import LEAVE_ENCLOSING_JOB

# Stands for the ID of a job that has started, though its submission gave none.
NO_ID = "unknown"
_CANNOT_RUN = (126, 127)
# A handler may stand in front of any batch system.
_OWN_LIMIT = "|".join(each.OWN_LIMIT for each in (flux, gridengine, lsf, pbs, slurm))
_SHARED_LIMIT = "|".join(each.SHARED_LIMIT for each in (gridengine, lsf, pbs, slurm))
_NO_SUCH_JOB = re.compile(
    r"(invalid|unknown|no such) job|no (unfinished |matching )?jobs? found|job has finished"
    r"|job\b.*(not found|not exist)",
    re.IGNORECASE,
)
# The two files are not imported by name, since the workflow's modules come first there.
_START = """\
import json, sys
order, driver, bases = json.load(sys.stdin), {}, {"__name__": "bases"}
exec(order["driver"], driver); exec(order["bases"], bases)
driver["main"](order, bases["stand_in_for_cylc"])"""


def handler_for(platform: Platform, run: RunInfo) -> Runner | None:
    """None unless a module in `lib/python` or `CYLC_PYTHONPATH` has the runner's name."""
    name = platform.job_runner
    if not all(part.isidentifier() for part in name.split(".")):
        return None
    for place in (f"{run.run_dir}/lib/python", *_shared_places()):
        module = os.path.join(place, *name.split("."))
        if os.path.isfile(f"{module}.py") or os.path.isfile(f"{module}/__init__.py"):
            return HandlerAdapter(platform, run)
    return None


class HandlerAdapter(Runner):
    def __init__(self, platform: Platform, run: RunInfo) -> None:
        super().__init__(platform)
        self._run = run

    def directives(self, job: Submission) -> list[str]:
        """The driver adds the handler's own to the job file, just before it submits."""
        return []

    def own_id(self, job: Submission) -> str:
        """The interface has no way for a job to learn its ID."""
        return ""

    def submit_command(self, job: Submission) -> str:
        template = command_template(self.platform)
        call = self._call("submit", job=job.script, job_conf=self._job_conf(job), template=template)
        return f"{LEAVE_ENCLOSING_JOB}\n{call}"

    def read_submit(self, reply: Reply) -> SubmitOutcome:
        answer = _answer_in(reply)
        if answer is None:
            return (Rejected if reply.status in _CANNOT_RUN else Unsure)(self._silence(reply))
        if "error" in answer:
            return (Unsure if answer["began"] else Rejected)(answer["error"])
        if answer["id"]:
            return Submitted(answer["id"])
        return failed_submission(_reply_in(answer), _OWN_LIMIT, _SHARED_LIMIT)

    def poll_command(self, runner_ids: Sequence[str]) -> str:
        return self._call("poll", ids=[each for each in runner_ids if each != NO_ID])

    def read_poll(
        self, runner_ids: Sequence[str], reply: Reply
    ) -> Mapping[str, JobState] | Unknown:
        answer = _answer_in(reply)
        if answer is None or "error" in answer:
            return Unknown(answer["error"] if answer else self._silence(reply))
        polled, listed = _reply_in(answer), set(answer["listed"])
        states: dict[str, JobState] = {each: Running() for each in runner_ids if each in listed}
        missing = [each for each in runner_ids if each not in listed and each != NO_ID]
        if not answer["unreachable"] and _proves_absence(polled):
            states |= {each: Gone() for each in missing}
        return states or (Unknown(polled.complaint) if missing else {})

    def kill_command(self, runner_ids: Sequence[str]) -> str:
        return self._call("kill", ids=[each for each in runner_ids if each != NO_ID])

    def read_kill(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, str]:
        answer = _answer_in(reply)
        if answer is None or "error" in answer:
            return dict.fromkeys(runner_ids, answer["error"] if answer else self._silence(reply))
        replies = {runner_id: _reply_in(each) for runner_id, each in answer["replies"].items()}
        errors = {runner_id: each.complaint for runner_id, each in replies.items() if each.status}
        if NO_ID in runner_ids:
            errors[NO_ID] = "its submission gave no ID; end it with the batch system's own command"
        return errors

    def find_command(self, job: Submission) -> str:
        """The interface cannot search by name, so only the job's own files are asked."""
        return (
            f"cd {quote(job.job_dir)} || exit\n"
            f"if [[ -s {ID_FILE} ]]; then cat {ID_FILE}\n"
            f"elif [[ -s owner && $(<owner) != void ]]; then echo {NO_ID}; fi"
        )

    def read_find(self, job: Submission, reply: Reply) -> Submitted | Gone | Unknown:
        if reply.status:
            return Unknown(reply.complaint)
        return Submitted(found) if (found := reply.stdout.strip()) else Gone()

    def _call(self, action: str, **arguments: object) -> str:
        run, is_here = self._run, self.platform.install_target == "localhost"
        order = {
            "action": action,
            "module": self.platform.job_runner,
            # If it is relative, it starts at the home folder.
            "run_dir": run.run_dir if is_here else f"{run.root_name}/{run.workflow_id}",
            "shared_places": _shared_places(),
            "driver": _source("driver.py"),
            "bases": _source("bases.py"),
            **arguments,
        }
        # A host that shares the run directory need not share Weir's installation.
        own = f"type -P {quote(sys.executable)} || " if is_here else ""
        python = f'"$({own}echo python3)" {join(["-B", "-c", _START])}'
        # Through a pipe: anyone can read arguments, and the order holds the task's variables.
        return f"cd; printf %s {quote(json.dumps(order, default=str))} | {python}"

    def _job_conf(self, job: Submission) -> dict[str, object]:
        """With the keys that Cylc gives `format_directives`."""
        spec, variables = job.spec, job.spec.variables
        sections = ("init-", "env-", "pre-", "", "post-", "err-", "exit-")
        return {
            **{f"{each}script": spec.scripts.get(f"{each}script") for each in sections},
            "dependencies": [],
            "directives": {**self.platform.config.directives, **spec.directives},
            "environment": dict(spec.environment),
            "execution_time_limit": spec.time_limit_seconds,
            "flow_nums": [
                int(n) for n in variables.get("CYLC_TASK_FLOW_NUMBERS", "").split(",") if n
            ],
            "job_d": str(spec.job),
            "job_runner_command_template": command_template(self.platform) or None,
            "job_runner_name": self.platform.job_runner,
            "namespace_hierarchy": variables.get("CYLC_TASK_NAMESPACE_HIERARCHY", "").split(),
            "param_var": {
                name.removeprefix("CYLC_TASK_PARAM_"): _typed(value)
                for name, value in variables.items()
                if name.startswith("CYLC_TASK_PARAM_")
            },
            "platform": {**self.platform.settings, "name": self.platform.name},
            "submit_num": spec.job.submit,
            "task_id": str(spec.job).rpartition("/")[0],
            "try_num": int(variables.get("CYLC_TASK_TRY_NUMBER", 1)),
            "uuid_str": variables.get("CYLC_WORKFLOW_UUID"),
            "work_d": spec.work_subdirectory,
            "workflow_name": self._run.workflow_id,
        }

    def _silence(self, reply: Reply) -> str:
        advice = "; it needs python3, 3.8 or later, on the job's host"
        problem = f'the handler "{self.platform.job_runner}" gave no answer: {reply.complaint}'
        return problem + (advice if reply.status in _CANNOT_RUN else "")


def _proves_absence(polled: Reply) -> bool:
    """Many poll commands fail for a job that has left, and all fail when their server is down."""
    said = polled.stderr.strip()
    if polled.status in (*STOPPED, *_CANNOT_RUN) or polled.status < 0:
        return False
    if polled.status == 0:
        return True
    if LOST_TOUCH.search(said + polled.stdout):
        return False
    if not said:
        # As `ps` and `grep` do.
        return polled.status == 1
    return bool(_NO_SUCH_JOB.search(said))


def _answer_in(reply: Reply) -> dict[str, Any] | None:
    try:
        answer = json.loads(reply.stdout.strip().rpartition("\n")[2])
    except ValueError:
        return None
    return answer if isinstance(answer, dict) else None


def _reply_in(answer: Mapping[str, Any]) -> Reply:
    return Reply(answer["status"], answer["out"], answer["err"])


def _typed(parameter: str) -> int | str:
    return int(parameter) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", parameter) else parameter


def _shared_places() -> list[str]:
    return [place for place in os.environ.get("CYLC_PYTHONPATH", "").split(os.pathsep) if place]


@cache
def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text()
