"""When a task or the run should finish, the chain that decides that, or what blocks it."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from workflow.base.deadlines import DeadlineEvent, Prospect
from workflow.base.errors import WeirError
from workflow.base.forecasts import MOST_TASKS, Extent, Finish, Link, Wait
from workflow.base.ids import TaskId
from workflow.base.states import TaskState
from workflow.definition.model import triggers_of
from workflow.definition.text.item_names import unshifted
from workflow.pool.deadlines.schedule import Series
from workflow.pool.deadlines.watch import has_finished
from workflow.pool.forecast.extent import extent, is_beyond
from workflow.pool.forecast.forward import Basis, ForwardRun, Key, Passage
from workflow.pool.model.lists import origin_of
from workflow.pool.queries.why.model import Kind
from workflow.pool.queries.why.query import why

# Of each task's deadlines ahead: this many, and then more as far as the runahead limit.
LEAST_CYCLES_AHEAD = 3
MOST_CYCLES_AHEAD = 50
# Beyond this many blocked deadlines, each is given what blocks the run.
_MOST_EXPLAINED = 20
_IN_LINE = (Kind.QUEUE, Kind.RUNAHEAD, Kind.RESOURCES)


class TooFar(WeirError):
    """The estimate would take more tasks than its limit."""

    def __init__(self, most_tasks: int) -> None:
        super().__init__(
            f"more than {most_tasks:,} tasks come before that, which is the limit of an estimate"
            "\n  ask about an earlier task"
        )


class Forecast:
    """Ask it one question about a finish, and any others after that: asking moves its pool on."""

    def __init__(self, basis: Basis, now: float, most_tasks: int = MOST_TASKS) -> None:
        self._basis = basis
        self.now = now
        self._most_tasks = most_tasks
        self._usual = ForwardRun(basis, now, most_tasks)
        self._pool = pool = self._usual.pool
        pool.schedule.follow()
        self._in_pool = [(task.point, task.name) for task in pool.history.tasks()]
        upcoming = {key: None for each in pool.schedule.series for key in self._ahead(each)}
        self._upcoming = sorted(upcoming, key=lambda key: (self._deadline(key), key))

    @cached_property
    def _best(self) -> ForwardRun:
        return ForwardRun(self._basis, self.now, self._most_tasks, best_case=True)

    @cached_property
    def extent(self) -> Extent | None:
        """Read it before asking anything else."""
        return extent(self._pool)

    def of_tasks(self, pattern: str) -> Finish:
        """Of several, the last to finish."""
        unmatched: list[tuple[str, str]] = []
        matches = self._pool.matcher.match([pattern], unmatched)
        if unmatched:
            raise WeirError(f'"{pattern}" matches no task\n  {unmatched[0][1]}')
        if matches[0].submit is not None:
            raise WeirError(f'"{pattern}" is a job\n  ask about its task, as in "{matches[0].id}"')
        return self._last_of(list({self._as_known(each.key): None for each in matches}))

    def of_run(self, last_event_at: float | None = None) -> Finish:
        """If its end is out of sight: of its next deadline, or else of its oldest cycle."""
        pool, run = self._pool, self._usual
        if not self._in_pool and not pool.walks.walks:
            return Finish(None, last_event_at, last_event_at, finished=True)
        size = self.extent
        if size is None or size.tasks_left > self._most_tasks:
            if self._within_limit(self._upcoming[:1]):
                return self._last_of(self._upcoming[:1])
            return self.of_tasks(pool.graph.label(min(pool.history.active)))
        if (last := self._end_of(run)) is not None:
            return Finish(None, last.finish, last.finish, chain=self._chain(run, last))
        blocked_by, reason = self._blocker(None)
        last = self._end_of(self._best)
        chain = self._chain(self._best, last) if last and blocked_by else ()
        return Finish(
            None, None, last.finish if last else None, None, blocked_by, reason, chain=chain
        )

    def of_pool(self) -> dict[str, float]:
        """The expected finish of each task that is in the pool now, if there is one."""
        self._usual.run(self._in_pool)
        finishes = ((key, self._finish(self._usual, key)) for key in self._in_pool)
        return {self._id(key): finish for key, finish in finishes if finish is not None}

    def usual_durations(self, names: Iterable[str]) -> dict[str, float]:
        taskdefs = filter(None, map(self._pool.graph.named, sorted(names)))
        conducts = ((each.name, self._usual.conducts.of(each)) for each in taskdefs)
        return {name: conduct.usual.duration for name, conduct in conducts if conduct}

    def deadlines_in_pool(self) -> dict[str, float]:
        deadlines = ((key, self._deadline(key)) for key in self._in_pool)
        return {self._id(key): due for key, due in deadlines if due is not None}

    def prospects(self) -> list[Prospect]:
        """The deadlines ahead, soonest first."""
        near = self._within_limit(self._upcoming)
        self._usual.run(near)
        unfinished = [key for key in near if key not in self._usual.finished]
        blockers: dict[Key, str | None] = {}
        if unfinished:
            self._best.run(unfinished)
            if not self._usual.is_cut_short:
                rest = self._blocker(None)[0] if len(unfinished) > _MOST_EXPLAINED else None
                blockers = dict.fromkeys(unfinished, rest)
                blockers |= {key: self._blocker(key)[0] for key in unfinished[:_MOST_EXPLAINED]}
        found = []
        for key in self._upcoming:
            (point, name), expected = key, self._finish(self._usual, key)
            earliest = self._finish(self._best, key) if expected is None else expected
            due, cycle = self._deadline(key) or 0.0, self._pool.graph.label(point)
            found.append(Prospect(point, cycle, name, due, expected, earliest, blockers.get(key)))
        return found

    def holds_until(self, prospects: Sequence[Prospect]) -> float:
        """If nothing is heard, no deadline comes to be at risk before this time."""
        times = [each.due for each in prospects]
        if self._usual.can_slip or any(each.expected is None for each in prospects):
            # An estimate slips as fast as time passes.
            slacks = (each.due - each.earliest for each in prospects if each.earliest is not None)
            times += (self.now + slack for slack in slacks if slack >= 0)
        return min(times, default=math.inf)

    def _ahead(self, series: Series) -> Iterator[Key]:
        if series.event is not DeadlineEvent.OVERDUE:
            return
        pool, schedule = self._pool, self._pool.schedule
        first = pool.verdicts.first_point
        first += max(math.ceil(self.now - series.offset_seconds - schedule.wall_time(first)), 0)
        cycles = 0
        for point in islice(schedule.points(series, first), MOST_CYCLES_AHEAD):
            if cycles >= LEAST_CYCLES_AHEAD and point > (pool.runahead.limit or point - 1):
                return
            names = schedule.series[series]
            keys = [(point, each) for name in names for each in pool.graph.names_at(point, name)]
            keys = [key for key in keys if (self._deadline(key) or 0.0) > self.now]
            keys = [key for key in keys if not self._has_finished(key) and pool.reach.can_run(*key)]
            cycles += bool(keys)
            yield from keys

    def _as_known(self, key: Key) -> Key:
        """An item that no job has listed yet is known only by its template."""
        graph, (point, name) = self._pool.graph, key
        taskdef = graph.get(name, point) if graph.definition.items else None
        if not (taskdef and taskdef.template):
            return key
        parameter = taskdef.template.parameter
        is_guess = (parameter.name, origin_of(parameter, point)) in self._usual.guesses.made_up
        is_known = graph.lists.of_any_flow(parameter, point) and not is_guess
        return key if is_known else (point, taskdef.template.name)

    def _has_finished(self, key: Key) -> bool:
        record = self._pool.history.record(*key)
        return record is not None and has_finished(record)

    def _last_of(self, keys: list[Key]) -> Finish:
        pool, run = self._pool, self._usual
        done = {key for key in keys if self._has_finished(key) and not pool.history.task(*key)}
        left = [key for key in keys if key not in done]
        if len(keys) > 1:
            left = [key for key in left if pool.reach.can_run(*key)] or ([] if done else left)
        if not left:
            return max(map(self._as_it_was, sorted(done)), key=lambda each: each.expected or 0.0)
        if self._within_limit(left) != left:
            raise TooFar(self._most_tasks)
        run.run(left)
        self._require_whole(run)
        # Of several, one that has been left behind was on a branch that is not usually taken.
        pool.reach.forget()
        stuck = [key for key in left if key not in run.finished and pool.reach.can_run(*key)]
        if not stuck and (last := _latest(run, left)):
            return self._about(last.key, last.finish, last.finish, self._chain(run, last))
        key = (stuck or left)[0]
        record = pool.history.record(*key)
        if record and record.state is TaskState.EXPIRED:
            return self._about(key)._replace(reason=f"{record.id} is expected to expire")
        blocked_by, reason = self._blocker(key)
        self._best.run(left)
        best = self._best.finished.get(key)
        chain = self._chain(self._best, best) if best and blocked_by else ()
        found = self._about(key, None, best.finish if best else None, chain)
        return found._replace(blocked_by=blocked_by, reason=reason)

    def _as_it_was(self, key: Key) -> Finish:
        record = self._pool.history.record(*key)
        job = self._pool.jobs.latest_of(record) if record else None
        finish = job.finished_at if job else None
        return self._about(key, finish, finish)._replace(finished=True)

    def _about(
        self,
        key: Key,
        expected: float | None = None,
        earliest: float | None = None,
        chain: Sequence[Link] = (),
    ) -> Finish:
        key = self._as_known(key)
        usual, deadline = self.usual_durations([key[1]]).get(key[1]), self._deadline(key)
        return Finish(self._id(key), expected, earliest, deadline, usual=usual, chain=chain)

    def _end_of(self, run: ForwardRun) -> Passage | None:
        """The last task of the run. None if the run does not get there."""
        run.run()
        self._require_whole(run)
        if not run.pool.status.stop_mode and any(True for _ in run.pool.supervisor.stuck_tasks()):
            return None
        now = run.pool.journal.now
        return next(
            reversed(run.finished.values()), Passage((0, ""), now, Wait.NOTHING, False, now)
        )

    def _require_whole(self, run: ForwardRun) -> None:
        if run.is_cut_short:
            raise TooFar(self._most_tasks)

    def _within_limit(self, keys: list[Key]) -> list[Key]:
        """Counting what comes before a task is far quicker than running it."""
        points = sorted({point for point, _ in keys})
        end = bisect_left(points, True, key=lambda p: is_beyond(self._pool, p, self._most_tasks))
        return [key for key in keys if end == len(points) or key[0] < points[end]]

    def _blocker(self, key: Key | None) -> tuple[str | None, str]:
        """The root cause that `why` finds where the estimate has come to rest."""
        pool = self._pool
        root = why(pool, key and self._id(key), self.now)["reasons"][-1]
        if root["kind"] in (Kind.PAUSED, Kind.STOPPED) or not root["task"]:
            return pool.context.workflow_id, root["message"]
        cycle, name = TaskId.parse(root["task"])
        culprit = (pool.graph.parse_point(cycle), name)
        task, unknown = pool.history.task(*culprit), self._usual.without_history
        if key and root["kind"] == Kind.XTRIGGER and (task is None or task.runahead):
            # Its xtrigger has not been asked, so the cause is what keeps its cycle back.
            return self._blocker(None)
        if unknown and (culprit in unknown or root["kind"] in _IN_LINE):
            name = self._as_known(culprit if culprit in unknown else min(unknown))[1]
            return None, f"{name} has no history: no job of it has succeeded yet"
        return root["task"], root["message"]

    def _chain(self, run: ForwardRun, last: Passage) -> list[Link]:
        links = []
        cause: Passage | Wait = last
        while isinstance(cause, Passage) and cause.key[1]:
            passage, cause = cause, cause.cause
            wait = self._wait_for(passage, cause) if isinstance(cause, Passage) else cause
            # One that is still running has let the next go with an output.
            finish = run.pool.journal.now if passage.finish is None else passage.finish
            links.append(Link(self._id(self._as_known(passage.key)), passage.start, finish, wait))
        return links[::-1]

    def _wait_for(self, passage: Passage, cause: Passage) -> Wait:
        graph, (point, name) = self._pool.graph, passage.key
        taskdef, other = graph.get(name, point), graph.get(cause.key[1], cause.key[0])
        if taskdef is None or other is None:
            return Wait.PREREQUISITE
        for dependency in taskdef.dependencies:
            for leaf in triggers_of(dependency.condition):
                at = point if leaf.offset is None else leaf.offset.upstream(point)
                if (at, unshifted(leaf.task)) == (cause.key[0], other.written_name):
                    return Wait.PREREQUISITE
        if passage.has_grant and cause.has_grant:
            return Wait.RESOURCES
        limit = graph.definition.queues.get(taskdef.queue)
        is_full = limit and other.queue == taskdef.queue and cause.key[0] >= point
        return Wait.RUNAHEAD if cause.key[0] < point and not is_full else Wait.QUEUE

    def _finish(self, run: ForwardRun, key: Key) -> float | None:
        return run.finished[key].finish if key in run.finished else None

    def _deadline(self, key: Key) -> float | None:
        return self._pool.schedule.time_set(DeadlineEvent.OVERDUE, *key)

    def _id(self, key: Key) -> str:
        return f"{self._pool.graph.label(key[0])}/{key[1]}"


def _latest(run: ForwardRun, keys: list[Key]) -> Passage | None:
    passages = (run.finished[key] for key in keys if key in run.finished)
    return max(passages, key=lambda each: each.finish or 0.0, default=None)
