"""Carrying out a request, and answering it with what really happened."""

from collections import deque
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from platforms.model import Cause, Killed, Polled
from workflow.base import commands
from workflow.base.contexts import RequestContext
from workflow.base.errors import WeirError
from workflow.base.events import EventName
from workflow.pool.commands import broadcast, hold, jobs, reload, remove, set_outputs, stop, trigger
from workflow.pool.commands.prune import prune
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.model.codec import encode
from workflow.pool.model.messages import Reload, Reply, Request
from workflow.pool.parts import Parts

# Each command's name in the event log, and what carries it out.
_COMMANDS: dict[type, tuple[str, Callable[[Parts, Any, ReplyBuilder], None]]] = {
    commands.Trigger: ("trigger", trigger.trigger),
    commands.Set: ("set", set_outputs.set_tasks),
    commands.Remove: ("remove", remove.remove),
    commands.Hold: ("hold", hold.hold),
    commands.Release: ("release", hold.release),
    commands.Pause: ("pause", hold.pause),
    commands.Resume: ("resume", hold.resume),
    commands.Stop: ("stop", stop.stop),
    commands.Poll: ("poll", jobs.poll),
    commands.Kill: ("kill", jobs.kill),
    commands.SendMessage: ("message", jobs.send_message),
    commands.SetBroadcast: ("broadcast", broadcast.set_broadcast),
    commands.ClearBroadcast: ("clear-broadcast", broadcast.clear_broadcast),
    commands.ExternalTrigger: ("ext-trigger", broadcast.external_trigger),
    commands.Prune: ("prune", prune),
    Reload: ("reload", reload.reload),
}


class Requests:
    def __init__(self, pool: Parts) -> None:
        self._pool = pool
        # Commands that rewrite history, which a half-done walk would contradict.
        self._deferred: deque[Request] = deque()
        # Whether this step has done its share of the spawning on the way to deferring one.
        self._share_is_spent = False
        # The replies to polls and kills, by request.
        self._awaiting_hosts: dict[str, ReplyBuilder] = {}

    @property
    def any_deferred(self) -> bool:
        return bool(self._deferred)

    @property
    def any_awaiting_hosts(self) -> bool:
        return bool(self._awaiting_hosts)

    def receive(self, request: Request) -> None:
        rewrites = _rewrites_history(request)
        if rewrites and self._deferred:
            self._deferred.append(request)
            return
        # A command must see the consequences of the reports that came before it.
        self._pool.settler.settle(launch=False)
        if rewrites and self._pool.is_spreading:
            self._deferred.append(request)
            self._share_is_spent = True
        else:
            self._carry_out(request)

    def carry_out_deferred(self) -> None:
        """As many as this step's share of the spawning allows."""
        pool = self._pool
        if self._share_is_spent:
            self._share_is_spent = False
            return
        while self._deferred:
            pool.settler.settle(launch=False)
            if pool.status.abort_reason:
                request = self._deferred.popleft()
                self._log(request)
                pool.journal.emit(
                    ReplyBuilder(request.id, error="the scheduler has stopped").build()
                )
            elif pool.is_spreading:
                return
            else:
                self._carry_out(self._deferred.popleft())

    def rehearse(self, command: commands.Command) -> Reply:
        """For a pool that is thrown away afterwards. Nothing is launched, and no host is asked."""
        pool, reply = self._pool, ReplyBuilder("")
        pool.walks.resume()
        pool.settler.finish_walks()
        try:
            _COMMANDS[type(command)][1](pool, command, reply)
        except WeirError as error:
            reply.error = str(error)
        for task in reply.triggered:
            reply.changed(task.id, "would be triggered")
        for job, state in reply.awaited.values():
            reply.changed(job.task_id, f"job {job.id.submit:02d} is {state}, and would be killed")
        return reply.build()

    def host_answered(self, report: Polled | Killed) -> None:
        reply = self._awaiting_hosts.get(report.request or "")
        if reply and report.job in reply.awaited:
            jobs.describe_answer(self._pool, report, *reply.awaited.pop(report.job), reply)
            self._send_if_ready(reply)

    def give_up_on_hosts(self) -> None:
        """The scheduler is about to stop."""
        for reply in list(self._awaiting_hosts.values()):
            for job, _ in reply.awaited.values():
                reply.unchanged(job.task_id, f"the scheduler stopped with its job {job.state}")
            reply.error = "the scheduler stopped before every host had answered"
            reply.awaited.clear()
            self._send_if_ready(reply)

    def _carry_out(self, request: Request) -> None:
        pool, journal, command = self._pool, self._pool.journal, request.command
        reply, rewrites = ReplyBuilder(request.id), _rewrites_history(request)
        if rewrites:
            pool.walks.forget_visits()
        journal.request, journal.user = request.id, request.user
        context = self._log(request)
        try:
            _COMMANDS[type(command)][1](pool, command, reply)
        except WeirError as error:
            reply.error = str(error)
        pool.settler.review()
        if not isinstance(command, Reload | commands.SendMessage):
            for task_id in reply.tasks_concerned():
                journal.log(EventName.REQUEST, context, task_id)
        # What it spawns is its doing too, and so are the jobs that a pause had kept back.
        if rewrites or isinstance(command, commands.Resume):
            pool.settler.settle(launch=not rewrites)
        journal.request, journal.user = None, ""
        pool.settler.settle()
        for task in reply.triggered:
            trigger.describe_outcome(pool, task, reply)
        if started := [str(j.id) for j in journal.unsaved_jobs.values() if j.request == request.id]:
            reply.data["jobs"] = started
        if isinstance(command, commands.Kill) and command.abandon:
            self._forget_abandoned()
        self._send_if_ready(reply)

    def _log(self, request: Request) -> RequestContext:
        command = request.command
        context = RequestContext(command=_COMMANDS[type(command)][0], user=request.user)
        values = {field.name: getattr(command, field.name) for field in fields(command)}
        arguments = {
            name: value for name, value in values.items() if value and name != "definition"
        }
        if isinstance(command, commands.Set) and command.items:
            # The lists themselves are stored apart.
            arguments["items"] = [parameter for parameter, _ in command.items]
        self._pool.journal.log(EventName.REQUEST, encode(context | arguments), request=request.id)
        return context

    def _forget_abandoned(self) -> None:
        """Their hosts may never answer the polls and kills that came before."""
        for reply in list(self._awaiting_hosts.values()):
            for job, _ in list(reply.awaited.values()):
                if job.cause == Cause.ABANDONED:
                    del reply.awaited[job.id]
                    reply.unchanged(job.task_id, f"job {job.id.submit:02d} has been abandoned")
            self._send_if_ready(reply)

    def _send_if_ready(self, reply: ReplyBuilder) -> None:
        if reply.awaited:
            self._awaiting_hosts[reply.request] = reply
        else:
            self._awaiting_hosts.pop(reply.request, None)
            self._pool.journal.emit(reply.build())


def _rewrites_history(request: Request) -> bool:
    command = request.command
    if isinstance(command, commands.Stop):
        return command.flow is not None
    return isinstance(command, commands.Trigger | commands.Set | commands.Remove | Reload)
