"""Task runners that keep no durable record. Each is driven by a program here, in its own venv."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

from benchmarks.engines import plain_environment
from benchmarks.timing import cores, measure

# By package, which also names the flag and the program.
NAMES = {"parsl": "Parsl", "hyperqueue": "HyperQueue"}


class Peer:
    def __init__(self, package: str, python: str, folder: Path) -> None:
        self.name = NAMES[package]
        self._package = package
        self._python = python
        self._folder = folder

    def version(self) -> str:
        code = f"from importlib.metadata import version; print(version({self._package!r}))"
        return subprocess.check_output([self._python, "-c", code], text=True).strip()

    def play(self, shape: str, size: int) -> float:
        """Seconds from the first submission to the last result, with the workers already up."""
        home = Path(tempfile.mkdtemp(prefix=self._package, dir=self._folder))
        environment = plain_environment(home)
        # Parsl starts its workers by name.
        environment["PATH"] = f"{Path(self._python).parent}:{environment['PATH']}"
        program = Path(__file__).with_name(f"run_{self._package}.py")
        measure([self._python, program, shape, size, cores(), home / "seconds"], environment)
        return float((home / "seconds").read_text())
