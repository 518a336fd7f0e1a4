"""Putting each task's parts together. Every part is made once for all the tasks that share it."""

from collections.abc import Iterable, Mapping
from functools import partial

from workflow.cycling.model import Offset, Sequence
from workflow.definition.errors import DefinitionError, located
from workflow.definition.graph.assembly import GraphSection
from workflow.definition.graph.outputs import (
    OutputUses,
    check_completion,
    implied_completion,
    required_outputs,
)
from workflow.definition.items_by_name import ItemsByName
from workflow.definition.model import (
    Completion,
    Dependency,
    Namespace,
    TaskDef,
    TaskTrigger,
    XtriggerDef,
    triggers_of,
)
from workflow.definition.parameters import ParameterValues
from workflow.definition.run_settings import RunSettings
from workflow.definition.runtime.checks import check_parameter_templates, check_task
from workflow.definition.runtime.namespaces import Namespaces
from workflow.definition.runtime.polling import polling_script
from workflow.definition.scheduling.special import SpecialTasks
from workflow.definition.scheduling.xtriggers import XtriggerDeclarations
from workflow.definition.settings.runtime import TaskSettings
from workflow.definition.settings.typed import overridden
from workflow.definition.text.item_names import mark_in, unshifted

_ChildLinks = Mapping[str, tuple[tuple[Dependency, Offset | None], ...]]
_ChildLink = tuple[str, Dependency, Offset | None]
# A completion and its required outputs.
_CompletionRule = tuple[Completion, frozenset[str]]
_NO_PARAMETERS: ParameterValues = {}


class _CompletionRules:
    """Checks tasks, and gives their completion and required outputs."""

    def __init__(
        self,
        graph: GraphSection,
        namespaces: Namespaces,
        meta: Mapping[str, str],
        warnings: list[str],
    ) -> None:
        self.uses = OutputUses(graph)
        self._namespaces = namespaces
        self._meta = meta
        self._warnings = warnings
        self._checked: set[int] = set()
        self._by_use: dict[tuple[object, ...], _CompletionRule] = {}
        self._known: dict[tuple[str, tuple[str, ...]], _CompletionRule] = {}

    def of(self, name: str, settings: TaskSettings, may_expire: bool) -> _CompletionRule:
        origin = partial(self._namespaces.origin, name)
        if id(settings) not in self._checked:
            self._checked.add(id(settings))
            check_task(name, settings, self._meta, origin, self._warnings)
            values = self._namespaces.parameter_values.get(name, _NO_PARAMETERS)
            if mark := mark_in(name):
                values = {**values, mark.parameter: "key"}
            check_parameter_templates(settings, values, origin, self._warnings)
        key = (
            self.uses.of_task.get(name),
            may_expire,
            settings.completion,
            *settings.outputs,
        )
        if key not in self._by_use:
            self._by_use[key] = self._work_out(name, settings, may_expire)
        return self._by_use[key]

    def _work_out(self, name: str, settings: TaskSettings, may_expire: bool) -> _CompletionRule:
        custom = settings.outputs
        optionality = self.uses.optionality(name, custom)
        if may_expire:
            optionality["expired"] = True
        if not settings.completion:
            return self._shared(implied_completion(optionality), tuple(custom))
        with located(self._namespaces.origin, name, "completion"):
            completion, required = self._shared(settings.completion, tuple(custom))
            check_completion(name, completion, optionality, custom)
        return completion, required

    def _shared(self, text: str, custom: tuple[str, ...]) -> _CompletionRule:
        if (text, custom) not in self._known:
            completion = Completion(text)
            self._known[text, custom] = (completion, required_outputs(completion, custom))
        return self._known[text, custom]


def make_tasks(
    graph: GraphSection,
    dependencies: tuple[Dependency, ...],
    namespaces: Namespaces,
    special: SpecialTasks,
    xtriggers: XtriggerDeclarations,
    queue_of: Mapping[str, str],
    run: RunSettings,
    warnings: list[str],
) -> dict[str, TaskDef]:
    rules = _CompletionRules(graph, namespaces, run.meta, warnings)
    uses_of = rules.uses.of_task
    waits_of, children_of = _link(dependencies)
    xtriggers_of = _attach_xtriggers(graph, special, xtriggers)
    polling = _polling_scripts(graph, namespaces)
    expiring: set[str] = set()
    if run.scheduler.experimental.expires_on_suicide:
        expiring.update(task for d in dependencies if d.suicide for task in d.targets)
    known_rules: dict[tuple[Namespace, object, bool], _CompletionRule] = {}
    tasks = {}
    for name in graph.tasks:
        namespace = namespaces.resolved[name]
        settings = namespace.settings
        if name in polling:
            settings = overridden(settings, {"script": polling[name]})
        key = (namespace, uses_of.get(name), name in expiring)
        rule = known_rules.get(key)
        if rule is None:
            rule = known_rules[key] = rules.of(name, settings, name in expiring)
        tasks[name] = TaskDef(
            name,
            settings,
            namespace.ancestors,
            namespace.first_parents,
            namespaces.parameter_values.get(name, _NO_PARAMETERS),
            graph.sequences_of.get(name, ()),
            waits_of.get(name, ()),
            children_of[name],
            settings.outputs,
            rule[1],
            rule[0],
            queue_of.get(name, "default"),
            xtriggers_of.get(name, ()),
            special.external_triggers.get(name, ()),
            special.expire_offsets.get(name),
            name in special.sequential,
        )
    _warn_of_likely_stalls(graph, tasks, special, warnings)
    return tasks


class _ChildrenByTask:
    """Tasks with the same links share one mapping."""

    def __init__(self, links_of: Mapping[str, tuple[_ChildLink, ...]]) -> None:
        self._links_of = links_of
        self._made: dict[tuple[_ChildLink, ...], _ChildLinks] = {}

    def __getitem__(self, name: str) -> _ChildLinks:
        links = self._links_of.get(name, ())
        children = self._made.get(links)
        if children is None:
            grouped: dict[str, list[tuple[Dependency, Offset | None]]] = {}
            for output, dependency, offset in links:
                grouped.setdefault(output, []).append((dependency, offset))
            children = {output: tuple(waiting) for output, waiting in grouped.items()}
            self._made[links] = children
        return children


def _link(
    dependencies: Iterable[Dependency],
) -> tuple[dict[str, tuple[Dependency, ...]], _ChildrenByTask]:
    waits: ItemsByName[Dependency] = ItemsByName()
    links: ItemsByName[_ChildLink] = ItemsByName()
    for dependency in dependencies:
        waits.add(dependency.targets, dependency)
        condition = dependency.condition
        if dependency.items:
            for task, output, offset in triggers_of(condition):
                links.add((unshifted(task),), (output, dependency, offset))
            continue
        if isinstance(condition, TaskTrigger):
            links.add((condition.task,), (condition.output, dependency, condition.offset))
            continue
        upstreams: dict[tuple[str, Offset | None], list[str]] = {}
        for task, output, offset in triggers_of(condition):
            upstreams.setdefault((output, offset), []).append(task)
        for (output, offset), names in upstreams.items():
            links.add(names, (output, dependency, offset))
    return waits.finish(), _ChildrenByTask(links.finish())


def _attach_xtriggers(
    graph: GraphSection, special: SpecialTasks, xtriggers: XtriggerDeclarations
) -> dict[str, tuple[tuple[Sequence, XtriggerDef], ...]]:
    by_task: ItemsByName[tuple[Sequence, str]] = ItemsByName()
    for (sequence, label), (place, names) in graph.reader.xtriggers.items():
        xtriggers.use(label, partial(graph.origin, place))
        by_task.add(graph.members(names), (sequence, label))
    for task, xtrigger in special.clock_triggers.items():
        for sequence in graph.sequences_of.get(task, ()):
            xtriggers.used[xtrigger.label] = xtrigger
            by_task.add((task,), (sequence, xtrigger.label))
    labels_of = by_task.finish()
    shared = {
        labels: tuple((sequence, xtriggers.used[label]) for sequence, label in labels)
        for labels in set(labels_of.values())
    }
    return {task: shared[labels] for task, labels in labels_of.items()}


def _polling_scripts(graph: GraphSection, namespaces: Namespaces) -> dict[str, str]:
    scripts = {}
    for name, (place, target) in graph.reader.polled.items():
        for task in graph.members([name]):
            if namespaces.states(task, "script") and namespaces.resolved[task].settings.script:
                raise DefinitionError(
                    f'"{task}" polls another workflow, so it cannot have a script',
                    graph.origin(place),
                    "remove its script, or wait with a workflow_state xtrigger instead",
                )
            if task in graph.tasks:
                scripts[task] = polling_script(
                    target, namespaces.resolved[task].settings.workflow_state_polling
                )
    return scripts


def _warn_of_likely_stalls(
    graph: GraphSection, tasks: Mapping[str, TaskDef], special: SpecialTasks, warnings: list[str]
) -> None:
    failed = frozenset({"submitted", "started", "failed"})
    for family in graph.reader.bare_optional_families:
        if not all(tasks[task].completion.is_met(failed) for task in graph.families[family]):
            warnings.append(
                f'"=> {family}?" does not make the success of its members optional; '
                f'write "=> {family}:succeed-all?"'
            )
    stuck = [
        name
        for name in special.expire_offsets
        if name in tasks and not tasks[name].completion.is_met(frozenset({"expired"}))
    ]
    if stuck:
        more = f" and {len(stuck) - 1} more" if stuck[1:] else ""
        warnings.append(
            f'"{stuck[0]}"{more} can expire, which would stall the run; '
            f'to allow it, use "{stuck[0]}:expired?" in the graph'
        )
