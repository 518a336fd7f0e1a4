"""Rows in Cylc's form, from the run's database. That is attached as `run`.

Each query gives one value of JSON: Python's lock is given up for every row, and a busy scheduler
takes milliseconds to give it back.
"""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from platforms.wording import utc_text
from workflow.definition.literals import format_literal
from workflow.definition.model import Definition
from workflow.definition.settings.schema import format_path
from workflow.pool.admission.xtriggers import EVENT_ID
from workflow.pool.model.codec import encode
from workflow.pool.queries.waits import Row


class BroadcastChanges(NamedTuple):
    events: list[Row]
    # The cycles whose broadcasts have all gone.
    expired: list[Row]
    # What has been set since then, by cycle, namespace and key. None has been cleared.
    values: dict[str, dict[tuple[str, str], str | None]]


class Rows:
    """Methods that read events read those after `done`, up to `end`."""

    def __init__(
        self, connection: sqlite3.Connection, definition: Definition, done: int, end: int
    ) -> None:
        self._select = connection.execute
        self._definition = definition
        self._span = {"done": done, "end": end}

    def kinds_of_events(self) -> tuple[set[str], bool, bool]:
        """Their names, whether any is of a task, and whether housekeeping has dropped any."""
        query = """SELECT json_group_array(DISTINCT name), count(task), count(*) FROM run.events
            WHERE seq > :done AND seq <= :end"""
        names, of_tasks, count = self._select(query, self._span).fetchone()
        return (
            set(json.loads(names)),
            bool(of_tasks),
            count < self._span["end"] - self._span["done"],
        )

    def future_holds(self) -> list[Row]:
        return [(name, self._label(point)) for _, (point, name) in self._facts("hold")]

    def broadcasts(self) -> list[Row]:
        return [self._broadcast(*fact) for fact in self._facts("broadcast")]

    def broadcast_changes(self) -> BroadcastChanges:
        changes = BroadcastChanges([], [], {})
        for when, _, context in self._events("broadcast"):
            for sign, change in (("+", "set"), ("-", "cleared")):
                for point, namespace, path, text in context.get(change, ()):
                    setting = namespace, format_path(tuple(path))
                    changes.events.append((utc_text(when), sign, point, *setting, text))
                    changes.values.setdefault(point, {})[setting] = text if sign == "+" else None
            for point in context.get("expired", ()):
                changes.expired.append((point,))
                changes.values.pop(point, None)
        return changes

    def xtriggers(self) -> tuple[list[Row], list[Row], list[Row]]:
        """Each signature with its results, each with the cycle that last used it, and broadcasts.

        The pool forgets a result once each task has it, so it is read from their variables.
        """
        events: list[tuple[Any, ...]] = [
            (*task.split("/"), said) for _, task, said in self._events("xtrigger")
        ]
        points = self._points({cycle for cycle, _, _ in events})
        starts = [(points.get(c), name, "environment", f"{s['label']}_") for c, name, s in events]
        starts += [(point, "root", *EVENT_ID) for point in points.values()]
        variables = self._broadcasts_from(starts)
        rows: dict[str, Row] = {}
        cycles: dict[str, str] = {}
        for (cycle, _, said), own in zip(events, variables, strict=False):
            prefix = f"[environment]{said['label']}_"
            results = {str(key).removeprefix(prefix): v for at, _, key, v in own if at == cycle}
            rows.setdefault(said["call"], (said["call"], json.dumps(results)))
            cycles[said["call"]] = cycle
        return list(rows.values()), list(cycles.items()), [row for v in variables for row in v]

    def late_tasks(self) -> list[Row]:
        events = self._events("exception")
        return [
            (*task.split("/"), 1) for _, task, said in events if task and said["type"] == "late"
        ]

    def flows(self) -> list[Row]:
        rows: list[Row] = [
            (context["flow"], _flow_time(when), context["description"])
            for when, _, context in self._events("flow")
        ]
        if not self._span["done"]:
            (began,) = self._select("SELECT min(applied_at) FROM run.definitions").fetchone()
            start = dict(self._facts("run")).get("start_point", self._definition.initial_point)
            rows.append((1, _flow_time(began), f"original flow from {self._label(start)}"))
        return rows

    def restarts(self) -> int:
        return sum(context["restart"] for _, _, context in self._events("startup"))

    def parameters(self) -> list[Row]:
        facts, options = dict(self._facts("run")), self._definition.options
        stop_point, hold_point = facts.get("stop_point"), facts.get("hold_point")
        final, stop_time = self._definition.final_point, facts.get("stop_time")
        is_warm = facts.get("start_point") not in (None, self._definition.initial_point)
        return [
            ("startcp", self._label(facts["start_point"]) if is_warm else None),
            ("is_paused", str(int(bool(facts.get("paused"))))),
            ("stop_clock_time", None if stop_time is None else str(int(stop_time))),
            ("stop_task", facts.get("stop_task")),
            ("stopcp", None if stop_point is None else self._label(stop_point)),
            ("holdcp", None if hold_point is None else self._label(hold_point)),
            ("fcp", self._label(final) if options.final_point and final is not None else None),
        ]

    def template_variables(self) -> list[Row]:
        given = self._definition.options.template_variables
        return [(name, format_literal(value)) for name, value in given.items()]

    def inheritance(self) -> list[Row]:
        definition = self._definition
        ancestors = {name: each.ancestors for name, each in definition.namespaces.items()}
        ancestors |= {name: each.ancestors for name, each in definition.tasks.items()}
        return [(name, json.dumps([name, *above])) for name, above in ancestors.items()]

    def _label(self, point: int) -> str:
        return self._definition.cycling.format_point(point)

    def _broadcast(self, key: str, value: Any) -> Row:
        point, namespace, *path = json.loads(key)
        label = "*" if point is None else self._label(point)
        return label, namespace, format_path(tuple(path)), value[1]

    def _broadcasts_from(self, starts: Sequence[Row]) -> list[list[Row]]:
        """For each start of a key, the broadcasts that have it. Its last word may go on."""
        query = """SELECT json_group_array(json_array(start.key, facts.key, facts.value))
            FROM json_each(?) AS start CROSS JOIN run.facts WHERE kind = 'broadcast'
            AND facts.key BETWEEN start.value AND start.value || char(128)"""
        texts = json.dumps([encode(start).removesuffix('"]') for start in starts])
        found: list[list[Row]] = [[] for _ in starts]
        for index, key, value in json.loads(self._select(query, (texts,)).fetchone()[0]):
            found[index].append(self._broadcast(key, json.loads(value)))
        return found

    def _points(self, cycles: set[str]) -> dict[str, int]:
        query = """SELECT json_group_object(cycle, point) FROM run.cycles
            WHERE cycle IN (SELECT value FROM json_each(?))"""
        return dict(json.loads(self._select(query, (json.dumps([*cycles]),)).fetchone()[0]))

    def _facts(self, kind: str) -> Iterator[tuple[str, Any]]:
        query = "SELECT json_group_array(json_array(key, value)) FROM run.facts WHERE kind = ?"
        found = json.loads(self._select(query, (kind,)).fetchone()[0])
        return ((key, json.loads(value)) for key, value in found)

    def _events(self, name: str) -> Iterator[tuple[float, str, Any]]:
        query = """SELECT json_group_array(json_array(timestamp, task, context)) FROM run.events
            WHERE seq > :done AND seq <= :end AND name = :name"""
        found = json.loads(self._select(query, {**self._span, "name": name}).fetchone()[0])
        return ((when, task, json.loads(context)) for when, task, context in found)


def _flow_time(when: float | None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(when))
