"""Which cycles are due for housekeeping, and which rows must stay.

The pool only decides. What it decides is stored, so a backup says what may be pruned.
History goes in two stages: `pruned_to` first closes the cycles to commands and to spawning, and
their rows are dropped once a backup has that point too.
"""

from collections.abc import Iterator
from contextlib import suppress

from workflow.base.errors import WeirError
from workflow.cycling.model import CyclingError, Interval, Point
from workflow.definition.model import Definition
from workflow.pool.admission.holds import Holds
from workflow.pool.graph.lookback import Lookback
from workflow.pool.graph.runahead import Runahead
from workflow.pool.graph.walks import Walks
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import DropHistory
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.model.record import Departure
from workflow.pool.model.rows import Drop, Due
from workflow.pool.run.notices import Notices


class Housekeeping(StoredFields):
    # Job logs and work folders before these points are due.
    job_logs_before: Point | None = stored()
    work_before: Point | None = stored()
    # Rows before this point have been dropped, and some events up to this one.
    dropped_before: Point | None = stored()
    last_dropped_event: int = stored(0)
    # Those of the dropped jobs. Their hosts may still have files of the run.
    dropped_platforms: list[str] | None = stored()

    def __init__(
        self,
        journal: Journal,
        graph: Graph,
        history: History,
        jobs: OpenJobs,
        notices: Notices,
        holds: Holds,
        runahead: Runahead,
        walks: Walks,
    ) -> None:
        super().__init__(journal)
        self._graph = graph
        self._history = history
        self._jobs = jobs
        self._notices = notices
        self._holds = holds
        self._runahead = runahead
        self._walks = walks
        self._known: Lookback | None = None
        # What the points were last worked out from. None while something holds them back.
        self._reviewed: tuple[int, int] | None = None
        self._drop: DropHistory | None = None

    @property
    def due(self) -> Due:
        return Due(self.job_logs_before, self.work_before, self._history.pruned_to)

    def review(self) -> None:
        """At the end of each step."""
        history, retention = self._history, self._graph.definition.retention
        revisions = (history.revision, self._graph.version)
        if revisions == self._reviewed:
            return
        self._reviewed, base = revisions, self._base()
        if base is None or not any(each is not None for each in retention):
            self.job_logs_before = self.work_before = None
            return
        oldest = min([base, *self._jobs.points.ordered[:1], *self._points_owed()])
        if oldest < base:
            self._reviewed = None
        limit = self._lookback.earliest_spawn(oldest)
        self.job_logs_before = self._behind(base, retention.job_logs, limit)
        self.work_before = self._behind(base, retention.work, limit)
        point = self._behind(base, retention.history, limit)
        if point is not None and not history.is_pruned(point - 1):
            history.pruned_to = point
            for held in sorted(each for each in self._holds.future if each[0] < point):
                self._holds.set_future(*held, False)

    def finished_before(self, before: Point) -> tuple[Point, list[Point]]:
        """The finished cycles before a point: all before the first result, and those listed."""
        base, in_use = self._base(), {*self._jobs.points.ordered, *self._points_owed()}
        oldest = min(in_use | {base}) if base is not None else self._graph.first_point
        if not (in_use or self._history.active):
            return before, []
        limit = min(before, self._lookback.earliest_spawn(oldest))
        later = (p for p in self._history.points_from(limit) if p < before and p not in in_use)
        return limit, list(filter(self._is_complete, later))

    def receive(self, request: DropHistory) -> None:
        self._drop = request

    def carry_out_drop(self) -> None:
        """Last in a step, so that it keeps what a reload in that step has come to need."""
        request, self._drop, pruned_to = self._drop, None, self._history.pruned_to
        if request is None or pruned_to is None or request.before > pruned_to:
            return
        kept = self._lookback.outputs_read(pruned_to, request.before)
        if self._graph.definition.items:
            for point, names in kept.items():
                records = self._history.cycle(point).records
                names |= {name for name in records if self._graph.written_name(name) in names}
        self._history.drop(request.before, kept)
        self._journal.save_drop(Drop(request.before, kept, request.events, request.versions))
        if self.dropped_before is None or request.before > self.dropped_before:
            self.dropped_before = request.before
        self.last_dropped_event = max([self.last_dropped_event, *(e[1] for e in request.events)])
        platforms = {*(self.dropped_platforms or ()), *request.platforms}
        self.dropped_platforms = sorted(platforms) or None

    def check_reload(self, new: Definition) -> None:
        """A task that waited for an output which is no longer known would never run."""
        history, graph, base = self._history, self._graph, self._base()
        if history.pruned_to is None or base is None:
            return
        kept = self._lookback.outputs_read(history.pruned_to, history.pruned_to)
        for point, names in sorted(Lookback(new).outputs_read(base, history.pruned_to).items()):
            cycle = history.cycle(point)
            for name in sorted(names - kept.get(point, set()) - cycle.records.keys()):
                if point >= graph.first_point and name in graph and graph.has(graph[name], cycle):
                    raise WeirError(
                        f"the new graph waits for {cycle.label}/{name}, and the run's history is"
                        f" pruned to {graph.label(history.pruned_to)}"
                        "\n  leave that trigger out, or put it on a recurrence that begins later"
                    )

    @property
    def _lookback(self) -> Lookback:
        if self._known is None or self._known.definition is not self._graph.definition:
            self._known = Lookback(self._graph.definition)
        return self._known

    def _base(self) -> Point | None:
        oldest = self._history.active_points.least
        return self._runahead.base_point if oldest is None else oldest

    def _points_owed(self) -> Iterator[Point]:
        """Those of outputs whose children have yet to spawn, and of handlers and mail."""
        yield from (point for point, *_ in self._walks.walks or ())
        tasks = (notice.task for notice in self._notices.unanswered.values())
        cycles = {task.partition("/")[0] for task in tasks if task}
        yield from map(self._graph.definition.cycling.parse_point, cycles)

    def _behind(self, base: Point, interval: Interval | None, limit: Point) -> Point | None:
        """None if no cycle is that far behind."""
        # An interval may lead to before the calendar's first year.
        with suppress(CyclingError):
            if interval is not None:
                point = min(interval.before(base), limit)
                return point if point > self._graph.definition.initial_point else None
        return None

    def _is_complete(self, point: Point) -> bool:
        """Whether every task that the graph has there has run, so that none can yet spawn."""
        graph, cycle = self._graph, self._history.cycle(point)
        written = (name for name in graph.task_names() if graph.has(graph[name], cycle))
        records = (cycle.records.get(n) for name in written for n in graph.names_at(point, name))
        return not cycle.tasks and all(
            record and record.departure in (Departure.COMPLETE, Departure.SET, Departure.SUICIDE)
            for record in records
        )
