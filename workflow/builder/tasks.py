"""Tasks and families: handles that give their settings, and name them in the graph."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import TYPE_CHECKING, Self, Unpack

from workflow.builder.expressions import Trigger
from workflow.builder.parameters import Parameter
from workflow.builder.places import here, refusal
from workflow.builder.sections import Draft
from workflow.builder.values import Named, duration_text
from workflow.definition.errors import suggestion
from workflow.definition.text.names import task_name_fault
from workflow.definition.text.qualifiers import SHORT

if TYPE_CHECKING:
    from workflow.builder.settings import TaskSettings

_PARAMETERS = re.compile(r"<[\w\-+%@=,]+>")
_SHORT_OF = {spelling: short for short, long in SHORT.items() for spelling in (short, long)}


@dataclass(frozen=True, repr=False)
class Namespace(Trigger, Named):
    """What tasks and families share."""

    _runtime: Draft = field(compare=False)

    # Python would otherwise loop by `__getitem__`.
    __iter__ = None

    @property
    def name(self) -> str:
        """As the definition writes it, with any parameters: `model<member>`."""
        return self._node.name

    def configure(self, **settings: Unpack[TaskSettings]) -> Self:
        """Add settings, or replace earlier ones. `model[member[3]]` configures one instance."""
        if str(self) != self.name:
            raise refusal(f'"{self}" cannot have settings of its own; configure "{self.name}"')
        place = here()
        self._runtime.section(self.name, place).update(settings, place)
        return self

    def __getitem__(self, key: str | timedelta | Parameter | tuple[Parameter, ...]) -> Self:
        """At another cycle point, `a["-P1D"]`, or parameter value, `a[p - 1]` or `a[p[3]]`."""
        node = self._node
        for each in key if isinstance(key, tuple) else (key,):
            if isinstance(each, Parameter):
                node = node._replace(name=each.placed_in(node.name))
            elif node.offset:
                raise refusal(f'"{self}" has an offset already')
            else:
                offset = duration_text(each) if isinstance(each, timedelta) else each
                node = node._replace(offset=_word(offset, r"[\w\-+^$:.,/]+", "an offset", "-P1D"))
        return replace(self, _node=node)

    def _with_output(self, qualifier: str) -> Trigger:
        return Trigger(self._unused, self._node._replace(qualifier=qualifier))


class Task(Namespace):
    """From `Workflow.task`. In the graph it stands for its own success."""

    def output(self, name: str) -> Trigger:
        """One of its custom `outputs`, or any other by name: `a:name`."""
        return self._with_output(_word(name, r"[\w\-]+", "the name of an output", "ready"))

    def polling(self, target: str) -> Self:
        """As a task that waits on another workflow: `a<workflow::task:status>`."""
        polled = _word(target, r"[\w\-+.@/]+::[\w\-+%@:]+", "a task to poll", "workflow::task")
        return replace(self, _node=self._node._replace(polled=polled))

    @property
    def submitted(self) -> Trigger:
        return self._with_output("submit")

    @property
    def submit_failed(self) -> Trigger:
        return self._with_output("submit-fail")

    @property
    def started(self) -> Trigger:
        return self._with_output("start")

    @property
    def succeeded(self) -> Trigger:
        return self._with_output("succeed")

    @property
    def failed(self) -> Trigger:
        return self._with_output("fail")

    @property
    def finished(self) -> Trigger:
        """Succeeded or failed."""
        return self._with_output("finish")

    @property
    def expired(self) -> Trigger:
        return self._with_output("expire")


class Family(Namespace):
    """From `Workflow.family`. After `>>` it stands for its tasks; before, use `all` or `any`."""

    def all(self, output: str = "succeeded") -> Trigger:
        """Every member has this output: `FAMILY:succeed-all`."""
        return self._with_output(f"{_family_output(output)}-all")

    def any(self, output: str = "succeeded") -> Trigger:
        """Some member has this output: `FAMILY:succeed-any`."""
        return self._with_output(f"{_family_output(output)}-any")


def checked_name(name: str) -> str:
    """Only as far as keeps the text sound. The validator checks what parameters make of it."""
    text = isinstance(name, str) and _PARAMETERS.sub("_", name)
    if fault := task_name_fault(text or ""):
        raise refusal(f"{name!r} cannot be the name of a task or family", fault)
    return name


def _family_output(output: str) -> str:
    if short := _SHORT_OF.get(output.replace("_", "-")):
        return short
    hint = suggestion(output, _SHORT_OF) or f"use {', '.join(SHORT.values())}"
    raise refusal(f"a family has no output {output!r}", hint)


def _word(text: object, pattern: str, what: str, example: str) -> str:
    if not (isinstance(text, str) and re.fullmatch(pattern, text)):
        raise refusal(f"{text!r} is not {what}", f'write text like "{example}"')
    return text
