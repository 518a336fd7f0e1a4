"""The lists of the producers that `set` makes succeed: those given, or else those they have."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from workflow.base.commands import Set
from workflow.base.errors import WeirError
from workflow.definition.items.lists import BadList
from workflow.definition.text.item_names import ItemParameter
from workflow.pool.graph.fan_out import NewLists
from workflow.pool.graph.matching import Match
from workflow.pool.model.record import Flows, Record
from workflow.pool.parts import Parts


def check_lists(pool: Parts, command: Set, succeeding: Iterable[Match], flows: Flows) -> None:
    """Refuses the whole command, before it has changed anything."""
    unused = {parameter for parameter, _ in command.items}
    if len(unused) < len(command.items):
        raise WeirError("--items is given twice for one list")
    if unused and not flows:
        raise WeirError("--items cannot be combined with --flow=none, since a list needs a flow")
    for each in succeeding:
        due = pool.graph.lists_due(each.name, each.cycle.point)
        if "" in unused and len(due) > 1:
            names = ", ".join(parameter.name for parameter in due)
            raise WeirError(f"{each.id} makes several lists: {names}\n  write --items NAME=FILE")
        if due:
            unused -= {"", *(parameter.name for parameter in due)}
            own = each.task.flows if each.task else flows
            _read(pool, command, each.cycle.point, each.name, flows | own)
    for parameter in sorted(unused):
        which = f'the list of "{parameter}"' if parameter else "a list"
        raise WeirError(
            f"--items is for a task that makes {which} and is set to succeeded, and none here is"
        )


def is_skip(command: Set) -> bool:
    return any(part.strip() == "skip" for text in command.outputs for part in text.split(","))


def set_lists(pool: Parts, command: Set, producer: Record) -> list[str]:
    """Says what has become of each list that was given or borrowed."""
    lists = _read(pool, command, producer.point, producer.name, producer.flows)
    pool.fan_out.commit(producer, lists)
    return [
        f'its list of "{parameter.name}" has {len(items):,} key{"s" * (len(items) != 1)}'
        for parameter, items in lists.items()
    ]


def _read(pool: Parts, command: Set, point: int, name: str, flows: Flows) -> NewLists:
    given: Mapping[str, str] = dict(command.items)
    texts: dict[ItemParameter, str] = {}
    kept: dict[ItemParameter, Mapping[str, str]] = {}
    task = f"{pool.graph.label(point)}/{name}"
    for parameter in pool.graph.lists_due(name, point):
        lists = pool.graph.lists
        text = given.get(parameter.name, given.get(""))
        nearest = lists.nearest(parameter, point, flows)
        if text is not None:
            texts[parameter] = text
        elif nearest is None and flows and is_skip(command):
            # As in skip mode.
            texts[parameter] = ""
        elif nearest is None and flows:
            raise WeirError(
                f'{task} has made no list of "{parameter.name}", so it cannot be set to succeeded'
                "\n  give one with --items FILE; for no items, --items /dev/null"
            )
        elif nearest and not flows <= lists.by_flow(parameter, point).keys():
            kept[parameter] = nearest.values
    try:
        return {**kept, **pool.fan_out.read(point, flows, texts)}
    except BadList as error:
        raise WeirError(f"{task} is not set: {error}") from None
