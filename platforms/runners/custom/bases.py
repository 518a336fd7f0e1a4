"""Classes for a custom handler to subclass, where Cylc is not installed.

They have the attributes and methods of Cylc's documented handler interface, under the names by
which handlers import them. Like `driver.py`, this runs on job hosts.
"""

from __future__ import annotations

import importlib.util
import logging
import math
import os
import re
import shlex
import subprocess
import sys
import types
from typing import Any


class BatchHandler:
    DIRECTIVE_PREFIX = ""
    POLL_CMD = ""
    # What stands between an option and its value.
    SEPARATOR = " "

    def default_directives(self, name: str, job: str, seconds: int | None) -> dict[str, object]:
        raise NotImplementedError

    def format_directives(self, job_conf: dict[str, Any]) -> list[str]:
        point, task = job_conf["task_id"].split("/")
        name = f"{task}.{point}.{job_conf['workflow_name']}".replace("/", "-")
        name = name[: job_conf["platform"].get("job name length maximum")]
        job = os.path.join(os.path.expanduser("~"), job_conf["job_file_path"])
        seconds = job_conf["execution_time_limit"]
        defaults = self.default_directives(name, job, math.ceil(seconds) if seconds else None)
        given = {key: value for key, value in defaults.items() if value is not None}
        given.update(job_conf["directives"])
        return [self.DIRECTIVE_PREFIX + self._option(key, value) for key, value in given.items()]

    def _option(self, key: str, value: object) -> str:
        if value in ("", None):
            return key
        # As in `-l walltime=60`.
        return f"{key}{'=' if ' ' in key else self.SEPARATOR}{value}"


class SLURMHandler(BatchHandler):
    DIRECTIVE_PREFIX = "#SBATCH "
    SEPARATOR = "="
    SUBMIT_CMD_TMPL = "sbatch '%(job)s'"
    REC_ID_FROM_SUBMIT_OUT = re.compile(r"(?:Submitted batch job )?(?P<id>\d+)\b")
    POLL_CMD = "squeue -h"
    KILL_CMD_TMPL = "scancel '%(job_id)s'"

    def default_directives(self, name: str, job: str, seconds: int | None) -> dict[str, object]:
        job = job.replace("%", "%%")
        return {
            "--job-name": name,
            "--output": _quoted(f"{job}.out"),
            "--error": _quoted(f"{job}.err"),
            "--time": seconds and f"{seconds // 60}:{seconds % 60:02d}",
        }

    @classmethod
    def get_poll_many_cmd(cls, job_ids: list[str]) -> list[str]:
        return [*shlex.split(cls.POLL_CMD), "-j", ",".join(job_ids)]


class PBSHandler(BatchHandler):
    DIRECTIVE_PREFIX = "#PBS "
    SUBMIT_CMD_TMPL = "qsub '%(job)s'"
    REC_ID_FROM_SUBMIT_OUT = re.compile(r"\s*(?P<id>\d+)")
    POLL_CMD = "qstat"
    KILL_CMD_TMPL = "qdel '%(job_id)s'"

    def default_directives(self, name: str, job: str, seconds: int | None) -> dict[str, object]:
        return {"-N": name, **_logs(job), "-l walltime": seconds}

    @classmethod
    def filter_poll_many_output(cls, out: str) -> list[str]:
        """With and without the server's name, since a subclass may keep it in the ID."""
        return [each for found in re.findall(r"(?m)^((\d+)\S*)", out) for each in found]


class LSFHandler(BatchHandler):
    DIRECTIVE_PREFIX = "#BSUB "
    SUBMIT_CMD_TMPL = "bsub"
    REC_ID_FROM_SUBMIT_OUT = re.compile(r"Job <(?P<id>\d+)>")
    POLL_CMD = "bjobs"
    KILL_CMD_TMPL = "bkill '%(job_id)s'"

    def default_directives(self, name: str, job: str, seconds: int | None) -> dict[str, object]:
        return {"-J": name, **_logs(job), "-W": seconds and math.ceil(seconds / 60)}

    @classmethod
    def get_submit_stdin(cls, job_file_path: str, _: object) -> tuple[object, None]:
        return open(job_file_path), None

    @classmethod
    def filter_poll_many_output(cls, out: str) -> list[str]:
        return re.findall(r"(?m)^(\d+) +\S+ +(?!DONE|EXIT)\S", out)


class SGEHandler(BatchHandler):
    DIRECTIVE_PREFIX = "#$ "
    SUBMIT_CMD_TMPL = "qsub '%(job)s'"
    REC_ID_FROM_SUBMIT_OUT = re.compile(r"\D*(?P<id>\d+)")
    POLL_CMD = "qstat"
    KILL_CMD_TMPL = "qdel '%(job_id)s'"

    def default_directives(self, name: str, job: str, seconds: int | None) -> dict[str, object]:
        return {"-N": name, **_logs(job), "-S": "/bin/bash", "-l h_rt": seconds}

    @classmethod
    def get_poll_many_cmd(cls, _: list[str]) -> list[str]:
        return shlex.split(cls.POLL_CMD)


class BgCommandHandler:
    REC_ID_FROM_SUBMIT_OUT = re.compile(r"(?P<id>\d+)")
    POLL_CMD = "ps"
    SHOULD_KILL_PROC_GROUP = True

    @classmethod
    def submit(cls, job_file_path: str, submit_opts: dict[str, Any]) -> tuple[int, str, str]:
        seconds = submit_opts.get("execution_time_limit")
        limit = ["timeout", "--signal=XCPU", str(seconds)] if seconds else []
        with open(f"{job_file_path}.out", "a") as out, open(f"{job_file_path}.err", "a") as err:
            job = subprocess.Popen(
                [*limit, "bash", "-l", job_file_path],
                stdout=out,
                stderr=err,
                env=submit_opts.get("env"),
                start_new_session=True,
            )
        return 0, f"{job.pid}\n", ""


def procopen(
    cmd: Any, stdoutpipe: bool = False, stderrpipe: bool = False, **options: Any
) -> subprocess.Popen[Any]:
    """Not in Cylc's manual, but handlers with a `submit` of their own start commands with it."""
    pipes = {"stdout": stdoutpipe, "stderr": stderrpipe}
    options.update({name: subprocess.PIPE for name, wanted in pipes.items() if wanted})
    return subprocess.Popen(cmd, **options)


def stand_in_for_cylc() -> None:
    if importlib.util.find_spec("cylc") and importlib.util.find_spec("cylc.flow"):
        return
    contents: dict[str, dict[str, object]] = {
        "cylc": {},
        "cylc.flow": {"LOG": logging.getLogger("cylc")},
        "cylc.flow.cylc_subproc": {"procopen": procopen},
        "cylc.flow.job_runner_handlers": {},
    }
    handlers: dict[str, type] = {
        "slurm": SLURMHandler,
        "pbs": PBSHandler,
        "lsf": LSFHandler,
        "sge": SGEHandler,
        "background": BgCommandHandler,
    }
    for name, kind in handlers.items():
        module_name = f"cylc.flow.job_runner_handlers.{name}"
        contents[module_name] = {kind.__name__: kind, "JOB_RUNNER_HANDLER": kind()}
    for name, names in contents.items():
        module = sys.modules[name] = types.ModuleType(name)
        vars(module).update(names, __path__=[])
        parent, _, last = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], last, module)


def _logs(job: str) -> dict[str, object]:
    return {"-o": _quoted(f"{job}.out"), "-e": _quoted(f"{job}.err")}


def _quoted(path: str) -> str:
    return f'"{path}"' if re.search(r"[\s'#]", path) else path
