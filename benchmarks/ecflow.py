"""The chain and the fan on ecFlow, with a login shell for each job as the others have."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from benchmarks.engines import plain_environment
from benchmarks.timing import Failure, until

# The network namespace is ours, so no port is taken.
PORT = "3141"
_JOB = """#!/bin/bash -l
set -e
export ECF_HOST=localhost ECF_PORT=%ECF_PORT% ECF_NAME=%ECF_NAME%
export ECF_PASS=%ECF_PASS% ECF_TRYNO=%ECF_TRYNO% ECF_RID=$$
{client} --init=$$
true
{client} --complete
"""


class EcFlow:
    def __init__(self, server: str, folder: Path) -> None:
        self._server = server
        beside = Path(server).with_name("ecflow_client")
        self._client = str(beside) if beside.exists() else shutil.which(beside.name) or beside.name
        self._folder = folder

    def version(self) -> str:
        said = subprocess.check_output([self._client, "--version"], text=True)
        return said.partition("version(")[2].partition(")")[0]

    def chain(self, count: int) -> float:
        return self._play({f"t{n}": f"t{n - 1}" if n else "" for n in range(count)})

    def fan(self, count: int) -> float:
        blades = {f"blades/t{n}": "" for n in range(count)}
        return self._play({"split": "", "blades/": "split", **blades, "join": "blades"})

    def _play(self, parents: Mapping[str, str]) -> float:
        """Seconds from `begin` to a complete suite. A name that ends in a slash is a family."""
        home = Path(tempfile.mkdtemp(prefix="ecflow", dir=self._folder))
        environment = plain_environment(home)
        environment |= {"ECF_HOME": str(home), "ECF_HOST": "localhost", "ECF_PORT": PORT}
        self._write_suite(home, parents)

        def ask(*words: str) -> str | None:
            done = subprocess.run(
                [self._client, *words], env=environment, cwd=home, capture_output=True, text=True
            )
            return None if done.returncode else done.stdout.strip() or "done"

        def is_complete() -> bool:
            if (state := ask("--query", "state", "/suite")) in ("aborted", None):
                raise Failure(f"ecFlow's suite is {state or 'out of reach'}")
            return state == "complete"

        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            [self._server], env=environment, cwd=home, stdout=quiet, stderr=quiet
        ) as server:
            try:
                until(lambda: server.poll() is not None or ask("--ping"), "ecFlow's server")
                if not (ask("--restart") and ask("--load=suite.def")):
                    raise Failure("ecFlow did not load the suite")
                began = time.perf_counter()
                ask("--begin=suite")
                until(is_complete, "ecFlow's suite")
                return time.perf_counter() - began
            finally:
                # It survives SIGTERM.
                server.kill()

    def _write_suite(self, home: Path, parents: Mapping[str, str]) -> None:
        lines, in_family = ["suite suite"], False
        for name, parent in parents.items():
            family, slash, task = name.rpartition("/")
            if in_family and not slash:
                lines.append("endfamily")
            in_family = bool(slash)
            lines.append(f"task {task}" if task else f"family {family}")
            if parent:
                lines.append(f"trigger {parent} == complete")
            (home / "suite" / family).mkdir(parents=True, exist_ok=True)
            if task:
                (home / "suite" / f"{name}.ecf").write_text(_JOB.format(client=self._client))
        (home / "suite.def").write_text("\n".join([*lines, "endsuite", ""]))
