"""Ties run-time parameters to the graph: their producers, templates and gathers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from workflow.definition.document import Document
from workflow.definition.errors import DefinitionError, located, suggestion
from workflow.definition.graph.assembly import GraphSection
from workflow.definition.graph.gathers import first_item, gathers_in, keyed_triggers
from workflow.definition.items.declarations import SECTION
from workflow.definition.items.order import followers_of
from workflow.definition.model import Dependency, Items, ItemUse, TaskDef
from workflow.definition.text.item_names import ItemParameter, Template, TemplateIndex, mark_in
from workflow.definition.timeline import Timeline


def note_uses(graph: GraphSection, dependencies: Iterable[Dependency]) -> None:
    for dependency in dependencies:
        place = graph.dependencies.get(dependency)
        with located(lambda place: place and graph.origin(place), place):
            gathers = gathers_in(dependency.condition)
            use = ItemUse(
                any("<" in name for name in dependency.targets),
                any(keyed_triggers(dependency.condition)),
                tuple({(each.over, first_item(each).offset): None for each in gathers}),
            )
        if any(use):
            dependency.items = use


def link_items(
    document: Document,
    timeline: Timeline,
    parameters: Mapping[str, ItemParameter],
    graph: GraphSection,
    tasks: Mapping[str, TaskDef],
    warnings: list[str],
) -> Items:
    """Also gives each template's TaskDef its `template`."""
    templates = _templates(tasks, parameters)
    families = _templates(graph.families, parameters)
    made_by: dict[str, tuple[ItemParameter, ...]] = {}
    follows: dict[str, tuple[ItemParameter, ...]] = {}
    for name, parameter in parameters.items():
        with located(document.origin, (SECTION, name, "from")):
            _check_producer(parameter, graph, tasks, timeline)
        made_by[parameter.producer] = (*made_by.get(parameter.producer, ()), parameter)
        for template in templates[name]:
            tasks[template.name].template = template
            if tasks[template.name].external_triggers:
                raise DefinitionError(
                    f'the items of "{template.name}" cannot share one external trigger',
                    document.origin(("scheduling", "special tasks", "external-trigger")),
                    "give it to one task, and let the items depend on that",
                )
        if not templates[name]:
            warnings.append(
                f'no task has the parameter "{name}", but "{parameter.producer}" must still list it'
            )
        for task in followers_of(parameter, templates[name], graph, tasks, timeline):
            follows[task] = (*follows.get(task, ()), parameter)
    return Items(
        parameters,
        made_by,
        templates,
        families,
        TemplateIndex(each for group in templates.values() for each in group),
        TemplateIndex(each for group in families.values() for each in group),
        follows,
    )


def _templates(
    names: Iterable[str], parameters: Mapping[str, ItemParameter]
) -> dict[str, tuple[Template, ...]]:
    found: dict[str, list[Template]] = {name: [] for name in parameters}
    for name in names:
        if mark := mark_in(name):
            found[mark.parameter].append(Template.of(name, parameters[mark.parameter]))
    return {name: tuple(templates) for name, templates in found.items()}


def _check_producer(
    parameter: ItemParameter, graph: GraphSection, tasks: Mapping[str, TaskDef], timeline: Timeline
) -> None:
    producer, subject = parameter.producer, f'cannot make the list of "{parameter.name}"'
    if producer in graph.families:
        raise DefinitionError(f'the family "{producer}" {subject}', hint="name one task")
    if producer not in tasks:
        raise DefinitionError(
            f'"{producer}" {subject}: the graph has no such task',
            hint=suggestion(producer, tasks) or "add it to the graph, before the items",
        )
    on_initial = any(timeline.initial in each for each in tasks[producer].sequences)
    if parameter.offset and not on_initial:
        raise DefinitionError(
            f'"{producer}[^]" {subject}: it does not run at the initial cycle point',
            hint=f'add "R1 = {producer}" to the graph',
        )
