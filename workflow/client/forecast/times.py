"""The times that are shown beside other things. They must come quickly, or not at all."""

from __future__ import annotations

import time
from contextlib import suppress

from workflow.base.errors import WeirError
from workflow.base.forecasts import Habits
from workflow.base.states import RunMode
from workflow.client.forecast.deadlines import read_deadlines
from workflow.client.forecast.records import Deadline, TaskTimes
from workflow.rundir.paths import RunDir
from workflow.store.forecast.habits import read_habits
from workflow.store.forecast.waits import Waiting, read_waits
from workflow.store.reader import Reader
from workflow.store.watching import start_of_pool

# Past either, the pool is not run forward for `status` or `why`.
QUICK_POOL = 2_000
QUICK_TASKS = 10_000


class Glance:
    """What the database says of the pool's times, with no definition read."""

    def __init__(self, run: RunDir, name: str | None = None) -> None:
        """With a `name`, only the tasks of that name are read from a pool too large to estimate."""
        with Reader(run.database) as reader:
            is_large = bool(start_of_pool(reader, 1, skip=QUICK_POOL))
            self.waits = read_waits(reader, name if is_large else None)
            names = {wait.name for wait in self.waits.values()}
            self.habits: Habits = read_habits(run, reader, names, with_events=False)
            is_live = reader.run_info().get("mode") == RunMode.LIVE
        stored = read_deadlines(run)
        self.deadlines = {each.task: each for each in (*stored.overdue, *stored.upcoming)}
        has_news = bool(self.habits.successes or self.deadlines) or not is_live
        self.is_worth_estimating = has_news and not is_large

    def times(self, task: str, expected: float | None, deadline: float | None) -> TaskTimes:
        """What is not given is worked out from the task's own job, or taken from the scheduler."""
        now, wait = time.time(), self.waits.get(task) or Waiting(task.partition("/")[2])
        usual = self.habits.successes.get(wait.name)
        stored = self.deadlines.get(task) or Deadline(task=task, deadline=0.0)
        deadline = deadline or stored.deadline or None
        if expected is None and usual and wait.has_job and wait.since is not None:
            expected = usual.end_of(wait.started_at or max(wait.since + usual.wait, now), now)
        if not self.is_worth_estimating:
            expected = expected or stored.expected
        finish = expected or max(stored.earliest or now, now)
        return TaskTimes(
            usual=usual.duration if usual else None,
            waited=waited(wait, now),
            expected=expected,
            deadline=deadline,
            lateness=finish - deadline if deadline and finish > deadline else None,
        )


def pool_times(run: RunDir) -> dict[str, TaskTimes]:
    glance = Glance(run)
    finishes: dict[str, float] = {}
    deadlines: dict[str, float] = {}
    if glance.is_worth_estimating and glance.waits:
        from workflow.store.forecast.basis import forecast_of

        # The rest is still worth having if the stored definition cannot be read.
        with suppress(WeirError), forecast_of(run, QUICK_TASKS) as forecast:
            finishes, deadlines = forecast.of_pool(), forecast.deadlines_in_pool()
    return {t: glance.times(t, finishes.get(t), deadlines.get(t)) for t in glance.waits}


def waited(wait: Waiting, now: float) -> float | None:
    return None if wait.since is None else max((wait.started_at or now) - wait.since, 0.0)
