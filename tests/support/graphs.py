"""Small definitions from a graph string, and readable views of the result."""

import pytest

from workflow.definition.build import definition_from_text
from workflow.definition.errors import DefinitionError
from workflow.definition.model import describe, triggers_of
from workflow.definition.site import site_from_text

RUNTIME = """
[[FAM]]
[[m1, m2]]
inherit = FAM
[[a]]
[[[outputs]]]
x = x is ready
"""


def text_of(graph, runtime=RUNTIME, scheduling="", parameters="i = 1..3\nj = p, q"):
    """An integer-cycling definition. In the graph, `;` starts a new line."""
    lines = graph.replace(";", "\n")
    return (
        f"[scheduler]\nallow implicit tasks = True\n[task parameters]\n{parameters}\n"
        f"[scheduling]\ncycling mode = integer\n{scheduling}\n"
        f'[[graph]]\nP1 = """\n{lines}\n"""\n[runtime]\n{runtime}\n'
    )


def load_text(text, options=None, site=""):
    return definition_from_text(text, options, site_from_text(site))


def load(graph, *args, **kwargs):
    return load_text(text_of(graph, *args, **kwargs))


def refusal_of(text):
    with pytest.raises(DefinitionError) as caught:
        load_text(text)
    return caught.value


def refusal(graph, *args, **kwargs):
    return refusal_of(text_of(graph, *args, **kwargs))


def waits(definition, task):
    """Each condition of a task in the graph's notation; a suicide trigger starts with `!`."""
    return sorted(
        "!" * each.suicide + describe(each.condition)
        for each in definition.tasks[task].dependencies
    )


def arrows(definition):
    """`upstream>downstream` for every pair of tasks."""
    return {
        f"{trigger.task}>{target}"
        for dependency in definition.dependencies
        for trigger in triggers_of(dependency.condition)
        for target in dependency.targets
    }
