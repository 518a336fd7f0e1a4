"""The pool's view of the workflow: which tasks there are, and where.

It is the one holder of the definition, and nothing else in the pool looks a task or a family up
there. So tasks that appear at run time need only appear here.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

from workflow.cycling.model import CyclingError, Point
from workflow.definition.model import Completion, Definition, Dependency, Namespace, TaskDef
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.task import Task


class Graph(StoredFields):
    version: int = stored(1)
    # Set if the run began after its initial point.
    start_point: Point | None = stored()

    def __init__(self, journal: Journal, history: History, definition: Definition) -> None:
        super().__init__(journal)
        self._history = history
        self.definition = definition

    def begin(self, start_point: Point | None) -> None:
        self.start_point = start_point
        self._journal.save_definition(self.definition, self.version)

    def reload(self, definition: Definition) -> None:
        self.definition = definition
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
        if text == "^":
            return definition.initial_point
        if text == "$":
            if definition.final_point is None:
                raise CyclingError('"$" stands for the final cycle point, and this run has none')
            return definition.final_point
        return definition.cycling.parse_point(text)

    def __contains__(self, name: str) -> bool:
        return name in self.definition.tasks

    def __getitem__(self, name: str) -> TaskDef:
        return self.definition.tasks[name]

    def get(self, name: str) -> TaskDef | None:
        return self.definition.tasks.get(name)

    def task_names(self) -> Collection[str]:
        return self.definition.tasks.keys()

    def family_names(self) -> Collection[str]:
        return self.definition.families.keys()

    def members(self, family: str) -> Iterable[str]:
        return self.definition.families.get(family, ())

    def namespace(self, name: str) -> TaskDef | Namespace | None:
        """Any task or family, whether or not the graph uses it."""
        return self.definition.tasks.get(name) or self.definition.namespaces.get(name)

    def has(self, taskdef: TaskDef, cycle: Cycle) -> bool:
        return any(map(cycle.is_on, taskdef.sequences))

    def prerequisites(self, taskdef: TaskDef, cycle: Cycle) -> list[Dependency]:
        """What the task waits for at this point. Suicide triggers are not among them."""
        return [e for e in taskdef.dependencies if not e.suicide and cycle.is_on(e.sequence)]

    def is_orphan(self, task: Task) -> bool:
        """Whether a reload has taken the task out of the graph."""
        cycle = self._history.cycle(task.point)
        return self.get(task.name) is not task.taskdef or not self.has(task.taskdef, cycle)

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
        return replace(
            last, sequences=(), dependencies=(), children={}, xtriggers=(), external_triggers=()
        )
