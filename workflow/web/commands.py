"""The commands of the API. Each knows its arguments, its `weir` line, and how it is sent."""

from __future__ import annotations

import logging
import shlex
from collections.abc import Iterable
from contextlib import closing
from typing import Annotated

from msgspec import Meta
from starlette.responses import Response

from workflow.base.states import StopMode
from workflow.client import AsyncRun, CommandFailed, Result
from workflow.client.broadcasts import written
from workflow.client.live import nodes, reloading
from workflow.client.live.worker import WorkerProcess
from workflow.web import limits
from workflow.web.calls import Arguments, Call, Count, Name, OfRun
from workflow.web.limits import Refused

log = logging.getLogger(__name__)

Names = Annotated[tuple[Name, ...], Meta(max_length=limits.TASKS_PER_COMMAND)]
Flows = tuple[Count | Name, ...] | Count | Name


def _each(flag: str, values: Iterable[object] | int | str) -> list[str]:
    return [f"{flag}={each}" for each in ([values] if isinstance(values, int | str) else values)]


def _given(flag: str, value: object) -> list[str]:
    if value is None or value is False or value == "":
        return []
    return [flag if value is True else f"{flag}={value}"]


def _only_one(**choices: object) -> None:
    if sum(map(bool, choices.values())) > 1:
        raise Refused(400, f"give only one of: {', '.join(choices)}")


class RunCommand(OfRun, frozen=True, kw_only=True):
    def words(self) -> list[str]:
        """What follows the command's name on a command line."""
        return [self.id]

    async def send(self, run: AsyncRun) -> Result:
        raise NotImplementedError


class _OnTasks(RunCommand, frozen=True, kw_only=True):
    tasks: Names = ()

    def words(self) -> list[str]:
        return [f"{self.id}//{task.removeprefix('//')}" for task in self.tasks] or [self.id]


class _Rehearsable(_OnTasks, frozen=True, kw_only=True):
    dry_run: bool = False

    def words(self) -> list[str]:
        return [*super().words(), *_given("--dry-run", self.dry_run)]


class _InFlows(_Rehearsable, frozen=True, kw_only=True):
    flow: Flows = ()
    wait: bool = False
    flow_description: Name = ""

    def words(self) -> list[str]:
        flags = [*_each("--flow", self.flow), *_given("--meta", self.flow_description)]
        return [*super().words(), *flags, *_given("--wait", self.wait)]


class Trigger(_InFlows, frozen=True, kw_only=True):
    downstream: bool = False

    def words(self) -> list[str]:
        return [*super().words(), *_given("--downstream", self.downstream)]

    async def send(self, run: AsyncRun) -> Result:
        return await run.trigger(
            *self.tasks,
            flow=self.flow,
            wait=self.wait,
            flow_description=self.flow_description,
            downstream=self.downstream,
            dry_run=self.dry_run,
        )


class Set(_InFlows, frozen=True, kw_only=True):
    outputs: Names = ()
    prerequisites: Names = ()

    def words(self) -> list[str]:
        flags = [*_each("--out", self.outputs), *_each("--pre", self.prerequisites)]
        return [*super().words(), *flags]

    async def send(self, run: AsyncRun) -> Result:
        return await run.set(
            *self.tasks,
            outputs=self.outputs,
            prerequisites=self.prerequisites,
            flow=self.flow,
            wait=self.wait,
            flow_description=self.flow_description,
            dry_run=self.dry_run,
        )


class Remove(_Rehearsable, frozen=True, kw_only=True):
    flow: Flows = ()
    spawn_next: bool = True

    def words(self) -> list[str]:
        flags = [*_each("--flow", self.flow), *_given("--no-spawn", not self.spawn_next)]
        return [*super().words(), *flags]

    async def send(self, run: AsyncRun) -> Result:
        return await run.remove(
            *self.tasks, flow=self.flow, spawn_next=self.spawn_next, dry_run=self.dry_run
        )


class Hold(_OnTasks, frozen=True, kw_only=True):
    after: Name = ""

    def words(self) -> list[str]:
        _only_one(tasks=self.tasks, after=self.after)
        return [*super().words(), *_given("--after", self.after)]

    async def send(self, run: AsyncRun) -> Result:
        return await (run.hold_after(self.after) if self.after else run.hold(*self.tasks))


class Release(_OnTasks, frozen=True, kw_only=True):
    all: bool = False

    def words(self) -> list[str]:
        _only_one(tasks=self.tasks, all=self.all)
        return [*super().words(), *_given("--all", self.all)]

    async def send(self, run: AsyncRun) -> Result:
        return await (run.release_all() if self.all else run.release(*self.tasks))


class Kill(_Rehearsable, frozen=True, kw_only=True):
    abandon: bool = False

    def words(self) -> list[str]:
        return [*super().words(), *_given("--abandon", self.abandon)]

    async def send(self, run: AsyncRun) -> Result:
        return await run.kill(*self.tasks, abandon=self.abandon, dry_run=self.dry_run)


class Poll(_OnTasks, frozen=True, kw_only=True):
    async def send(self, run: AsyncRun) -> Result:
        return await run.poll(*self.tasks)


class Pause(RunCommand, frozen=True, kw_only=True):
    async def send(self, run: AsyncRun) -> Result:
        return await run.pause()


class Resume(RunCommand, frozen=True, kw_only=True):
    async def send(self, run: AsyncRun) -> Result:
        return await run.resume()


class Play(RunCommand, frozen=True, kw_only=True):
    paused: bool = False

    def words(self) -> list[str]:
        return [self.id, *_given("--pause", self.paused)]

    async def send(self, run: AsyncRun) -> Result:
        return await reloading.start(run, self.paused)


class Stop(RunCommand, frozen=True, kw_only=True):
    mode: StopMode = StopMode.CLEAN
    point: Name = ""
    task: Name = ""
    flow: Count | None = None

    def words(self) -> list[str]:
        is_clean = self.mode is StopMode.CLEAN
        _only_one(mode=not is_clean, point=self.point, task=self.task, flow=self.flow is not None)
        place = self.point or self.task
        flags = [] if is_clean else [f"--{word}" for word in self.mode.split("-")]
        return [f"{self.id}//{place}" if place else self.id, *flags, *_given("--flow", self.flow)]

    async def send(self, run: AsyncRun) -> Result:
        if self.point or self.task:
            return await run.stop_after(point=self.point or None, task=self.task or None)
        return await (run.stop(self.mode) if self.flow is None else run.stop_flow(self.flow))


class Reload(RunCommand, frozen=True, kw_only=True):
    check_version: Count | None = None
    site: bool = False

    def words(self) -> list[str]:
        flags = [*_given("--check-version", self.check_version), *_given("--global", self.site)]
        return [self.id, *flags]

    async def send(self, run: AsyncRun) -> Result:
        return await run.reload(check_version=self.check_version, site=self.site)


class ValidateReinstall(RunCommand, frozen=True, kw_only=True):
    # Of the plan that was shown.
    digest: Name | None = None

    def words(self) -> list[str]:
        return [self.id, "--yes"]

    async def send(self, run: AsyncRun) -> Result:
        return await reloading.reload(run, self.digest)


class Broadcast(RunCommand, frozen=True, kw_only=True):
    settings: dict[Name, str | int | float | bool | list[str]] = {}  # noqa: RUF012
    cancel: Names = ()
    clear: bool = False
    expire: Name = ""
    points: Names = ()
    namespaces: Names = ()

    def words(self) -> list[str]:
        _only_one(settings=self.settings, cancel=self.cancel, clear=self.clear, expire=self.expire)
        if not (self.settings or self.cancel or self.clear or self.expire):
            raise Refused(400, "give one of: settings, cancel, clear, expire")
        if self.expire and (self.points or self.namespaces):
            raise Refused(400, "expire covers all earlier cycles, so give no points or namespaces")
        settings = (f"{item}={written(item, value)}" for item, value in self.settings.items())
        return [
            self.id,
            *(*_each("--point", self.points), *_each("--namespace", self.namespaces)),
            *(*_each("--set", settings), *_each("--cancel", self.cancel)),
            *(*_given("--clear", self.clear), *_given("--expire", self.expire)),
        ]

    async def send(self, run: AsyncRun) -> Result:
        if self.expire:
            return await run.expire_broadcasts(self.expire)
        if self.clear:
            return await run.clear_broadcasts(points=self.points, namespaces=self.namespaces)
        points, namespaces = self.points or "*", self.namespaces or "root"
        if self.cancel:
            return await run.clear_broadcasts(*self.cancel, points=points, namespaces=namespaces)
        return await run.broadcast(self.settings, points=points, namespaces=namespaces)


class ExternalTrigger(RunCommand, frozen=True, kw_only=True):
    message: str
    trigger_id: str

    def words(self) -> list[str]:
        return ["--", self.id, self.message, self.trigger_id]

    async def send(self, run: AsyncRun) -> Result:
        return await run.ext_trigger(self.message, self.trigger_id)


class Message(RunCommand, frozen=True, kw_only=True):
    job: Name
    messages: tuple[str, ...]
    severity: Name = "INFO"

    def words(self) -> list[str]:
        return [f"--severity={self.severity}", "--", self.id, self.job, *self.messages]

    async def send(self, run: AsyncRun) -> Result:
        return await run.message(self.job, *self.messages, severity=self.severity)


class Undrain(Arguments, frozen=True, kw_only=True):
    # As in `n[1-3]`.
    hosts: Annotated[str, Meta(min_length=1)]

    def words(self) -> list[str]:
        return [self.hosts]

    def apply(self) -> Result:
        return nodes.undrain(self.hosts)


class Drain(Undrain, frozen=True, kw_only=True):
    reason: Name = ""

    def words(self) -> list[str]:
        return [self.hosts, *_given("--reason", self.reason)]

    def apply(self) -> Result:
        return nodes.drain(self.hosts, self.reason)


COMMANDS: dict[str, type[RunCommand | Undrain]] = {
    "trigger": Trigger,
    "set": Set,
    "remove": Remove,
    "hold": Hold,
    "release": Release,
    "kill": Kill,
    "poll": Poll,
    "pause": Pause,
    "resume": Resume,
    "play": Play,
    "stop": Stop,
    "reload": Reload,
    "vr": ValidateReinstall,
    "broadcast": Broadcast,
    "ext-trigger": ExternalTrigger,
    "message": Message,
    "drain": Drain,
    "undrain": Undrain,
}


def _line(name: str, command: RunCommand | Undrain) -> str:
    return shlex.join(["weir", "play" if name == "resume" else name, *command.words()])


async def answer_line(name: str, call: Call) -> Response:
    """Sends nothing."""
    return call.answer({"command": _line(name, await call.body(COMMANDS[name]))})


async def answer_command(name: str, call: Call) -> Response:
    command = await call.body(COMMANDS[name])
    heading = {"command": _line(name, command)}
    try:
        if isinstance(command, Undrain):
            log.info("%s: %s %r", call.token.name or "owner", name, command.hosts)
            with closing(WorkerProcess()) as worker:
                result = await worker.call(command.apply)
        else:
            async with call.services.runs.using(command.id) as run:
                log.info("%s: %s %r", call.token.name or "owner", name, run.id)
                heading["workflow"] = run.id
                sending = command.send(run.as_user(call.token.name))
                if isinstance(command, ValidateReinstall):
                    async with run.source_turn:
                        result = await sending
                else:
                    result = await sending
    except CommandFailed as failure:
        return call.answer(heading | failure.result.to_json(), 422)
    return call.answer(heading | result.to_json())
