"""The pool's view of the workflow: which tasks there are, and where.

It is the one holder of the definition, and nothing else in the pool looks a task or a family up
there. Items appear here: each is made from its template when it is asked for at a point. Under a
template's own name the pool finds its stand-in.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from heapq import merge
from itertools import groupby, islice

from workflow.base.errors import WeirError
from workflow.cycling import model
from workflow.cycling.model import Point, points_of
from workflow.cycling.ranges import CycleRange, named_point, parse_range
from workflow.cycling.timetable import FEW
from workflow.definition.items.stand_ins import stand_in
from workflow.definition.model import Completion, Definition, Dependency, Items, Namespace, TaskDef
from workflow.definition.text.item_names import ItemParameter
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.lists import Lists, origin_of
from workflow.pool.model.task import Task
from workflow.pool.model.timetables import Timetables

MOST_CYCLES_IN_RANGE = 10_000


class Graph(StoredFields):
    version: int = stored(1)
    # Set if the run began after its initial point.
    start_point: Point | None = stored()

    def __init__(self, journal: Journal, history: History, definition: Definition) -> None:
        super().__init__(journal)
        self._history = history
        self.lists = Lists(journal, history)
        self.definition = definition
        self.timetables = Timetables(definition)
        self._tasks = _with_stand_ins(definition)

    def begin(self, start_point: Point | None) -> None:
        self.start_point = start_point
        self._journal.save_definition(self.definition, self.version)

    def reload(self, definition: Definition) -> None:
        self.definition = definition
        self.timetables = Timetables(definition)
        self._tasks = _with_stand_ins(definition)
        self.version += 1
        self._journal.save_definition(definition, self.version)

    @property
    def first_point(self) -> Point:
        return self.definition.initial_point if self.start_point is None else self.start_point

    def label(self, point: Point) -> str:
        return self.definition.cycling.format_point(point)

    def parse_point(self, text: str) -> Point:
        """Any spelling of a point, or `^` or `$` for the initial or the final one."""
        definition = self.definition
        initial, final = definition.initial_point, definition.final_point
        return named_point(text, definition.cycling, initial, final)

    def parse_range(self, text: str) -> CycleRange | None:
        """None unless the text is `A..B`."""
        return parse_range(text, self.parse_point)

    def points_in(self, span: CycleRange, sequences: Iterable[model.Sequence]) -> list[Point]:
        """In order, whether or not the run has reached them."""
        merged = groupby(merge(*(points_of(sequence, *span) for sequence in sequences)))
        points = [point for point, _ in islice(merged, MOST_CYCLES_IN_RANGE + 1)]
        if len(points) > MOST_CYCLES_IN_RANGE:
            raise WeirError(
                f"a range may have {MOST_CYCLES_IN_RANGE:,} cycles, and this one has more"
                f"\n  end it at {self.label(points[-2])}, and give the rest in another command"
            )
        return points

    def __contains__(self, name: str) -> bool:
        return name in self._tasks

    def __getitem__(self, name: str) -> TaskDef:
        """For a name that the definition has. An item is found by `at` or `get`."""
        return self._tasks[name]

    def at(self, point: Point, name: str) -> TaskDef:
        taskdef = self.get(name, point)
        if taskdef is None:
            raise KeyError(name)
        return taskdef

    def get(self, name: str, point: Point | None = None) -> TaskDef | None:
        """Given a point, it finds an item too, even one that no list has."""
        taskdef, items = self._tasks.get(name), self.definition.items
        if taskdef or items is None or point is None or name in self.definition.namespaces:
            return taskdef
        readings = list(items.task_index.readings(name))
        if len(readings) > 1:
            readings.sort(key=lambda each: not self.is_listed(each[0].parameter, point, each[1]))
        return self.item(readings[0][0].name, readings[0][1]) if readings else None

    def named(self, name: str) -> TaskDef | None:
        """Going by the name alone. For a template it is the one written, not its stand-in."""
        return self.definition.task_named(name)

    def item(self, template: str, key: str | None) -> TaskDef:
        """With no key, the stand-in."""
        return self._tasks[template] if key is None else self.definition.tasks[template].item(key)

    def names_at(self, point: Point, name: str) -> Iterable[str]:
        """For a template whose list is known there, its items. Else the name itself."""
        taskdef = self._tasks.get(name)
        template = taskdef.template if taskdef else None
        if not template or not (lists := self.lists.of_any_flow(template.parameter, point)):
            return (name,)
        return {template.name_of(key): None for items in lists for key in items.values}

    def is_listed(self, parameter: ItemParameter, point: Point, key: str | None) -> bool:
        return any(key in each for each in self.lists.of_any_flow(parameter, point))

    @property
    def items(self) -> Items:
        """Only for a workflow that has any."""
        assert self.definition.items
        return self.definition.items

    def lists_due(self, name: str, point: Point) -> Sequence[ItemParameter]:
        """The lists that this task cannot succeed without."""
        items = self.definition.items
        made = items.made_by.get(name) if items else None
        return [each for each in made if origin_of(each, point) == point] if made else ()

    def task_names(self) -> Collection[str]:
        return self.definition.tasks.keys()

    def family_names(self) -> Collection[str]:
        return self.definition.families.keys()

    def members(self, family: str) -> Iterable[str]:
        return self.definition.families.get(family, ())

    def namespace(self, name: str) -> TaskDef | Namespace | None:
        """Any task or family, whether or not the graph uses it."""
        definition = self.definition
        return definition.tasks.get(name) or definition.namespaces.get(self.written_name(name))

    def written_name(self, name: str) -> str:
        """For a name that only an item, or its family, could have: the template's. Else itself."""
        items = self.definition.items
        if items and name not in self.definition.namespaces:
            for index in (items.task_index, items.family_index):
                for template, _ in index.readings(name):
                    return template.name
        return name

    def has(self, taskdef: TaskDef, cycle: Cycle) -> bool:
        sequences: Iterable[model.Sequence] = taskdef.sequences
        if len(taskdef.sequences) > FEW:
            sequences = self.timetables.sequences(taskdef, cycle.point)
        if not any(map(cycle.is_on, sequences)):
            return False
        if taskdef.template is None or taskdef.key is None:
            return True
        parameter = taskdef.template.parameter
        if self.is_listed(parameter, cycle.point, taskdef.key):
            return True
        # One that is about to be dropped has its place until then.
        return taskdef.name in cycle.tasks and self.lists.is_dropping(parameter, cycle.point)

    def is_current(self, taskdef: TaskDef) -> bool:
        """Whether it is of the definition in force."""
        written = taskdef.written or taskdef
        return self.definition.tasks.get(written.name) is written

    def dependencies(self, taskdef: TaskDef, cycle: Cycle) -> list[Dependency]:
        """Those that apply at this point."""
        near = self.timetables.dependencies(taskdef, cycle.point)
        return [each for each in near if cycle.is_on(each.sequence)]

    def prerequisites(self, taskdef: TaskDef, cycle: Cycle) -> list[Dependency]:
        """What the task waits for at this point. Suicide triggers are not among them."""
        near: Iterable[Dependency] = taskdef.dependencies
        if len(taskdef.dependencies) > FEW:
            near = self.timetables.dependencies(taskdef, cycle.point)
        return [each for each in near if not each.suicide and cycle.is_on(each.sequence)]

    def is_orphan(self, task: Task) -> bool:
        """Whether a reload has taken the task out of the graph."""
        cycle = self._history.cycle(task.point)
        return not (self.is_current(task.taskdef) and self.has(task.taskdef, cycle))

    def orphan_taskdef(self, name: str, last: TaskDef | None = None) -> TaskDef:
        """For a task that has left the graph. A restart no longer has its `last` definition."""
        if last is None:
            root = self.definition.namespaces["root"]
            required, completion = frozenset({"succeeded"}), Completion("succeeded")
            last = TaskDef(
                name,
                root.settings,
                ("root",),
                ("root",),
                {},
                (),
                (),
                {},
                {},
                required,
                completion,
            )
        last = replace(last, template=None, key=None, written=None)
        return replace(
            last, sequences=(), dependencies=(), children={}, xtriggers=(), external_triggers=()
        )


def _with_stand_ins(definition: Definition) -> Mapping[str, TaskDef]:
    tasks = definition.tasks
    if definition.items is None:
        return tasks
    return {name: stand_in(task) if task.template else task for name, task in tasks.items()}
