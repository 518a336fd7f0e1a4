"""`broadcast` and `ext-trigger`."""

from collections.abc import Iterable

from workflow.base.commands import ClearBroadcast, ExternalTrigger, SetBroadcast
from workflow.base.errors import WeirError
from workflow.cycling.model import Point
from workflow.definition.errors import suggestion
from workflow.definition.overrides import canonical_runtime_path, check_overrides
from workflow.pool import allocs, readiness, xtriggers
from workflow.pool.answers import Answer
from workflow.pool.broadcasts import Broadcast
from workflow.pool.matching import parse_point
from workflow.pool.state import State

_ALL_POINTS = ("*", "all-cycle-points", "all-cycles")


def set_broadcast(state: State, command: SetBroadcast, answer: Answer) -> None:
    points = _points(state, command.points or ("*",))
    namespaces = command.namespaces or ("root",)
    definition = state.definition
    for name in namespaces:
        if name not in definition.namespaces and name not in definition.tasks:
            hint = suggestion(name, [*definition.tasks, *definition.families])
            raise WeirError(f'there is no task or family "{name}"' + (hint and f"\n  {hint}"))
    if any(len(setting) < 2 for setting in command.settings):
        raise WeirError("a broadcast needs a setting and its value")
    settings = [(canonical_runtime_path(each[:-1]), each[-1]) for each in command.settings]
    for namespace in namespaces:
        check_overrides(definition, namespace, settings)
    added = [
        state.broadcasts.put(point, namespace, path, text)
        for point in points
        for namespace in namespaces
        for path, text in settings
    ]
    _report(state, "set", added, answer)


def clear_broadcast(state: State, command: ClearBroadcast, answer: Answer) -> None:
    points = _points(state, command.points)
    paths = list(map(canonical_runtime_path, command.paths))
    before = None if command.before is None else parse_point(state, command.before)

    def matches(found: Broadcast) -> bool:
        return (
            (not points or found.point in points)
            and (not command.namespaces or found.namespace in command.namespaces)
            and (not paths or any(found.path[: len(path)] == path for path in paths))
            and (before is None or (found.point is not None and found.point < before))
        )

    cleared = state.broadcasts.clear(matches)
    _report(state, "cleared", cleared, answer)
    if not cleared and (points or paths or command.namespaces):
        answer.error = "no broadcast matches; `weir broadcast --display` lists them"


def external_trigger(state: State, command: ExternalTrigger, answer: Answer) -> None:
    if task := xtriggers.external_event(state, command.message, command.trigger_id):
        answer.did(task.id, "its external trigger has come")
    else:
        answer.notes.append("no task waits for it yet; it is kept for the next that does")


def as_json(state: State, broadcasts: Iterable[Broadcast]) -> list[list[object]]:
    return [
        ["*" if point is None else state.label(point), namespace, list(path), text]
        for point, namespace, path, text, *_ in broadcasts
    ]


def _points(state: State, texts: Iterable[str]) -> list[Point | None]:
    return [None if text in _ALL_POINTS else parse_point(state, text) for text in texts]


def _report(state: State, verb: str, broadcasts: list[Broadcast], answer: Answer) -> None:
    answer.data["broadcasts"] = as_json(state, broadcasts)
    if not broadcasts:
        return
    state.journal.event("broadcast", context={verb: answer.data["broadcasts"]})
    allocs.revise(state)
    if any(found.path == ("priority",) for found in broadcasts):
        queued = [task for queue in state.queues.by_name.values() for task in queue.waiting()]
        readiness.ask_again(state, queued)
