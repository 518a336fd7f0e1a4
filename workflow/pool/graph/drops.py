"""Items whose keys have left their list, which are as if they had never run in its flows.

Many are taken out over several steps. Until the last has gone, the new list does not count.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from workflow.base.contexts import RemoveContext
from workflow.base.events import EventName
from workflow.cycling.model import Point
from workflow.definition.text.item_names import ItemParameter
from workflow.pool.admission.holds import Holds
from workflow.pool.graph.gates import Gates, is_wide
from workflow.pool.graph.members import Members
from workflow.pool.graph.walks import Walks
from workflow.pool.model.gate import OVERRIDE_ALL, Gate
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.record import Departure, Flows, Record
from workflow.pool.model.task import Task


@dataclass(eq=False)
class Drops:
    _journal: Journal
    _graph: Graph
    _history: History
    _holds: Holds
    _gates: Gates
    _walks: Walks
    _members: Members
    # How many keys of the first that was put off have gone. A restart goes over them again.
    _swept: int = 0

    def drop(
        self, parameter: ItemParameter, point: Point, flows: Flows, keys: list[str | None]
    ) -> None:
        """The flows have their new list already. A live job goes on to its end."""
        if is_wide(keys):
            lists = self._graph.lists
            lists.dropping = [*(lists.dropping or ()), (parameter.name, point, sorted(flows), keys)]
        elif keys:
            self._forget_keys(parameter, point, flows, keys)
            self._forget_outputs(parameter, point, flows, keys)

    def sweep(self, most: int) -> int:
        """Drop up to `most` of the items that were put off. Returns about how many."""
        lists = self._graph.lists
        if not lists.dropping:
            return 0
        (name, point, numbers, keys), *later = lists.dropping
        parameter, flows = self._graph.items.parameters[name], frozenset(numbers)
        width = len(self._graph.items.tasks[name]) or 1
        if batch := keys[self._swept : self._swept + max(1, most // width)]:
            self._forget_keys(parameter, point, flows, batch)
            self._swept += len(batch)
            return len(batch) * width
        self._forget_outputs(parameter, point, flows, keys)
        self._swept, lists.dropping = 0, later or None
        self.drop_unlisted(parameter, point)
        self._gates.follow_list(parameter, point)
        return most

    def drop_unlisted(self, parameter: ItemParameter, point: Point) -> None:
        """Items that were triggered in flows with no list, once no other list has their key."""
        if self._graph.lists.is_dropping(parameter, point):
            return
        lists = self._graph.lists.of_any_flow(parameter, point)
        listed = {None, *chain.from_iterable(each.values for each in lists)}
        for task in list(self._history.cycle(point).tasks.values()):
            template = task.taskdef.template
            if template and template.parameter is parameter and task.taskdef.key not in listed:
                fed = list(self._gates.fed_by(task.taskdef, point))
                self._members.withdraw(task, Departure.DROPPED)
                self._gates.refill(gate for gate in fed if gate in self._gates.subscribers)

    def _forget_keys(
        self, parameter: ItemParameter, point: Point, flows: Flows, keys: Sequence[str | None]
    ) -> None:
        later = self._graph.lists.own(parameter, point, flows)
        assert later
        fed: dict[Gate, None] = {}
        for template in self._graph.items.tasks[parameter.name]:
            for key in keys:
                name = template.name_of(key)
                record = self._history.record(point, name)
                if key not in later and key is not None:
                    self._holds.set_future(point, name, False)
                elif isinstance(record, Task) and record.held and record.flows <= flows and key:
                    self._holds.set_future(point, name, True)
                if record and any(run.flows & flows for run in record.runs()):
                    if any(run.outputs for run in record.runs()):
                        taskdef = self._graph.item(template.name, key)
                        fed.update(dict.fromkeys(self._gates.fed_by(taskdef, point)))
                    self._forget(record, flows)
        self._gates.refill(gate for gate in fed if gate.seen and gate in self._gates.subscribers)

    def _forget(self, record: Record, flows: Flows) -> None:
        if isinstance(record, Task) and record.flows and record.flows <= flows:
            record = self._members.dismiss(record, Departure.DROPPED, spawn_next=False)
        else:
            context = RemoveContext(why=Departure.DROPPED, flows=sorted(flows))
            self._journal.log_task(EventName.REMOVE, record, context)
        self._members.forget_flows(record, flows)
        if not record.flows and not isinstance(record, Task):
            record.depart(Departure.DROPPED)

    def _forget_outputs(
        self, parameter: ItemParameter, point: Point, flows: Flows, keys: Iterable[str | None]
    ) -> None:
        """Both those that have yet to spawn their children, and those that were given by hand."""
        templates = self._graph.items.tasks[parameter.name]
        names = {template.name_of(key) for key in keys for template in templates}
        self._walks.cancel(point, names, flows)
        for task in list(self._history.tasks()):
            if task.overrides and task.overrides is not OVERRIDE_ALL and task.flows & flows:
                stale = {each for each in task.overrides if each[0] == point and each[1] in names}
                if stale:
                    self._members.set_overrides(task, task.overrides - stale)
