"""Calls one of Cylc's job runner handlers, and prints one line of JSON.

It runs on job hosts, so it imports nothing of Weir's, and keeps to Python 3.8.
"""

from __future__ import annotations

import glob
import importlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

# In a job's folder: the ID that its submission gave.
ID_FILE = "runner-id"
LIMIT_SECONDS = 600
KILL_GRACE_SECONDS = 5


def main(order: dict[str, Any], stand_in_for_cylc: Callable[[], None]) -> None:
    with os.fdopen(os.dup(1), "w") as answers, open(os.devnull, "r+") as nothing:
        # A job that the handler starts must not share the caller's pipes or its process group.
        for descriptor in (0, 1, 2):
            os.dup2(nothing.fileno(), descriptor)
        with suppress(OSError):
            os.setsid()
        signal.signal(signal.SIGALRM, _out_of_time)
        signal.alarm(LIMIT_SECONDS)
        driver = Driver(order)
        try:
            stand_in_for_cylc()
            driver.load()
            answer = getattr(driver, order["action"])()
        except (Exception, SystemExit) as error:
            answer = {"error": _describe(order["module"], error), "began": driver.began}
        print(json.dumps(answer), file=answers)
    # Without waiting for threads that the handler left behind.
    os._exit(0)


def _out_of_time(*_: object) -> None:
    raise TimeoutError(f"not finished in {LIMIT_SECONDS} s")


def _describe(module: str, error: BaseException) -> str:
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename[0] != "<"]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f'the handler "{module}" failed: {type(error).__name__}: {error}{place}'


class Driver:
    def __init__(self, order: dict[str, Any]) -> None:
        self.order = order
        self.run_dir = os.path.abspath(order["run_dir"])
        self.handler: Any = None
        # Whether the batch system may have been given the job.
        self.began = False

    def load(self) -> None:
        own = [f"{self.run_dir}/lib/python", *self.order["shared_places"]]
        sys.path[:] = [*own, *filter(None, sys.path)]
        path = [f"{self.run_dir}/share/bin", f"{self.run_dir}/bin", os.environ.get("PATH", "")]
        os.environ["PATH"] = os.pathsep.join(path)
        self.handler = importlib.import_module(self.order["module"]).JOB_RUNNER_HANDLER

    def submit(self) -> dict[str, Any]:
        handler, job = self.handler, self.order["job"]
        self._add_directives(job)
        options: dict[str, Any] = {}
        if self.order["template"]:
            options["job_runner_cmd_tmpl"] = self.order["template"]
        if self.order["job_conf"]["execution_time_limit"]:
            options["execution_time_limit"] = self.order["job_conf"]["execution_time_limit"]
        if hasattr(handler, "submit"):
            self.began = True
            status, out, err = handler.submit(job, {**options, "env": dict(os.environ)})
            reply = {"status": int(status or 0), "out": _text(out), "err": _text(err)}
        else:
            reply = self._run_submit_command(job, options)
        runner_id = self._id_in(reply)
        if runner_id:
            with suppress(OSError), open(os.path.join(os.path.dirname(job), ID_FILE), "w") as file:
                print(runner_id, file=file)
        elif hasattr(handler, "filter_submit_output"):
            out, err = handler.filter_submit_output(reply["out"], reply["err"])
            reply.update(out=_text(out), err=_text(err))
        return {**reply, "id": runner_id}

    def poll(self) -> dict[str, Any]:
        handler, ids = self.handler, self.order["ids"]
        if not ids:
            return {"status": 0, "out": "", "err": "", "listed": [], "unreachable": False}
        if hasattr(handler, "get_poll_many_cmd"):
            reply = _run(handler.get_poll_many_cmd(ids))
        else:
            reply = _run([*shlex.split(handler.POLL_CMD), *ids])
        if hasattr(handler, "filter_poll_many_output"):
            listed = list(map(str, handler.filter_poll_many_output(reply["out"])))
        else:
            listed = [line.split()[0] for line in reply["out"].splitlines() if line.strip()]
        if getattr(handler, "SHOULD_POLL_PROC_GROUP", False):
            listed += self._process_groups([each for each in ids if each not in listed])
        sign = getattr(handler, "POLL_CANT_CONNECT_ERR", None)
        return {**reply, "listed": listed, "unreachable": bool(sign and sign in reply["err"])}

    def kill(self) -> dict[str, Any]:
        handler, ids = self.handler, self.order["ids"]
        groups = {}
        if getattr(handler, "SHOULD_KILL_PROC_GROUP", False):
            groups = self._process_groups(ids)
            _end(list(groups.values()))
        replies = {}
        for runner_id in (each for each in ids if each not in groups):
            if getattr(handler, "KILL_CMD_TMPL", None):
                replies[runner_id] = _run(_filled(handler.KILL_CMD_TMPL, {"job_id": runner_id}))
            else:
                replies[runner_id] = {"status": 1, "out": "", "err": "it has no KILL_CMD_TMPL"}
        return {"replies": replies}

    def _add_directives(self, job: str) -> None:
        if not hasattr(self.handler, "format_directives"):
            return
        home, job_conf = os.path.join(os.path.expanduser("~"), ""), self.order["job_conf"]
        path = os.path.relpath(job, home) if job.startswith(home) else job
        job_conf = {**job_conf, "job_file_path": path, "flow_nums": set(job_conf["flow_nums"])}
        lines = self.handler.format_directives(job_conf) or ()
        with open(job, "r+b") as file:
            first, rest = file.readline(), file.read()
            file.seek(0)
            file.write(first + os.fsencode("".join(f"{line}\n" for line in lines)) + rest)

    def _run_submit_command(self, job: str, options: dict[str, Any]) -> dict[str, Any]:
        handler, stdin, text = self.handler, subprocess.DEVNULL, None
        if hasattr(handler, "get_submit_stdin"):
            stdin, text = handler.get_submit_stdin(job, options)
        command = _filled(self.order["template"] or handler.SUBMIT_CMD_TMPL, {"job": job})
        self.began = True
        return _run(command, stdin, text, getattr(handler, "SUBMIT_CMD_ENV", None))

    def _id_in(self, reply: dict[str, Any]) -> str | None:
        pattern, text = getattr(self.handler, "REC_ID_FROM_SUBMIT_ERR", None), reply["err"]
        if pattern is None:
            pattern, text = self.handler.REC_ID_FROM_SUBMIT_OUT, reply["out"]
        found = next(filter(None, map(pattern.match, text.splitlines())), None)
        if found is None:
            return None
        return str(getattr(self.handler, "manip_job_id", str)(found["id"]))

    def _process_groups(self, ids: list[str]) -> dict[str, int]:
        """Of those jobs that are running on this machine."""
        groups = {}
        pattern = f"{glob.escape(self.run_dir)}/log/job/*/*/[0-9]*/{ID_FILE}"
        for path in glob.glob(pattern) if ids else ():
            folder = os.path.dirname(path)
            with suppress(OSError, KeyError, ValueError):
                if (runner_id := _read(path).strip()) in ids:
                    lines = _read(f"{folder}/job.status").splitlines()
                    pid = int(dict(line.partition("=")[::2] for line in lines)["CYLC_JOB_PID"])
                    # The process ID may have been given out again.
                    if f"{folder}/job" in _read(f"/proc/{pid}/cmdline").split("\0"):
                        groups[runner_id] = os.getpgid(pid)
        return groups


def _filled(template: str, values: Mapping[str, str]) -> list[str]:
    """Split first, so that a value is one word whatever it holds."""
    return [word % values for word in shlex.split(template)]


def _run(
    command: list[str],
    stdin: Any = subprocess.DEVNULL,
    text: str | bytes | None = None,
    variables: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    # Files, since a job that the command leaves running would keep a pipe open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        environment = {**os.environ, **(variables or {})}
        try:
            process = subprocess.Popen(
                command, stdin=stdin, stdout=out, stderr=err, env=environment
            )
        except OSError as error:
            return {"status": 127, "out": "", "err": f"{command[0]}: {error.strerror}"}
        try:
            process.communicate(os.fsencode(text) if text else None)
        finally:
            process.kill()
        out.seek(0)
        err.seek(0)
        return {"status": process.returncode, "out": _text(out.read()), "err": _text(err.read())}


def _end(groups: list[int]) -> None:
    """As Weir ends any job: TERM, and KILL for what is left."""
    deadline = time.monotonic() + KILL_GRACE_SECONDS
    left = _signal(groups, signal.SIGTERM)
    while left and time.monotonic() < deadline:
        time.sleep(0.05)
        left = _signal(left, 0)
    _signal(left, signal.SIGKILL)


def _signal(groups: list[int], number: int) -> list[int]:
    """Returns the groups that still exist."""
    reached = []
    for group in groups:
        with suppress(ProcessLookupError):
            os.killpg(group, number)
            reached.append(group)
    return reached


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def _text(output: object) -> str:
    return output.decode(errors="replace") if isinstance(output, bytes) else str(output or "")
