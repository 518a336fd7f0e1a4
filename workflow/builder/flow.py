"""`Workflow`: a definition that Python builds, as `flow.cylc` text with a map to its own lines."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, Unpack

from workflow.base.errors import WeirError
from workflow.builder.expressions import (
    Chain,
    Condition,
    Trigger,
    Unused,
    as_condition,
    check_owner,
)
from workflow.builder.keywords import keyword_of, workflow_keywords
from workflow.builder.parameters import Parameter
from workflow.builder.places import Place, here, refusal
from workflow.builder.sections import Draft, Line, unknown_keyword
from workflow.builder.tasks import Family, Namespace, Task, checked_name
from workflow.builder.values import duration_text
from workflow.builder.xtriggers import Argument, call_text
from workflow.cycling.factory import make_cycling
from workflow.definition import limits
from workflow.definition.build import definition_from_document
from workflow.definition.document import document_from_source
from workflow.definition.errors import describe, located
from workflow.definition.files import split_lines
from workflow.definition.model import Definition
from workflow.definition.options import LoadOptions
from workflow.definition.runtime.inheritance import ROOT
from workflow.definition.runtime.resources import unsatisfiable_requests
from workflow.definition.settings.flow import FLOW
from workflow.definition.text.graph_syntax import GraphNode
from workflow.definition.text.names import xtrigger_label_fault
from workflow.definition.text.python_flow import reading
from workflow.definition.text.source import Source

if TYPE_CHECKING:
    from workflow.builder.pictures import Picture
    from workflow.builder.settings import TaskSettings, WorkflowSettings
    from workflow.client import Run

GraphLine = Chain | Condition | str
_Namespace = TypeVar("_Namespace", bound=Namespace)
_NOT_IN_A_GRAPH = re.compile(r'"""|\\$|^%include|[\0\ud800-\udfff]')
_MOST_UNUSED_SHOWN = 5


class Workflow:
    """Keywords are the settings of `[scheduling]` and `[scheduler]`, and `meta`.

    In a script, `folder` holds the workflow's other files, such as `bin/` and `lib/python/`.
    A flow.py has those of its own folder.
    """

    def __init__(
        self,
        *,
        folder: str | os.PathLike[str] | None = None,
        **settings: Unpack[WorkflowSettings],
    ) -> None:
        self._place = here()
        self._folder = None if folder is None else Path(os.path.abspath(folder))
        self._top = Draft(FLOW, (), self._place)
        self._scheduling = self._top.section("scheduling", self._place)
        self._runtime = self._top.section("runtime", self._place)
        self._unused: Unused = {}
        self._declared: dict[str, Place] = {}
        self._special: dict[str, tuple[list[str], Place]] = {}
        self.configure(**settings)

    def configure(self, **settings: Unpack[WorkflowSettings]) -> None:
        """Add settings of the whole workflow, or replace earlier ones."""
        place, known = here(), workflow_keywords()
        for key, value in settings.items():
            if keyword_of(key) not in known:
                raise unknown_keyword(key, known, place)
            holder, setting = known[keyword_of(key)]
            draft = self._top if holder is FLOW else self._top.section(holder.name, place)
            draft.set(setting.name, value, place.at(key))

    def task(
        self,
        name: str,
        *,
        each: Parameter | Sequence[Parameter] = (),
        **settings: Unpack[TaskSettings],
    ) -> Task:
        """Add a task, or with `each` one for each value of those parameters."""
        return self._add(Task, name, each).configure(**settings)

    def family(
        self,
        name: str,
        *,
        each: Parameter | Sequence[Parameter] = (),
        **settings: Unpack[TaskSettings],
    ) -> Family:
        """Add a family. Tasks join it with `inherit=`."""
        return self._add(Family, name, each).configure(**settings)

    @property
    def root(self) -> Family:
        """The family that every task inherits from."""
        return self._handle(Family, ROOT)

    def named(self, name: str) -> Task:
        """A task by its name: an implicit one, one that is added elsewhere, or `model_m01`."""
        return self._handle(Task, name)

    def parameter(
        self,
        name: str,
        values: Iterable[int] | Iterable[str] | None = None,
        *,
        source: Task | str | None = None,
        limit: int | None = None,
        template: str | None = None,
    ) -> Parameter:
        """Add a task parameter with fixed `values`, or with those that `source`'s job lists."""
        place = here()
        if not re.fullmatch(r"\w+", name) or name == "templates":
            raise place.error(f"{name!r} cannot be the name of a parameter")
        if (values is None) == (source is None) or (source is None and limit is not None):
            raise place.error(
                f'the parameter "{name}" needs either values, or source= with an optional limit='
            )
        section = self._top.section("task parameters", place)
        self._declare(f'the parameter "{name}"', place)
        if source is None:
            section.set(name, values, place.at(1))
        else:
            section.section(name, place).set("from", source, place.at("source"))
            section.section(name, place).set("limit", limit, place.at("limit"))
        if template is not None:
            section.section("templates", place).set(name, template, place.at("template"))
        return Parameter(name)

    def graph(self, recurrence: str, *lines: GraphLine | Iterable[GraphLine]) -> None:
        """Add dependencies, lone tasks or strings of graph text at the points of a recurrence."""
        place = here()
        if not isinstance(recurrence, str) or not lines:
            raise place.error(
                "graph() takes a recurrence and then dependencies",
                'write flow.graph("R1", a >> b) for a graph that runs once',
            )
        written = [
            each
            for position, line in enumerate(lines, 1)
            for each in self._graph_lines(line, place.at(position))
        ]
        self._scheduling.section("graph", place).extend(recurrence, written, place.at(0))

    def xtrigger(
        self,
        label: str,
        function: str | None = None,
        /,
        *args: Argument,
        call_interval: str | timedelta | None = None,
        **kwargs: Argument,
    ) -> Condition:
        """Add a call that tasks can wait for. With only a label, name one such as `wall_clock`."""
        place = here()
        if fault := xtrigger_label_fault(label):
            raise place.error(f"{label!r} cannot be an xtrigger label", fault)
        if function is not None or kwargs or call_interval is not None:
            text = call_text(function or label, args, kwargs, call_interval)
            self._declare(f'the xtrigger "{label}"', place)
            self._scheduling.section("xtriggers", place).set(label, text, place)
        return Trigger(self._unused, GraphNode(f"@{label}"))

    def queue(
        self, name: str, *, limit: int, members: Iterable[Task | Family | str] | None = None
    ) -> None:
        """At most `limit` of the members are active at once. "default" has all other tasks."""
        place = here()
        queue = self._scheduling.section("queues", place).section(name, place)
        self._declare(f'the queue "{name}"', place)
        queue.update({"limit": limit, "members": members}, place)

    def sequential(self, *tasks: Task | Family) -> None:
        """Each instance waits for the previous one to succeed."""
        self._add_special("sequential", tasks, "")

    def clock_trigger(self, *tasks: Task | Family, offset: str | timedelta = "PT0S") -> None:
        """They wait until that long after their cycle point."""
        self._add_special("clock-trigger", tasks, f"({_clock_offset(offset)})")

    def clock_expire(self, *tasks: Task | Family, offset: str | timedelta = "PT0S") -> None:
        """They expire, if they have not started, that long after their cycle point."""
        self._add_special("clock-expire", tasks, f"({_clock_offset(offset)})")

    def external_trigger(self, task: Task | Family, message: str) -> None:
        """It waits for `weir ext-trigger` with this message."""
        if not message or message != message.strip("'") or not set(message).isdisjoint('",'):
            raise refusal(
                f"{message!r} cannot be the message of an external trigger",
                "use no comma or double quote, and no quote at either end",
            )
        self._add_special("external-trigger", [task], f'("{message}")')

    def text(self) -> str:
        """The definition as a `flow.cylc`."""
        return "".join(f"{line}\n" for line in self._source([]).lines)

    def validate(self) -> list[str]:
        """The warnings of `weir validate`. Raises a WeirError at the first error."""
        definition = self._definition(LoadOptions())
        return [*definition.warnings, *unsatisfiable_requests(definition)]

    def draw(
        self,
        file: str | os.PathLike[str] | None = None,
        *,
        start: str | None = None,
        stop: str | None = None,
        groups: Iterable[Family | str] = (),
    ) -> Picture:
        """The graph, for three cycle points by default. Each of `groups` is shown as one node."""
        from workflow.builder.pictures import picture_of

        picture = picture_of(self._definition(LoadOptions()), start, stop, list(map(str, groups)))
        if file is not None:
            picture.save(file)
        return picture

    def install(self, name: str = "flow", *, run_name: str | None = None) -> Run:
        """Validate it, and make a run that has not started: `name/run1`, `name/run2`, ..."""
        from workflow.builder.installing import install_text

        if reading.get():
            raise refusal(
                "a flow.py only builds its workflow, so it cannot install or start one",
                'put this line under if __name__ == "__main__":',
            )
        self._definition(LoadOptions(workflow_id=name))
        return install_text(self.text(), self._folder, name, run_name)

    def start(
        self,
        name: str = "flow",
        *,
        run_name: str | None = None,
        mode: str | None = None,
        paused: bool = False,
    ) -> Run:
        """Install it, and play it in the background. For more options, `install` and `Run.play`."""
        run = self.install(name, run_name=run_name)
        run.play(mode=mode, paused=paused)
        return run

    def _source(self, warnings: list[str]) -> Source:
        warnings += [
            describe(
                f'"{chain}" is in no graph, so it has no effect',
                chain.place.origin(),
                "give it to flow.graph()",
            )
            for chain in list(self._unused)[:_MOST_UNUSED_SHOWN]
        ]
        if "graph" not in self._scheduling:
            raise self._place.error("this workflow has no graph", 'add flow.graph("R1", a >> b)')
        for setting, (names, place) in self._special.items():
            self._scheduling.section("special tasks", place).set(setting, names, place)
        placed = list(self._top.lines())
        if len(placed) > limits.LINES:
            raise limits.exceeded("lines", limits.LINES, self._place.origin())
        if sum(len(text) for text, _ in placed) > limits.CHARACTERS:
            raise limits.exceeded("characters", limits.CHARACTERS, self._place.origin())
        return Source([text for text, _ in placed], lambda index: placed[index][1].origin())

    def _definition(self, options: LoadOptions) -> Definition:
        current = reading.get()
        folder = current.folder if current else self._folder
        if folder and not folder.is_dir():
            raise WeirError(f"{folder} is not a folder")
        warnings: list[str] = []
        # With no folder there is no lib/python, and nothing can lie below the null device.
        file = (folder or Path(os.devnull)) / "flow.py"
        document = document_from_source(self._source(warnings), warnings, file)
        return definition_from_document(document, options)

    def _handle(self, kind: type[_Namespace], name: str) -> _Namespace:
        return kind(self._unused, GraphNode(checked_name(name)), self._runtime)

    def _add(
        self, kind: type[_Namespace], name: str, each: Parameter | Sequence[Parameter]
    ) -> _Namespace:
        parameters = each if isinstance(each, Sequence) else [each]
        if not all(isinstance(parameter, Parameter) for parameter in parameters):
            raise refusal(f"each= takes what flow.parameter() returns, not {each!r}")
        suffix = f"<{','.join(map(str, parameters))}>" if parameters else ""
        handle = self._handle(kind, checked_name(name) + suffix)
        self._declare(f'"{handle.name}"', here())
        return handle

    def _declare(self, what: str, place: Place) -> None:
        """A part that is added twice under one prefix would otherwise merge in silence."""
        if (first := self._declared.setdefault(what, place)) is not place:
            raise place.error(
                f"{what} was added already, at {first.origin()}",
                "choose another name; a task's configure() changes its settings",
            )

    def _graph_lines(self, line: object, place: Place) -> list[Line]:
        if isinstance(line, str):
            texts = list(filter(None, map(str.strip, split_lines(line))))
            for text in texts:
                if match := _NOT_IN_A_GRAPH.search(text):
                    raise place.error(f"graph text cannot have {match[0]!a} there: {text!a}")
            return [(text, place) for text in texts]
        if isinstance(line, Chain):
            check_owner(line.links, self._unused)
            self._unused.pop(line, None)
            return [(str(line), line.place)]
        if isinstance(line, Mapping):
            raise place.error("a graph would take only the keys of a dict", "give it a list")
        if isinstance(line, Iterable):
            return [each for part in line for each in self._graph_lines(part, place)]
        check_owner([as_condition(line)], self._unused)
        return [(str(line), place)]

    def _add_special(self, setting: str, tasks: Iterable[Namespace], argument: str) -> None:
        place = here()
        names = [checked_name(str(task)) + argument for task in tasks]
        # This checks the new names. The whole list is written with the text.
        self._scheduling.section("special tasks", place).set(setting, names, place)
        self._special.setdefault(setting, ([], place))[0].extend(names)


def _clock_offset(offset: str | timedelta) -> str:
    """Checked here, since the validator knows only one line for the whole list."""
    text = duration_text(offset) if isinstance(offset, timedelta) else offset
    with located(here().origin):
        make_cycling("gregorian").parse_interval(text)
    return text
