"""Weir and Cylc, which take the same commands, each in a throwaway home folder."""

from __future__ import annotations

import itertools
import os
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from benchmarks.timing import Failure, Usage, measure

SHAPES = Path(__file__).parent / "shapes"
_KEPT_VARIABLES = ("PATH", "LANG", "USER", "LOGNAME")
# Or a job that failed would hold the command up for an hour.
_END_AT_A_STALL = "[scheduler]\n[[events]]\nstall timeout = PT0S\n"


def plain_environment(home: Path) -> dict[str, str]:
    home.mkdir(parents=True, exist_ok=True)
    kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    return {**kept, "HOME": str(home)}


def variables(**values: object) -> list[str]:
    return [f"--set={name}={value!r}" for name, value in values.items()]


class Engine:
    def __init__(self, name: str, program: str, home: Path) -> None:
        self.name = name
        self.program = program
        self.home = home
        self.environment = plain_environment(home)
        # Cylc's jobs call `cylc`, and a login shell starts its PATH afresh.
        self.profile = f'PATH="{Path(program).parent}:$PATH"\n' if name == "cylc" else ""
        if self.profile:
            (home / ".bash_profile").write_text(self.profile)
            self.environment["PATH"] = f"{Path(program).parent}:{self.environment['PATH']}"
        self.set_site("")
        self._numbers = itertools.count(1)

    def __call__(self, *words: object, open_files: int | None = None) -> Usage:
        limit = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh"] if open_files else []
        return measure([*limit, self.program, *words], self.environment)

    def version(self) -> str:
        command = [self.program, "--version"]
        return subprocess.check_output(command, env=self.environment, text=True).strip()

    def set_site(self, text: str) -> None:
        folder = self.home / ".cylc" / "flow"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "global.cylc").write_text(_END_AT_A_STALL + text)

    def folder(self, run: str) -> Path:
        return self.home / f"{self.name}-run" / run

    def install(self, shape: str) -> str:
        run = f"{shape}{next(self._numbers)}"
        self("install", SHAPES / shape, f"--workflow-name={run}", "--no-run-name")
        return run

    def play(self, run: str, tasks: int, *flags: str, open_files: int | None = None) -> Usage:
        """Time the scheduler from its start to its exit, and check that it did all the work."""
        usage = self("play", run, "--no-detach", *flags, open_files=open_files)
        if (done := self.count(run, "succeeded")) != tasks:
            raise Failure(f"{self.name}: {done} tasks of {run} succeeded, not {tasks}")
        return usage

    @contextmanager
    def playing(self, shape: str, *flags: str) -> Iterator[str]:
        """A run with a scheduler in the background. Its jobs end with it."""
        run = self.install(shape)
        self("play", run, *flags)
        try:
            yield run
        finally:
            with suppress(Failure):
                self.stop(run, "--kill")

    def stop(self, run: str, *flags: str) -> None:
        self("stop", run, *flags, "--max-polls=600", "--interval=1")

    def count(self, run: str, state: str) -> int:
        with closing(sqlite3.connect(self.folder(run) / "log" / "db", timeout=60)) as database:
            # A scheduler makes the table a moment after it has started.
            if not database.execute("PRAGMA table_info(task_states)").fetchall():
                return 0
            query = "SELECT count(*) FROM task_states WHERE status = ?"
            return int(database.execute(query, (state,)).fetchone()[0])
