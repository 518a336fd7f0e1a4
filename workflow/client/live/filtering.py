"""The filter of a tree: parts of names or globs, and states as in `:failed`."""

from __future__ import annotations

import re
from collections.abc import Callable
from fnmatch import translate

from workflow.client.live.board import TaskNode
from workflow.client.live.records import RowState
from workflow.rundir.ids import is_glob

SELECTORS = (*RowState, "queued", "runahead")
_WORD = re.compile(r"(?:([^/\s]*)/)?([^:\s]*)((?::\S*)?)")


def matcher(text: str) -> Callable[[str], object]:
    """For lower-case names. A glob must match the whole name; other text, any part of it."""
    return (
        re.compile(translate(text)).match if is_glob(text) else re.compile(re.escape(text)).search
    )


class Filter:
    """A task must match one of the names, if there are any, and be in one of the states."""

    def __init__(self, text: str = "") -> None:
        self.text = text.strip()
        self.names: list[tuple[str, str]] = []
        self.states: set[str] = set()
        self.problem: str | None = None
        for cycle, name, states in _WORD.findall(self.text.lower()):
            if cycle or name:
                self.names.append((cycle, name))
            for typed in filter(None, re.split("[:,]", states)):
                # A beginning will do, so that the tree narrows while the word is typed.
                meant = [state for state in SELECTORS if state.startswith(typed)]
                self.states.update(meant or [typed])
                if not meant:
                    self.problem = f'"{typed}" is not a state; use {", ".join(SELECTORS)}'

    def __bool__(self) -> bool:
        return bool(self.names or self.states)

    def select(
        self, tasks: list[TaskNode], cycle: str, families: tuple[str, ...]
    ) -> list[TaskNode]:
        """Those that match, of tasks that share a cycle and families."""
        if states := self.states:
            held, queued, runahead = (flag in states for flag in ("held", "queued", "runahead"))
            tasks = [
                task
                for task in tasks
                if task.status in states
                or (held and task.row.held)
                or (queued and task.row.queued)
                or (runahead and task.row.runahead)
            ]
        names = [name for at, name in self.names if _is_cycle(at, cycle.lower())]
        tests = list(map(matcher, names))
        if not self.names or any(test(family.lower()) for test in tests for family in families):
            return tasks
        if len(names) == 1 and not is_glob(part := names[0]):
            return [task for task in tasks if part in task.row.name.lower()]
        either = "|".join(translate(name if is_glob(name) else f"*{name}*") for name in names)
        matches = re.compile(either, re.IGNORECASE).match
        return [task for task in tasks if matches(task.row.name)] if names else []


def _is_cycle(typed: str, cycle: str) -> bool:
    # 1 is no part of 10, but 20261225 is a part of 20261225T0600Z.
    if typed.isdecimal() and cycle.isdecimal():
        return typed == cycle
    return bool(matcher(typed)(cycle))
