"""Rows in Cylc's form, from the run's database. That is attached as `run`.

Each query gives one value of JSON: Python's lock is given up for every row, and a busy scheduler
takes milliseconds to give it back.
"""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterator
from typing import Any

from platforms.wording import utc_text
from workflow.definition.literals import format_literal
from workflow.definition.model import Definition
from workflow.definition.settings.schema import format_path
from workflow.pool.queries.waits import Row


class Rows:
    """Methods that read events read those after `done`, up to `end`."""

    def __init__(
        self, connection: sqlite3.Connection, definition: Definition, done: int, end: int
    ) -> None:
        self._select = connection.execute
        self._definition = definition
        self._span = {"done": done, "end": end}

    def kinds_of_events(self) -> tuple[set[str], bool]:
        """Their names, and whether any is of a task."""
        query = """SELECT json_group_array(DISTINCT name), count(task) FROM run.events
            WHERE seq > :done AND seq <= :end"""
        names, of_tasks = self._select(query, self._span).fetchone()
        return set(json.loads(names)), bool(of_tasks)

    def future_holds(self) -> list[Row]:
        return [(name, self._label(point)) for _, (point, name) in self._facts("hold")]

    def broadcasts(self) -> list[Row]:
        rows: list[Row] = []
        for key, (_, text, _) in self._facts("broadcast"):
            point, namespace, *path = json.loads(key)
            label = "*" if point is None else self._label(point)
            rows.append((label, namespace, format_path(tuple(path)), text))
        return rows

    def broadcast_events(self) -> list[Row]:
        return [
            (utc_text(when), sign, point, namespace, format_path(tuple(path)), text)
            for when, _, context in self._events("broadcast")
            for sign, change in (("+", "set"), ("-", "cleared"))
            for point, namespace, path, text in context.get(change, ())
        ]

    def xtriggers(self, broadcasts: list[Row]) -> tuple[list[Row], list[Row]]:
        """Each signature with its results, and each with the cycle that last used it.

        The pool forgets a result once each task has it, so it is read from their variables.
        """
        variables: dict[str, dict[str, object]] = {}
        for point, namespace, key, text in broadcasts:
            variables.setdefault(f"{point}/{namespace}", {})[str(key)] = text
        rows: dict[str, Row] = {}
        cycles: dict[str, str] = {}
        for _, task, context in self._events("xtrigger"):
            prefix = f"[environment]{context['label']}_"
            own = variables.get(task, {}).items()
            results = {key.removeprefix(prefix): v for key, v in own if key.startswith(prefix)}
            rows.setdefault(context["call"], (context["call"], json.dumps(results)))
            cycles[context["call"]] = task.partition("/")[0]
        return list(rows.values()), list(cycles.items())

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
