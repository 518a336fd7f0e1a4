"""What tasks wait for outside the graph: function calls, the clock and external events.

Each has a signature, and tasks with the same one share a watch. A task is watched once the
runahead limit has let it through, whether or not its prerequisites are met.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from workflow.definition.model import XtriggerDef
from workflow.pool.model.messages import CallXtrigger, XtriggerReturned
from workflow.pool.readiness import consider
from workflow.pool.state import XTRIGGER, State
from workflow.pool.task import Task

_TEMPLATE = re.compile(r"%\((\w+)\)s|%%")


@dataclass(slots=True)
class Watch:
    """One of `call`, `due` and `message` is set, for a function, the clock or an external event."""

    signature: str
    label: str
    sequential: bool = False
    call: CallXtrigger | None = None
    interval_seconds: float = 0.0
    due: float | None = None
    message: str | None = None
    waiters: dict[Task, None] = field(default_factory=dict)
    in_flight: bool = False
    error: str = ""


def needs_of(state: State, task: Task) -> Iterator[Watch]:
    """All that the task waits for at its point, satisfied or not."""
    taskdef = task.taskdef
    cycle = state.history.cycle(task.point)
    for xtrigger in {x.label: x for on, x in taskdef.xtriggers if cycle.is_on(on)}.values():
        yield _describe(state, task, xtrigger)
    for template in taskdef.external_triggers:
        message = template.replace("$CYLC_TASK_CYCLE_POINT", task.cycle)
        yield Watch(f'external("{message}")', message, message=message)


def list_needs(state: State, task: Task) -> None:
    if task.taskdef.xtriggers or task.taskdef.external_triggers or task.unsatisfied:
        signatures = {need.signature: None for need in needs_of(state, task)}
        set_needs(state, task, tuple(each for each in signatures if each not in task.satisfied))


def set_needs(state: State, task: Task, signatures: tuple[str, ...]) -> None:
    needs = state.xtrigger_needs
    for signature in signatures:
        needs[signature] += 1
    for signature in task.unsatisfied:
        needs[signature] -= 1
        if not needs[signature]:
            del needs[signature]
    task.unsatisfied = signatures


def waits_in_sequence(state: State, task: Task) -> bool:
    """Whether a sequential xtrigger keeps the task's next instance from spawning."""
    return bool(task.unsatisfied) and any(
        need.sequential and need.signature in task.unsatisfied for need in needs_of(state, task)
    )


def watch(state: State, task: Task) -> None:
    if not task.unsatisfied or task.runahead or task.state != "waiting":
        return
    for need in needs_of(state, task):
        signature = need.signature
        if signature not in task.unsatisfied:
            continue
        if signature in state.xtrigger_results:
            satisfy(state, task, signature, state.xtrigger_results[signature][1])
        elif need.message is not None and _take_external_event(state, task, need):
            continue
        elif signature in state.watches:
            state.watches[signature].waiters[task] = None
        else:
            state.watches[signature] = need
            need.waiters[task] = None
            if need.message is None:
                state.timers.set("xtrigger", signature, state.now if need.due is None else need.due)


def unwatch(state: State, task: Task) -> None:
    for signature in task.unsatisfied:
        _leave(state, task, signature)


def satisfy(
    state: State, task: Task, signature: str, results: Mapping[str, Any] | None = None
) -> None:
    _leave(state, task, signature)
    task.satisfied |= {signature}
    set_needs(state, task, tuple(each for each in task.unsatisfied if each != signature))
    state.journal.touch(task)
    for need in needs_of(state, task):
        if need.signature == signature:
            state.journal.task_event("xtrigger", task, {"label": need.label, "call": signature})
            for key, value in (results or {}).items():
                path = ("environment", f"{need.label}_{key}")
                state.broadcasts.put(task.point, task.name, path, str(value), literal=True)
    if not task.passed_on and not task.runahead:
        state.passing_on.append(task)
    consider(state, task)


def on_timer(state: State, signature: str) -> None:
    found = state.watches[signature]
    if found.call is None:
        for task in list(found.waiters):
            satisfy(state, task, signature)
    elif not state.stopping:
        found.in_flight = True
        state.journal.effects.append(found.call)


def returned(state: State, answer: XtriggerReturned) -> None:
    found = state.watches.get(answer.signature)
    if found is None or not found.in_flight:
        return
    found.in_flight = False
    if answer.error and answer.error != found.error:
        note = f"{answer.signature}: {answer.error}"
        state.journal.exception(None, "xtrigger", "warning", note)
    found.error = answer.error
    if not found.waiters:
        del state.watches[answer.signature]
    if answer.satisfied:
        results = {str(key): str(value) for key, value in answer.results.items()}
        state.xtrigger_results[answer.signature] = [None, results]
        state.journal.remember(XTRIGGER, answer.signature, [None, results])
        for task in list(found.waiters):
            satisfy(state, task, answer.signature, results)
    elif found.waiters:
        state.timers.set("xtrigger", answer.signature, state.now + found.interval_seconds)


def external_event(state: State, message: str, event_id: str) -> Task | None:
    """Give the event to the oldest task that waits for it, or keep it for the next."""
    state.change(external_events=[*(state.controls.external_events or ()), [message, event_id]])
    found = state.watches.get(f'external("{message}")')
    if found is None:
        return None
    task = min(found.waiters, key=lambda waiter: waiter.point)
    _take_external_event(state, task, found)
    return task


def forget_unneeded(state: State) -> None:
    """As in Cylc, a task that comes after all the others were satisfied asks again."""
    for signature in list(state.xtrigger_results):
        if signature not in state.xtrigger_needs:
            del state.xtrigger_results[signature]
            state.journal.remember(XTRIGGER, signature, None)


def _take_external_event(state: State, task: Task, need: Watch) -> bool:
    events = list(state.controls.external_events or ())
    event = next((event for event in events if event[0] == need.message), None)
    if event is None:
        return False
    events.remove(event)
    state.change(external_events=events or None)
    path = ("environment", "CYLC_EXT_TRIGGER_ID")
    # The job's shell evaluates variables, and this one comes from outside.
    text = re.sub(r'[\\"$`]', r"\\\g<0>", event[1])
    state.broadcasts.put(task.point, "root", path, text, literal=True)
    satisfy(state, task, need.signature)
    return True


def _leave(state: State, task: Task, signature: str) -> None:
    found = state.watches.get(signature)
    if found is not None:
        found.waiters.pop(task, None)
        if not found.waiters and not found.in_flight:
            del state.watches[signature]
            state.timers.cancel("xtrigger", signature)


def _describe(state: State, task: Task, xtrigger: XtriggerDef) -> Watch:
    label, sequential = xtrigger.label, xtrigger.sequential
    if xtrigger.clock_offset is not None:
        due = state.definition.cycling.wall_time(xtrigger.clock_offset.after(task.point))
        return Watch(f"wall_clock(trigger_time={due:.0f})", label, sequential, due=due)
    values = _template_values(state, task)

    def replace(match: re.Match[str]) -> str:
        return values.get(match[1], match[0]) if match[1] else "%"

    def fill(value: Any) -> Any:
        return _TEMPLATE.sub(replace, value) if isinstance(value, str) else value

    args = tuple(map(fill, xtrigger.args))
    kwargs = {key: fill(value) for key, value in xtrigger.kwargs.items()}
    arguments = [*map(str, args), *(f"{key}={kwargs[key]}" for key in sorted(kwargs))]
    signature = f"{xtrigger.function}({', '.join(arguments)})"
    call = CallXtrigger(signature, label, xtrigger.function, args, kwargs)
    return Watch(signature, label, sequential, call, xtrigger.interval_seconds)


def _template_values(state: State, task: Task) -> dict[str, str]:
    context = state.context
    values = {"point": task.cycle, "name": task.name, "id": task.id, "user_name": context.user}
    values |= {"workflow": context.workflow_id, "debug": str(context.debug)}
    for prefix in ("workflow", "suite"):
        values[f"{prefix}_name"] = context.workflow_id
        values[f"{prefix}_run_dir"] = context.run_dir
        values[f"{prefix}_share_dir"] = f"{context.run_dir}/share"
    return values
