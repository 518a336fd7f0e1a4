"""Stop a case on Cylc part of the way through, and keep the run as Cylc left it."""

import hashlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple

from tools.differential.engines import (
    SECONDS_ALLOWED,
    Outcome,
    alone,
    environment,
    job_count,
    jobs_of,
    place,
)
from tools.differential.generate import Case

_LOOK_SECONDS = 0.1
# As /proc/net/tcp writes it.
_ESTABLISHED = " 01 "


class Stop(NamedTuple):
    after_jobs: int
    # By `cylc stop`, which lets jobs end. Otherwise by SIGTERM, which leaves them running.
    clean: bool


def stop_part_way(cylc: str, case: Case, whole: Outcome, rng: Random, kept_at: Path) -> Path | None:
    """A run with jobs still to come. If Cylc finishes before it stops, it is stopped sooner."""
    total = job_count(whole.jobs)
    if total < 2 or whole.ending not in ("finished", "stalled"):
        return None
    stop = Stop(rng.randint(1, total - 1), clean=rng.random() < 1 / 3)
    while stop.after_jobs:
        run = _stopped_run(cylc, case, stop, kept_at)
        if job_count(jobs_of(run)) < total:
            return run
        stop = Stop(stop.after_jobs if stop.clean else stop.after_jobs // 2, clean=False)
    return None


def _stopped_run(cylc: str, case: Case, stop: Stop, kept_at: Path) -> Path:
    """The run's folder, made only if an earlier call has not left it below `kept_at`."""
    kept = kept_at / hashlib.sha256(repr((cylc, case, stop)).encode()).hexdigest()[:16]
    if not kept.exists():
        kept_at.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="differential-") as home:
            run = Path(home, "cylc-run", "case")
            _play_and_stop(cylc, place(case, run), stop, run)
            draft = shutil.move(run, tempfile.mkdtemp(dir=kept_at))
        os.rename(draft, kept)
        os.rmdir(os.path.dirname(draft))
    return kept


def _play_and_stop(cylc: str, arguments: list[str], stop: Stop, run: Path) -> None:
    home = run.parents[1]
    with _start([*alone(cylc), *arguments], home) as scheduler:
        try:
            _wait(scheduler, lambda: job_count(jobs_of(run)) >= stop.after_jobs)
            if not stop.clean:
                scheduler.terminate()
            elif scheduler.poll() is None:
                _ask_to_stop(cylc, scheduler, home)
            scheduler.wait(SECONDS_ALLOWED)
        finally:
            scheduler.kill()


def _ask_to_stop(cylc: str, scheduler: subprocess.Popen[bytes], home: Path) -> None:
    """The scheduler is frozen while the command starts, or the run would be over by then."""
    scheduler.send_signal(signal.SIGSTOP)
    sockets = Path(f"/proc/{scheduler.pid}/net/tcp")
    enter = ["nsenter", f"--target={scheduler.pid}", "--net"]
    enter += ["--user", "--preserve-credentials"] if os.geteuid() else []
    stop = ["nice", "-n", "19", *enter, cylc, "stop", "case", f"--comms-timeout={SECONDS_ALLOWED}"]
    with _start(stop, home) as command:
        try:
            _wait(command, lambda: _ESTABLISHED in sockets.read_text())
            scheduler.send_signal(signal.SIGCONT)
            scheduler.wait(SECONDS_ALLOWED)
        finally:
            command.kill()


def _start(command: list[str], home: Path) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        command, env=environment(home), cwd=home, stdin=quiet, stdout=quiet, stderr=quiet
    )


def _wait(process: subprocess.Popen[bytes], condition: Callable[[], bool]) -> None:
    """Until the condition holds or the process ends."""
    deadline = time.monotonic() + SECONDS_ALLOWED
    while process.poll() is None and not condition():
        if time.monotonic() > deadline:
            raise subprocess.TimeoutExpired(process.args, SECONDS_ALLOWED)
        time.sleep(_LOOK_SECONDS)
