"""The reference log, which says what each job triggered off, and the test against one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.rundir.paths import RunDir
from workflow.store.reader import Reader

_MARK = " -triggered off "
_MOST_DIFFERENCES_SHOWN = 20


class ReferenceLog:
    def __init__(self, run: RunDir, testing: bool, on_failure: Callable[[str], None]) -> None:
        self._reference = run.path / "reference.log"
        self._path = run.scheduler_logs / "reftest.log" if testing else self._reference
        self._on_failure = on_failure
        self._lines: list[str] = []
        if testing and not self._reference.is_file():
            raise WeirError(
                f"there is no {self._reference} to test against\n  make one with --reference-log"
            )

    def begin_afresh(self) -> None:
        self._path.write_text("")

    def add(self, line: str) -> None:
        self._lines.append(f"{line}\n")

    def flush(self) -> None:
        if not self._lines:
            return
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.writelines(self._lines)
        except OSError as error:
            self._on_failure(f"cannot write {self._path}: {error.strerror}")
        self._lines.clear()

    def differences(self, reader: Reader, expected_failures: Iterable[str]) -> str:
        """How the run departs from its reference; empty if it does not."""
        wanted, found = _triggers(self._reference), _triggers(self._path)
        if not any(" in flow " in line for line in wanted):
            found = [line.partition(" in flow ")[0] for line in found]
        faults = [f"missing: {line}" for line in (Counter(wanted) - Counter(found)).elements()]
        faults += [f"extra: {line}" for line in (Counter(found) - Counter(wanted)).elements()]
        if expected := set(expected_failures):
            failed = {f"{row.cycle}/{row.name}" for row in reader.failed_tasks()}
            faults += [f"{task} was not expected to fail" for task in sorted(failed - expected)]
        if not faults:
            return ""
        return "\n  ".join(["the reference test failed", *faults[:_MOST_DIFFERENCES_SHOWN]])


def _triggers(path: Path) -> list[str]:
    lines = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
    return [line.strip() for line in lines if _MARK in line]
