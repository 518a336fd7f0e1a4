"""Carrying out a request, and answering it with what really happened."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from workflow.base import commands
from workflow.base.errors import WeirError
from workflow.pool import settling
from workflow.pool.answers import Answer
from workflow.pool.interventions import (
    broadcast,
    holds,
    jobs,
    reload,
    remove,
    setting,
    stop,
    trigger,
)
from workflow.pool.model.messages import Reload, Request
from workflow.pool.state import State
from workflow.pool.walks import forget_walks

_COMMANDS: dict[type, tuple[str, Callable[[State, Any, Answer], None]]] = {
    commands.Trigger: ("trigger", trigger.trigger),
    commands.Set: ("set", setting.set_tasks),
    commands.Remove: ("remove", remove.remove),
    commands.Hold: ("hold", holds.hold),
    commands.Release: ("release", holds.release),
    commands.Pause: ("pause", holds.pause),
    commands.Resume: ("resume", holds.resume),
    commands.Stop: ("stop", stop.stop),
    commands.Poll: ("poll", jobs.poll),
    commands.Kill: ("kill", jobs.kill),
    commands.SendMessage: ("message", jobs.send_message),
    commands.SetBroadcast: ("broadcast", broadcast.set_broadcast),
    commands.ClearBroadcast: ("clear-broadcast", broadcast.clear_broadcast),
    commands.ExternalTrigger: ("ext-trigger", broadcast.external_trigger),
    Reload: ("reload", reload.reload),
}
_REWRITE_HISTORY = (commands.Trigger, commands.Set, commands.Remove, Reload)


def rewrites_history(command: commands.Command | Reload) -> bool:
    """A half-done walk would contradict such a command, so it waits until there is none."""
    return isinstance(command, _REWRITE_HISTORY) or getattr(command, "flow", None) is not None


def refuse(state: State, request: Request, error: str) -> None:
    context = {"command": _COMMANDS[type(request.command)][0], "user": request.user}
    state.journal.event("request", None, None, context | _arguments(request.command), request.id)
    state.journal.effects.append(Answer(request.id, error=error).reply())


def carry_out(state: State, request: Request) -> None:
    command, journal = request.command, state.journal
    name, act = _COMMANDS[type(command)]
    rewrites = rewrites_history(command)
    if rewrites:
        forget_walks(state)
    answer = Answer(request.id)
    journal.request, journal.user = request.id, request.user
    context = {"command": name, "user": request.user, **_arguments(command)}
    journal.event("request", context=context)
    try:
        act(state, command, answer)
    except WeirError as error:
        answer.error = str(error)
    if not isinstance(command, Reload | commands.SendMessage):
        for task_id in answer.concerned():
            journal.event("request", task_id, None, {"command": name, "user": request.user})
    if rewrites:
        # What it spawns is its doing too.
        settling.settle(state, launch=False)
    elif isinstance(command, commands.Resume):
        # So are the jobs that the pause had kept back.
        settling.settle(state)
    journal.request, journal.user = None, ""
    settling.settle(state)
    for task in answer.triggered:
        trigger.describe_outcome(state, task, answer)
    if started := [str(job.id) for job in journal.jobs.values() if job.request == request.id]:
        answer.data["jobs"] = started
    if answer.awaited:
        state.unanswered[request.id] = answer
    else:
        journal.effects.append(answer.reply())


def _arguments(command: commands.Command | Reload) -> dict[str, Any]:
    values = {field.name: getattr(command, field.name) for field in fields(command)}
    return {name: value for name, value in values.items() if value and name != "definition"}
