"""Jobs and events, from the run's database: a scheduler's stop or restart is nothing to them."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from workflow.base.deadlines import DeadlineEvent
from workflow.base.errors import WeirError
from workflow.base.events import EventName
from workflow.base.states import Ending, RunState
from workflow.client.errors import Disconnected, NotRunning
from workflow.client.records import Event, Job, event_from, job_from
from workflow.client.results import NeverHappened
from workflow.client.selection import Selection, select
from workflow.client.views import ping
from workflow.pool.model.rows import JobRow
from workflow.protocol.wire import Refusal
from workflow.rundir.contact import live_contact
from workflow.rundir.ids import is_glob
from workflow.rundir.paths import RunDir
from workflow.store import pruning, watching
from workflow.store.errors import NeverStarted
from workflow.store.reader import EVENTS_PER_PAGE, Reader

RUN_EVENTS = (
    *("startup", "shutdown", "request", "pause", "resume", "stall", "reload", "broadcast", "flow"),
    *("died", "unreachable", "reachable"),
)
# A request is logged for the run, and for each task that it acts on.
TASK_EVENTS = tuple(name for name in EventName if name not in RUN_EVENTS or name == "request")


def read_jobs(run: RunDir, pattern: str | None) -> Iterator[Job]:
    with Reader(run.database) as reader:
        if pattern is None:
            yield from map(job_from, reader.each_job())
            return
        wanted = select(run, reader, pattern)
        rows: Iterable[JobRow]
        if wanted.exact:
            rows = reader.jobs(*wanted.exact)
        else:
            rows = reader.each_job(None if is_glob(wanted.cycle) else wanted.cycle)
        yield from (job_from(row) for row in rows if wanted.has(row.cycle, row.name, row.submit))


class EventCursor:
    """Reads each matching event once, a page at a time, and never waits."""

    def __init__(
        self,
        run: RunDir,
        pattern: str | None,
        since: int = 0,
        request: str | None = None,
        name: str | None = None,
        *,
        follow: bool,
    ) -> None:
        self.is_caught_up = True
        # Nothing more will come: the log's end or, when following, the run's.
        self.is_done = False
        # Says what is missing from the last page, if housekeeping has taken events from it.
        self.gone = ""
        self._told_up_to = 0
        self._run = run
        self._pattern = pattern
        self._wanted: Selection | None = None
        self._seq = max(since, 0)
        self._request = request
        self._name = name
        self._follow = follow

    def read(self) -> list[Event]:
        # Asked first: a scheduler that was gone by then has nothing left to write.
        is_live = self._follow and live_contact(self._run) is not None
        try:
            # Opened afresh: a network file system shows new data only then.
            with Reader(self._run.database) as reader:
                last = reader.last_seq()
                if not last:
                    raise NeverStarted
                until = min(last, self._seq + EVENTS_PER_PAGE)
                events = self._page(reader, until)
                self._note_gone(reader)
                self.is_caught_up = until == last
                self.is_done = self.is_caught_up and (
                    not self._follow or (not is_live and reader.has_completed(last))
                )
        except NeverStarted:
            if not self._follow or not self._run.path.exists():
                raise
            return []
        self._seq = max(self._seq, until)
        return events

    def read_and_warn(self) -> list[Event]:
        events = self.read()
        if self.gone and self._pattern is None:
            logging.getLogger(__name__).warning("%s: %s", self._run.id, self.gone)
        return events

    def _note_gone(self, reader: Reader) -> None:
        self.gone, pruned = "", pruning.pruned(reader)
        if pruned and pruned.last_event > max(self._seq, self._told_up_to):
            self._told_up_to = pruned.last_event
            self.gone = (
                f"events of the cycles before {pruned.cycle} have been pruned, with the run's own"
                f" of that time; the log is whole after event {pruned.last_event}"
            )

    def _page(self, reader: Reader, until: int) -> list[Event]:
        if self._pattern is not None and self._wanted is None:
            self._wanted = select(self._run, reader, self._pattern)
        wanted = self._wanted
        task = "/".join(wanted.exact) if wanted and wanted.exact else None
        rows = reader.events(
            self._seq, until=until, task=task, request=self._request, name=self._name
        )
        return [
            event_from(row)
            for row in rows
            if not wanted or (row.task and wanted.has(*_split(row.task), row.submit))
        ]


class EventWait:
    """A wait for one event, for a caller that sleeps in its own way between looks."""

    def __init__(
        self, run: RunDir, task: str | None, name: str, since: int, timeout: float | None
    ) -> None:
        known = (*TASK_EVENTS, *DeadlineEvent)
        _check_event_name(name, known if task else (*known, *RUN_EVENTS))
        # Handlers know these by name, and the log has them as types of exception.
        self._type = name if name in tuple(DeadlineEvent) else None
        logged_as = EventName.EXCEPTION if self._type else name
        self._cursor = EventCursor(run, task, since, name=logged_as, follow=True)
        self._timeout = timeout
        self._start = time.monotonic()
        self._what = f'"{name}" event' + (f" for {task}" if task else "")
        self._run = run

    def look(self) -> Event | None:
        """The event if it has come. Raises NeverHappened if it is too late for it."""
        is_late = self._timeout is not None and time.monotonic() >= self._start + self._timeout
        while not (events := self._read()) and not self._cursor.is_caught_up:
            continue
        if events:
            return events[0]
        if self._cursor.is_done:
            raise NeverHappened(f"{self._run.id} has completed with no {self._what}")
        if is_late:
            stopped = "" if live_contact(self._run) else f"; {self._run.id} is not running"
            raise NeverHappened(f"no {self._what} in {self._timeout:g} s{stopped}")
        return None

    def _read(self) -> list[Event]:
        events = self._cursor.read()
        if self._type is None:
            return events
        return [each for each in events if each.task and each.context["type"] == self._type]


def outcome_of(run: RunDir, timeout: float | None) -> Ending | RunState | None:
    """None while the run goes on, or is paused. A scheduler that is slow to answer goes on."""
    if live_contact(run):
        with suppress(NotRunning, Disconnected, Refusal):
            if ping(run, timeout)["condition"] == RunState.STALLED:
                return RunState.STALLED
        return None
    with Reader(run.database) as reader:
        found = watching.position(reader)
    if not found.seq:
        raise NeverStarted
    if live_contact(run):
        # It was restarted meanwhile.
        return None
    return found.ending[0] if found.ending else RunState.DISCONNECTED


def _split(task: str) -> tuple[str, str]:
    cycle, _, name = task.rpartition("/")
    return cycle, name


def _check_event_name(name: str, known: tuple[str, ...]) -> None:
    if name in known:
        return
    from workflow.definition.errors import suggestion

    if name in ("succeeded", "failed"):
        hint = 'wait for "finish", whose context says how the job ended'
    else:
        hint = suggestion(name, known) or f"the events are: {', '.join(dict.fromkeys(known))}"
    raise WeirError(f'there is no event "{name}"\n  {hint}')
