"""The commands, written once for `Run` and `AsyncRun`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from workflow.base import commands
from workflow.base.errors import WeirError
from workflow.base.states import StopMode
from workflow.client.connection import DEFAULT_TIMEOUT_SECONDS, Connection
from workflow.client.errors import NotRunning
from workflow.client.results import Result, checked_result, refused
from workflow.protocol.messages import ClientCommand
from workflow.protocol.wire import Refusal
from workflow.rundir.ids import parse_id, parse_pattern
from workflow.rundir.locate import find_run
from workflow.rundir.paths import RunDir

# A Result, or something to await for one.
Answer = TypeVar("Answer")
Words = str | Iterable[str]
Flows = int | str | Iterable[int | str]


class Steering(ABC, Generic[Answer]):
    """Tasks are patterns without the workflow: `1/a`, `2024*/FAMILY:failed`, `1` or `*`."""

    def __init__(
        self,
        workflow: str | RunDir,
        *,
        timeout: float | None = DEFAULT_TIMEOUT_SECONDS,
        user: str = "",
    ) -> None:
        """`timeout` is the longest wait, in seconds, for an answer from the scheduler.

        `user` is who the event log says gave each command, if not the run's owner.
        """
        if isinstance(workflow, str):
            target = parse_id(workflow)
            if target.tasks:
                raise WeirError(f'"{workflow}" names tasks; give the workflow ID alone')
            workflow = find_run(target)
        workflow.refuse_if_private()
        workflow.refuse_if_made_by_cylc()
        self._dir = workflow
        self._timeout = timeout
        self._user = user

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r})"

    @property
    def id(self) -> str:
        """The workflow ID, with its run name."""
        return self._dir.id

    @property
    def path(self) -> Path:
        """The run directory."""
        return self._dir.path

    @abstractmethod
    def _send(self, command: ClientCommand) -> Answer: ...

    @abstractmethod
    def _work(self, blocking: Callable[[], Result]) -> Answer: ...

    def _send_and_wait(self, command: ClientCommand) -> Result:
        try:
            with Connection(self._dir, self._timeout) as connection:
                return checked_result(connection.command(command, self._user))
        except Refusal as error:
            raise refused(error) from None

    def _send_or_rehearse(self, command: commands.Command, dry_run: bool) -> Answer:
        if not dry_run:
            return self._send(command)
        from workflow.client.rehearsal import rehearse

        return self._work(lambda: rehearse(self._dir, command))

    def trigger(
        self,
        *tasks: str,
        flow: Flows = (),
        wait: bool = False,
        flow_description: str = "",
        downstream: bool = False,
        dry_run: bool = False,
    ) -> Answer:
        """Run tasks now, in the order that the graph gives among them.

        `flow` is a number or several, `"new"` or `"none"`. With `wait`, what follows them waits
        for that flow to catch up. With `downstream`, all that has run after them runs again too,
        and a completed run is restarted. With `dry_run`, here and below, nothing is changed.
        """
        command = commands.Trigger(
            _patterns(tasks), _words(flow), wait, flow_description, downstream
        )
        if dry_run or not downstream:
            return self._send_or_rehearse(command, dry_run)
        from workflow.client.rerunning import rerun

        return self._work(lambda: rerun(self._dir, command, self._send_and_wait))

    def set(
        self,
        *tasks: str,
        outputs: Words = (),
        prerequisites: Words = (),
        flow: Flows = (),
        wait: bool = False,
        flow_description: str = "",
        items: str | Mapping[str, str] | None = None,
        dry_run: bool = False,
    ) -> Answer:
        """Complete outputs, by default the required ones, or else satisfy prerequisites.

        For a producer, `items` is the text of its list, or that of each list by parameter.
        """
        lists = {"": items} if isinstance(items, str) else items or {}
        return self._send_or_rehearse(
            commands.Set(
                tasks=_patterns(tasks),
                outputs=_words(outputs),
                prerequisites=_words(prerequisites),
                items=tuple(lists.items()),
                flows=_words(flow),
                wait=wait,
                flow_description=flow_description,
            ),
            dry_run,
        )

    def remove(
        self, *tasks: str, flow: Flows = (), spawn_next: bool = True, dry_run: bool = False
    ) -> Answer:
        """Take tasks out of the pool and out of their flows' history, and kill their jobs."""
        command = commands.Remove(tasks=_patterns(tasks), flows=_words(flow), spawn_next=spawn_next)
        return self._send_or_rehearse(command, dry_run)

    def hold(self, *tasks: str) -> Answer:
        """Keep tasks from submitting jobs. They need not have spawned yet."""
        return self._send(commands.Hold(tasks=_patterns(tasks)))

    def hold_after(self, point: str | int) -> Answer:
        """Hold every task in a later cycle, now and as it spawns."""
        return self._send(commands.Hold(after=str(point)))

    def release(self, *tasks: str) -> Answer:
        """Let held tasks run."""
        return self._send(commands.Release(tasks=_patterns(tasks)))

    def release_all(self) -> Answer:
        """Release every held task, and undo `hold_after`."""
        return self._send(commands.Release(everything=True))

    def poll(self, *tasks: str) -> Answer:
        """Ask the hosts about the tasks' jobs, by default all, and answer with what they said."""
        return self._send(commands.Poll(tasks=_patterns(tasks) if tasks else ()))

    def kill(self, *tasks: str, abandon: bool = False, dry_run: bool = False) -> Answer:
        """Kill the tasks' jobs, and answer once they have ended.

        With `abandon`, a job that Weir cannot reach or kill is closed on your word.
        """
        return self._send_or_rehearse(commands.Kill(_patterns(tasks), abandon), dry_run)

    def pause(self) -> Answer:
        """Submit no more jobs, except for triggered tasks."""
        return self._send(commands.Pause())

    def resume(self) -> Answer:
        """Undo `pause`."""
        return self._send(commands.Resume())

    def stop(self, mode: str = StopMode.CLEAN) -> Answer:
        """Have the scheduler shut down; `wait_stopped` waits until it has.

        `clean` lets jobs finish, `kill` kills them, `now` leaves them running, and `now-now` does
        not wait for event handlers either. A run that waits to be revived then no longer does.
        """
        if mode not in list(StopMode):
            raise refused(f'"{mode}" is not a way to stop: use {", ".join(StopMode)}')
        return self._work(lambda: self._stop(commands.Stop(StopMode(mode))))

    def _stop(self, command: commands.Stop) -> Result:
        with suppress(NotRunning):
            return self._send_and_wait(command)
        from workflow.client.stopping import stop_unheard

        return stop_unheard(self._dir, lambda: self._send_and_wait(command), self._timeout)

    def stop_after(
        self, *, point: str | int | None = None, task: str | None = None, time: float | None = None
    ) -> Answer:
        """Shut down after one of: a cycle, a task's success, or seconds since the epoch."""
        if [point, task, time].count(None) != 2:
            raise WeirError("give one of point, task and time")
        return self._send(commands.Stop(point=_text(point), task=task, wall_time=time))

    def stop_flow(self, flow: int) -> Answer:
        """Let a flow spawn no more tasks."""
        return self._send(commands.Stop(flow=flow))

    def reload(
        self,
        *,
        check_version: int | None = None,
        site: bool = False,
        variables: Mapping[str, Any] | None = None,
    ) -> Answer:
        """Apply the installed definition, and with `site` global.cylc too.

        With `check_version`, only if the definition's version is still that. `variables` are
        template variables, which replace the run's own of the same names from then on.
        """
        options = None
        if variables:
            from workflow.definition.options import LoadOptions

            options = LoadOptions(variables).to_json()
        return self._send(
            commands.ReloadRequest(check_version=check_version, reload_global=site, options=options)
        )

    def broadcast(
        self, settings: Mapping[str, object], *, points: Words = "*", namespaces: Words = "root"
    ) -> Answer:
        """Override `[runtime]` settings, as in `{"[environment]SIZE": 8}`.

        A value is taken as it is, with no quotes or comments; a list is given as a list.
        """
        from workflow.client.broadcasts import parse_path, written

        return self._send(
            commands.SetBroadcast(
                settings=tuple(
                    (*parse_path(item), written(item, text)) for item, text in settings.items()
                ),
                points=_words(points),
                namespaces=_words(namespaces),
            )
        )

    def clear_broadcasts(self, *items: str, points: Words = (), namespaces: Words = ()) -> Answer:
        """Cancel the broadcasts that match all that is given: by default, every one."""
        from workflow.client.broadcasts import parse_path

        return self._send(
            commands.ClearBroadcast(
                paths=tuple(map(parse_path, items)),
                points=_words(points),
                namespaces=_words(namespaces),
            )
        )

    def expire_broadcasts(self, before: str | int) -> Answer:
        """Cancel the broadcasts to cycles earlier than this one."""
        return self._send(commands.ClearBroadcast(before=str(before)))

    def ext_trigger(self, message: str, trigger_id: str) -> Answer:
        """Report an event that a task's `external-trigger` waits for."""
        return self._send(commands.ExternalTrigger(message=message, trigger_id=trigger_id))

    def message(self, job: str, *messages: str, severity: str = "INFO") -> Answer:
        """Send messages in the name of a job: `1/a/01`, or `1/a` for its latest."""
        return self._send(
            commands.SendMessage(
                job=job, messages=tuple((severity.upper(), text) for text in messages)
            )
        )


def _patterns(tasks: tuple[str, ...]) -> tuple[str, ...]:
    # An empty list, from a caller's own filter, must never come to mean every task.
    if not tasks:
        raise WeirError('name at least one task, as in "1/a"')
    return tuple(str(parse_pattern(task)) for task in tasks)


def _words(words: Flows) -> tuple[str, ...]:
    return (str(words),) if isinstance(words, str | int) else tuple(map(str, words))


def _text(value: object) -> str | None:
    return None if value is None else str(value)
