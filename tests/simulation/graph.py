"""Nothing is skipped: what the graph calls for, by trying every task at every point.

It reads the generator's model and the committed rows, and shares no code with Weir.
`check` holds only while no command has changed which tasks run; `check_spawning` holds regardless.
"""

import json
from typing import NamedTuple

from tests.simulation.calendars import INITIAL
from tests.simulation.item_graphs import is_part
from tests.simulation.promises import require
from tests.simulation.workflows import Workflow, members

OUTPUTS = {
    "succeed": {"succeeded"},
    "fail": {"failed"},
    "finish": {"succeeded", "failed"},
    "start": {"started"},
    "x": {"x"},
}


def check(workflow, archive, jobs, last_label):
    """Up to `last_label`, a task has run if its prerequisites are met, and otherwise has not."""
    rows = _rows(archive)
    jobs = {job: row for job, row in jobs.items() if not is_part(job.task)}
    called_for = set()
    for node in workflow.nodes:
        previous = None
        for point in workflow.points_of(node):
            instance = Instance(workflow, rows, node, point)
            in_reach = last_label is None or not _is_after(instance.label, last_label)
            for name in members(node):
                called_for.add((instance.label, name))
                _check_task(instance, name, previous and rows.get((previous, name), ()), in_reach)
            previous = instance.label
    strays = {job[:2] for job in jobs} - called_for
    require(not strays, "graph", f"{sorted(strays)} ran, and are not in the graph")
    succeeded = [job[:2] for job, row in jobs.items() if row.state == "succeeded"]
    require(len(succeeded) == len(set(succeeded)), "graph", "a task has succeeded twice")


class Version(NamedTuple):
    workflow: Workflow
    # The oldest label in the pool as it was applied, or None if the first flow had ended.
    oldest: str | None = ""

    @classmethod
    def applied(cls, workflow, archive, changes, request):
        """Before the commit that applies it."""
        active = _in_pool_at_the_reload(archive, changes, request)
        flowing = any(map(_in_first_flow, active))
        return cls(workflow, min(active).cycle if flowing else None)


def check_spawning(versions, archive):
    """At the end of a run: wherever all versions of the graph agree that a flow leads, it went.

    So it did wherever a parent leads in the last version, but for cycles that were over at an edit.
    """
    last, rows = versions[-1].workflow, _rows(archive)
    giving = {
        key: row
        for key, row in rows.items()
        if row.flows and not json.loads(row.detail or "{}").get("flow_wait")
    }
    first_flow = {key: row for key, row in giving.items() if _in_first_flow(row)}
    for node in last.nodes:
        for point in last.points_of(node):
            label = last.calendar.label(point)
            absent = [name for name in members(node) if (label, name) not in rows]
            if not absent:
                continue
            agreed = all(_is_reached(each.workflow, giving, node, point) for each in versions)
            require(not agreed, "nothing skipped", f"{label}/{absent[0]} never spawned")
            if all(v.oldest is not None and not _is_after(v.oldest, label) for v in versions):
                child = Instance(last, first_flow, node, point)
                led = child.parents and child.spawns and not child.looks_beyond_the_end
                require(not led, "nothing skipped", f"{label}/{absent[0]} is left out by an edit")


class Instance:
    """A task or a family at one point."""

    def __init__(self, workflow, rows, node, point):
        self.workflow, self.rows, self.point = workflow, rows, point
        self.node = workflow.nodes[node]
        self.label = workflow.calendar.label(point)
        on = workflow.calendar.points
        lines = [line for line in workflow.lines if line.target == node and point in on[line.every]]
        self.needs = [line for line in lines if not line.suicide]
        self.suicides = [line for line in lines if line.suicide]
        self.terms = [term for line in self.needs for term in line.terms]

    @property
    def looks_beyond_the_end(self):
        return any(self._parent_point(term) > self.workflow.final for term in self.terms)

    @property
    def parents(self):
        initial = self.workflow.calendar.initial
        return [
            term._replace(of_all=False)
            for term in self.terms
            if term.offset != INITIAL and self._parent_point(term) >= initial
        ]

    @property
    def spawns(self):
        """As in Cylc, a task that has parents spawns only when one of them gives it an output."""
        return not self.parents or any(map(self._holds, self.parents))

    def meets(self, lines):
        return all((any if line.either else all)(map(self._holds, line.terms)) for line in lines)

    def _parent_point(self, term):
        return self.workflow.calendar.parent_point(self.point, term.offset)

    def _holds(self, term):
        calendar, point = self.workflow.calendar, self._parent_point(term)
        if point < calendar.initial:
            return True
        found = (self.rows.get((calendar.label(point), name)) for name in members(term.name))
        has = (row and OUTPUTS[term.output].intersection(row.outputs.split()) for row in found)
        return (all if term.of_all else any)(has)


def _check_task(instance, name, previous, in_reach):
    """`previous` is the row of the instance before: empty if it has none, None for the first."""
    task, node = f"{instance.label}/{name}", instance.node
    row = instance.rows.get((instance.label, name))
    met = instance.meets(instance.needs)
    if node.sequential and previous is not None:
        met = met and previous and "succeeded" in previous.outputs.split()
    if row and row.submit:
        require(met, "graph", f"{task} ran without its prerequisites")
    elif met and in_reach and instance.spawns and not instance.looks_beyond_the_end:
        removed = instance.suicides and instance.meets(instance.suicides)
        given_up = row and (row.state == "expired" or "cores = 4" in node.runtime)
        require(removed or given_up, "nothing skipped", f"{task} could run, and never did")


def _in_pool_at_the_reload(archive, changes, request):
    """Tasks may have come and gone earlier in its step."""
    events = changes.events
    start = next(index for index, event in enumerate(events) if event.request == request)
    earlier, later = ({event.task for event in part} for part in (events[:start], events[start:]))
    spawned = {event.task for event in events[:start] if event.name == "spawn"}
    active = {row[:2]: row for row in archive.stored().tasks}
    for row in changes.tasks:
        task = f"{row.cycle}/{row.name}"
        if not row.in_pool and task in earlier and task not in later:
            active.pop(row[:2], None)
        elif task in spawned:
            active.setdefault(row[:2], row)
    return list(active.values())


def _is_reached(workflow, rows, node, point):
    if node not in workflow.nodes or point not in workflow.points_of(node):
        return False
    instance = Instance(workflow, rows, node, point)
    return instance.spawns and not instance.looks_beyond_the_end


def _in_first_flow(row):
    return "1" in row.flows.split(",")


def _rows(archive):
    return {(row.cycle, row.name): row for rows in archive.tasks.values() for row in rows.values()}


def _is_after(label, other):
    return (len(label), label) > (len(other), other)
