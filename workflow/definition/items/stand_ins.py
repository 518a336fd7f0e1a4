"""The task that takes the place of a template's items while there are none.

It bears the template's name, and has no job. Until the list is known it waits for that. If the
list is empty it waits for all that an item would, and then succeeds, so that what follows still
comes in its turn.
"""

from __future__ import annotations

from dataclasses import replace

from workflow.definition.model import Dependency, ItemUse, TaskDef, TaskTrigger, XtriggerDef
from workflow.definition.settings.runtime import TaskSettings
from workflow.definition.text.item_names import ItemParameter

_AWAITS_LIST = ItemUse(fans_out=False, keyed=False, gathers=(), awaits_list=True)


def list_trigger(parameter: ItemParameter) -> TaskTrigger:
    """A list counts as an output of its producer, with a name that no other can have."""
    return TaskTrigger(parameter.producer, parameter.mark, parameter.offset)


def is_list(output: str) -> bool:
    return output[0] == "<"


def stand_in(template: TaskDef) -> TaskDef:
    assert template.template
    trigger = list_trigger(template.template.parameter)
    waits = (
        Dependency(trigger, sequence, (template.name,), implicit=True, items=_AWAITS_LIST)
        for sequence in template.sequences
    )
    return replace(
        template,
        settings=TaskSettings(meta=template.settings.meta, events=template.settings.events),
        dependencies=(*template.dependencies, *waits),
        xtriggers=tuple(each for each in template.xtriggers if not _names_the_task(each[1])),
        expire_offset=None,
        written=template,
    )


def _names_the_task(xtrigger: XtriggerDef) -> bool:
    arguments = map(str, (*xtrigger.args, *xtrigger.kwargs.values()))
    return any("%(name)s" in text or "%(id)s" in text for text in arguments)
