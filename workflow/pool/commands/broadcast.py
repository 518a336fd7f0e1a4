"""`broadcast` and `ext-trigger`."""

from collections.abc import Iterable

from workflow.base.commands import ClearBroadcast, ExternalTrigger, SetBroadcast
from workflow.base.contexts import BroadcastContext
from workflow.base.errors import WeirError
from workflow.base.events import EventName
from workflow.cycling.model import Point
from workflow.definition.errors import suggestion
from workflow.definition.overrides import canonical_runtime_path, check_overrides
from workflow.definition.runtime.platform_choice import rivals_of
from workflow.definition.settings.schema import format_path
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.model.task import Task
from workflow.pool.parts import Parts
from workflow.pool.run.broadcasts import ALL_POINTS, Broadcast


def set_broadcast(pool: Parts, command: SetBroadcast, reply: ReplyBuilder) -> None:
    points = _points(pool, command.points or ("*",))
    namespaces = command.namespaces or ("root",)
    graph = pool.graph
    for name in namespaces:
        if graph.namespace(name) is None:
            hint = suggestion(name, [*graph.task_names(), *graph.family_names()])
            raise WeirError(f'there is no task or family "{name}"' + (hint and f"\n  {hint}"))
    if any(len(setting) < 2 for setting in command.settings):
        raise WeirError("a broadcast needs a setting and its value")
    settings = [(canonical_runtime_path(each[:-1]), each[-1]) for each in command.settings]
    warnings = [
        warning
        for namespace in namespaces
        for warning in check_overrides(graph.definition, graph.written_name(namespace), settings)
    ]
    for path, text in settings:
        if text.strip() and rivals_of(path):
            _refuse_rival(pool, points, namespaces, path)
    reply.notes += dict.fromkeys(warnings)
    added = [
        pool.broadcasts.put(point, namespace, path, text)
        for point in points
        for namespace in namespaces
        for path, text in settings
    ]
    if listed := _report(pool, added, reply):
        pool.journal.log(EventName.BROADCAST, BroadcastContext(set=listed))


def _refuse_rival(
    pool: Parts, points: list[Point | None], namespaces: Iterable[str], path: tuple[str, ...]
) -> None:
    """Of two broadcasts that choose a task's platform in different ways, one would be ignored."""

    def members(namespace: str) -> set[str]:
        return {namespace, *pool.graph.members(namespace)}

    reached = set[str]().union(*map(members, namespaces))
    for found in pool.broadcasts.of_paths(rivals_of(path)):
        if not found.value:
            continue
        same_point = found.point is None or None in points or found.point in points
        if same_point and (
            "root" in (found.namespace, *namespaces) or reached & members(found.namespace)
        ):
            rival = format_path(found.path)
            raise WeirError(
                f"{format_path(path)} cannot be used with the broadcast of {rival} to "
                f"{found.namespace}\n  first cancel that one, with --cancel '{rival}'"
            )


def clear_broadcast(pool: Parts, command: ClearBroadcast, reply: ReplyBuilder) -> None:
    points = dict.fromkeys(_points(pool, command.points))
    paths = dict.fromkeys(map(canonical_runtime_path, command.paths))
    before = None if command.before is None else pool.graph.parse_point(command.before)
    found = pool.broadcasts.find(points, dict.fromkeys(command.namespaces), paths)
    if before is not None:
        found = [each for each in found if each.point is not None and each.point < before]
    cleared = pool.broadcasts.clear(found)
    if listed := _report(pool, cleared, reply):
        pool.journal.log(EventName.BROADCAST, BroadcastContext(cleared=listed))
    elif points or paths or command.namespaces:
        reply.error = "no broadcast matches; `weir broadcast --display` lists them"


def external_trigger(pool: Parts, command: ExternalTrigger, reply: ReplyBuilder) -> None:
    if task := pool.xtriggers.external_event(command.message, command.trigger_id):
        reply.changed(task.id, "its external trigger has come")
    else:
        reply.notes.append("no task waits for it yet; it is kept for the next that does")


def _points(pool: Parts, texts: Iterable[str]) -> list[Point | None]:
    graph = pool.graph
    points: list[Point | None] = []
    for text in texts:
        if (span := graph.parse_range(text)) is None:
            points.append(None if text in ALL_POINTS else graph.parse_point(text))
        elif found := graph.points_in(span, graph.definition.sequences):
            points += found
        else:
            raise WeirError(f"the graph has no cycle in {text}")
    return points


def _report(pool: Parts, changed: list[Broadcast], reply: ReplyBuilder) -> list[list[object]]:
    """Also has waiting tasks take the change up."""
    if pool.grants.requesting:
        pool.grants.cancel_outdated(_reached(pool, changed))
    pool.queues.send_back(_reached(pool, [each for each in changed if each.path == ("priority",)]))
    listed: list[list[object]] = [
        ["*" if point is None else pool.graph.label(point), namespace, list(path), text]
        for point, namespace, path, text, *_ in changed
    ]
    reply.data["broadcasts"] = listed
    return listed


def _reached(pool: Parts, changed: list[Broadcast]) -> dict[Task, None]:
    """The tasks of the pool to which any of these applies."""
    graph, active = pool.graph, pool.history.active
    reached: dict[Task, None] = {}
    for point, namespace in dict.fromkeys((each.point, each.namespace) for each in changed):
        names = [namespace, *graph.members(namespace)]
        # Items are not listed under their templates.
        is_listed = namespace != "root" and not graph.definition.items
        for cycle in active.values() if point is None else filter(None, [active.get(point)]):
            tasks: Iterable[Task] = cycle.tasks.values()
            if is_listed and len(names) < len(cycle.tasks):
                tasks = filter(None, map(cycle.tasks.get, names))
            reached.update((t, None) for t in tasks if namespace in t.taskdef.namespaces())
    return reached
