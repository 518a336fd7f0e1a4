"""Whether the keys of a list give names that tasks can have, and that no other task has."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from workflow.definition import limits
from workflow.definition.items.lists import BadList, shown
from workflow.definition.model import Definition, Items
from workflow.definition.text.item_names import Template
from workflow.definition.text.names import LONGEST_TASK_NAME, task_name_fault


def check_names(
    definition: Definition,
    parameter: str,
    keys: Collection[str],
    others: Iterable[tuple[str, Collection[str]]],
) -> None:
    """`others` are the lists that share the cycle, each as its parameter and its keys."""
    items = definition.items
    assert items
    if (count := len(keys) * len(items.tasks[parameter])) > limits.TASKS:
        raise BadList(f"its keys would make {count:,} tasks, and the limit is {limits.TASKS:,}")
    if not keys:
        return
    owners: dict[str, Template] = {}
    for other, other_keys in others:
        for template in _templates(items, other):
            owners.update(dict.fromkeys(map(template.name_of, other_keys), template))
    longest = max(keys, key=lambda key: len(key.encode()))
    for template in _templates(items, parameter):
        # A key decides how a name begins only if little stands before it.
        for key in keys if "_cylc".startswith(template.before) else (longest,):
            _check_name(template.name_of(key), key)
        for key in keys:
            name = template.name_of(key)
            owner = owners.setdefault(name, template)
            if owner is not template or name in definition.namespaces:
                whose = "another task or family" if owner is template else f'"{owner.name}"'
                problem = f"the key {shown(key)} gives the name {shown(name)}, which {whose} has"
                raise BadList(f"{problem}; use another key", key)


def _templates(items: Items, parameter: str) -> tuple[Template, ...]:
    return (*items.tasks[parameter], *items.families[parameter])


def _check_name(name: str, key: str) -> None:
    # It is also the name of a folder.
    too_long = len(name.encode()) > LONGEST_TASK_NAME
    rule = f"use at most {LONGEST_TASK_NAME} bytes" if too_long else task_name_fault(name)
    if rule:
        raise BadList(f"{shown(name)} cannot be the name of a task; {rule}", key)
