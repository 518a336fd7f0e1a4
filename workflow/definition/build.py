"""From a workflow's files, or its stored text, to a `Definition`."""

import gc
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from platforms.wording import first_few
from workflow.definition import limits
from workflow.definition.document import Document, document_from_text, read_document
from workflow.definition.errors import DefinitionError, describe, located, suggestion
from workflow.definition.graph.assembly import GraphSection
from workflow.definition.graph.circular import check_loops
from workflow.definition.housekeeping import read_retention
from workflow.definition.items.declarations import read_declarations
from workflow.definition.items.linking import link_items, note_uses
from workflow.definition.model import Definition, TaskDef
from workflow.definition.options import LoadOptions
from workflow.definition.parameters import Parameters
from workflow.definition.run_settings import run_wide_settings
from workflow.definition.runtime.checks import check_namespace
from workflow.definition.runtime.inheritance import ROOT
from workflow.definition.runtime.namespaces import Namespaces
from workflow.definition.runtime.urls import fill_url, has_templates
from workflow.definition.scheduling.bounds import check_bounds
from workflow.definition.scheduling.queues import assign_queues
from workflow.definition.scheduling.special import SpecialTasks
from workflow.definition.scheduling.xtriggers import XtriggerDeclarations
from workflow.definition.settings.schema import format_path
from workflow.definition.settings.typed import overridden
from workflow.definition.site import Site, load_site
from workflow.definition.taskdefs import make_tasks
from workflow.definition.text.names import first_bad_task_name
from workflow.definition.timeline import read_timeline


def load_definition(
    path: Path | str,
    options: LoadOptions | None = None,
    site: Site | None = None,
    *,
    refuse_loops_up_to: int = 0,
    accepted_text: str | None = None,
) -> Definition:
    """Read a definition file, or the folder that holds one.

    A circular graph of more tasks than `refuse_loops_up_to` gets only a warning: with `|`, or
    with a task triggered by hand, it can run. `accepted_text` is the text that a run has applied
    already, which a limit added since then must not keep from playing.
    """
    options = options or LoadOptions()
    with _no_collection():
        document = read_document(path, options)
        accepted = document.text == accepted_text
        return _build(document, options, site or load_site(), refuse_loops_up_to, accepted)


def definition_from_text(
    processed_text: str,
    options: LoadOptions | None = None,
    site: Site | None = None,
    *,
    accepted: bool = False,
) -> Definition:
    """Read a `Definition.text` again, with none of its source files.

    If a run has `accepted` it already, a limit added since then only warns.
    """
    options = options or LoadOptions()
    with _no_collection():
        document = document_from_text(processed_text, options)
        return _build(document, options, site or load_site(), 0, accepted)


def definition_from_document(document: Document, options: LoadOptions) -> Definition:
    """With the checks of `weir validate`."""
    with _no_collection():
        return _build(document, options, load_site(), limits.LOOPS_REFUSED_UP_TO, accepted=False)


@contextmanager
def _no_collection() -> Iterator[None]:
    """Loading makes many lasting objects and no garbage cycles; collecting doubles its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # Moves the new objects to the oldest generation, so the next collections skip them.
        gc.freeze()
        gc.unfreeze()
        if was_enabled:
            gc.enable()


def _build(
    document: Document, options: LoadOptions, site: Site, refuse_loops_up_to: int, accepted: bool
) -> Definition:
    if not any(document.settings.get("scheduling", {}).get("graph", {}).values()):
        raise _no_graph(document)
    warnings = [*site.warnings, *document.warnings]
    workflow_id = options.workflow_id or (document.path.parent.name if document.path else "")
    run = run_wide_settings(document, site, workflow_id, warnings)
    scheduling = run.values["scheduling"]
    timeline = read_timeline(document, run, options, warnings)
    listed = read_declarations(document, timeline)
    parameters = _parameters(document, listed)
    namespaces = Namespaces(document, parameters, site.beneath_tasks)
    graph = GraphSection(document, timeline, parameters, namespaces.families)
    warnings += graph.warnings
    if not graph.tasks:
        raise _no_graph(document)
    try:
        check_bounds(document, graph, timeline, warnings)
    except DefinitionError as error:
        if not accepted:
            raise
        warnings.append(str(error))
    special = SpecialTasks(document, timeline.cycling, parameters, graph)
    _admit_implicit_tasks(graph, special, namespaces, run.scheduler.allow_implicit_tasks)
    _check_namespaces(namespaces, warnings)
    if timeline.cycling.mode != "gregorian":
        _refuse_deadlines(namespaces, timeline.cycling.mode)

    queues = scheduling["queues"]
    queue_of = assign_queues(document, queues, parameters, graph, namespaces.resolved, warnings)
    folder = document.path.parent if document.path else options.run_dir
    xtriggers = XtriggerDeclarations(
        document,
        timeline.cycling,
        scheduling["sequential xtriggers"],
        Path(folder) if folder else None,
    )
    dependencies = (*graph.dependencies, *special.implicit_dependencies())
    if listed:
        note_uses(graph, dependencies)
    tasks = make_tasks(graph, dependencies, namespaces, special, xtriggers, queue_of, run, warnings)
    _fill_urls(tasks, namespaces, workflow_id)
    check_loops(graph, timeline, len(tasks) <= refuse_loops_up_to, warnings)
    items = link_items(document, timeline, listed, graph, tasks, warnings) if listed else None
    return Definition(
        text=document.text,
        name_origins=parameters.origins(),
        settings=run.values,
        meta=run.meta,
        scheduler=run.scheduler,
        site=site,
        cycling=timeline.cycling,
        initial_point=timeline.initial,
        final_point=timeline.final,
        stop_point=timeline.stop,
        hold_point=timeline.hold,
        runahead_limit=timeline.runahead_limit,
        sequences=tuple(graph.sequences),
        tasks=tasks,
        dependencies=dependencies,
        families=_families(namespaces, graph),
        queues={name: queue["limit"] for name, queue in queues.items()},
        template_variables=document.template_variables,
        environment=document.environment,
        options=options,
        warnings=tuple(dict.fromkeys(warnings)),
        retention=read_retention(document, run.scheduler.housekeeping, timeline.cycling),
        namespaces=namespaces.resolved,
        xtriggers=xtriggers.used,
        items=items,
    )


def _no_graph(document: Document) -> DefinitionError:
    return DefinitionError(
        "this workflow has no graph",
        document.origin(("scheduling", "graph")),
        'under [scheduling][[graph]], write a line like "R1 = first => second"',
    )


def _parameters(document: Document, at_run_time: Collection[str]) -> Parameters:
    written = dict(document.settings.get("task parameters", {}))
    templates = written.pop("templates", {})
    parameters = Parameters()
    parameters.at_run_time.update(at_run_time)
    for name, values in written.items():
        if name in at_run_time:
            continue
        with located(document.origin, ("task parameters", "templates", name)):
            parameters.declare(name, values or (), templates.get(name))
    return parameters


def _admit_implicit_tasks(
    graph: GraphSection, special: SpecialTasks, namespaces: Namespaces, allowed: bool
) -> None:
    known = namespaces.resolved
    implicit = [name for name in {**graph.tasks, **special.named} if name not in known]
    if not implicit:
        return
    if fault := first_bad_task_name(implicit):
        name, rule = fault
        raise DefinitionError(
            f'"{name}" cannot be the name of a task', graph.origin(graph.tasks[name]), rule
        )
    if not allowed:
        name = implicit[0]
        others = first_few(implicit[1:])
        raise DefinitionError(
            f'the task "{name}" has no section under [runtime]'
            + (f" (nor do these: {others})" if others else ""),
            graph.origin(graph.tasks[name])
            if name in graph.tasks
            else special.origin(special.named[name]),
            suggestion(name, known.keys() - {ROOT})
            or f'add [[{name}]], or set "[scheduler]allow implicit tasks = True"',
        )
    namespaces.add_implicit(implicit)


def _check_namespaces(namespaces: Namespaces, warnings: list[str]) -> None:
    if len(namespaces.resolved) > limits.TASKS:
        raise limits.exceeded("tasks", limits.TASKS)
    for namespace, name in namespaces.examples.items():
        check_namespace(name, namespace.settings, partial(namespaces.origin, name))
    for path, name in namespaces.overruled.items():
        problem = f'"{name}" says itself where it runs, so the {format_path(path)} that it inherits'
        hint = 'Cylc stops at such a task; use "platform" in both places'
        warnings.append(describe(f"{problem} is not used", namespaces.origin(name), hint))


def _refuse_deadlines(namespaces: Namespaces, mode: str) -> None:
    for namespace, name in namespaces.examples.items():
        if namespace.settings.events.deadline_offset is not None:
            raise DefinitionError(
                f'"deadline offset" needs cycle points that are real times, and these are {mode}',
                namespaces.origin(name, "events", "deadline offset"),
                'set an "initial cycle point" in the Gregorian calendar, or take the setting out',
            )


def _fill_urls(tasks: Mapping[str, TaskDef], namespaces: Namespaces, workflow_id: str) -> None:
    """Only tasks whose URL has a template stop sharing their settings."""
    if not any(has_templates(each.settings.meta["URL"]) for each in namespaces.examples):
        return
    name = ""
    with located(lambda: namespaces.origin(name, "meta", "URL")):
        for name, task in tasks.items():
            meta = task.settings.meta
            if has_templates(meta["URL"]):
                url = fill_url(meta["URL"], workflow_id, name)
                task.settings = overridden(task.settings, {"meta": {"URL": url}})


def _families(namespaces: Namespaces, graph: GraphSection) -> dict[str, tuple[str, ...]]:
    tasks = graph.tasks
    families = {
        family: tuple([name for name in members if name in tasks])
        for family, members in namespaces.families.items()
    }
    return {ROOT: tuple(tasks), **families}
