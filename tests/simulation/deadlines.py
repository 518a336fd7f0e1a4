"""`late`, `at-risk` and `overdue` come once each, never early, and on time.

Any task that does run could have run all along, so its first job shows that an alert was owed,
however long after the deadline it spawned.
"""

import json
from bisect import bisect_left

from tests.simulation.promises import require
from workflow.base.forecasts import Habits, Usual
from workflow.pool.forecast.forecast import Forecast
from workflow.pool.forecast.forward import Basis
from workflow.pool.model.messages import Estimated

KINDS = ("late", "at-risk", "overdue")


class Deadlines:
    def __init__(self, world):
        self._world = world
        self.seen = set()
        # Since the last start, reload or stop point: when a step left nothing to do.
        self._since, self._idle_times = 0.0, []

    def check(self, pool, changes):
        """Before the commit."""
        world, now = self._world, pool.parts.journal.now
        names = {event.name for event in changes.events}
        has_stop_point = pool.parts.status.last_point is not None
        if has_stop_point or not names.isdisjoint(("startup", "reload")):
            self._since, self._idle_times = now, []
        if fresh := list(_alerts(changes.events)):
            self._check_new(pool.definition, fresh)
        if world.gentle:
            for job in changes.jobs:
                self._check_owed(pool.definition, job)
        if pool.next_deadline != 0.0:
            self._idle_times.append(now)

    def estimate(self, pool):
        """After the commit. The answer comes a while later, as a child's does."""
        world, archive = self._world, self._world.archive
        usual = {
            name: Usual(0.5, 2.0 * len(name), jobs=1)
            for name in pool.definition.tasks
            if name != "b"
        }
        basis = Basis(
            pool.definition, pool.context, archive, archive.stored(), Habits(usual, {}, {})
        )
        forecast = Forecast(basis, world.loop.now)
        finish = forecast.of_run()
        explained = finish.finished or finish.expected or finish.reason
        require(explained, "deadlines", "an estimate gives neither a time nor a reason")
        news = Estimated(tuple(forecast.prospects()))
        world.loop.call_later(world.latency(), world.scheduler.inbox.put, news)

    def _check_new(self, definition, fresh):
        earlier = {key for key, _ in _alerts(self._world.archive.events)}
        for (kind, task), when in fresh:
            require((kind, task) not in earlier, "deadlines", f"{task} is {kind} twice")
            earlier.add((kind, task))
            self.seen.add(kind)
            cycle, name = task.split("/")
            point = definition.cycling.parse_point(cycle)
            # A step with a reload may have raised it under the definition before.
            dues = [_due(d, kind, point, name) for d in (definition, self._world.definition)]
            is_true = any(due is not None and (when < due) == (kind == "at-risk") for due in dues)
            require(is_true, "deadlines", f"{task} is {kind} at {when}, and is due at {dues}")

    def _check_owed(self, definition, job):
        before = self._world.archive.jobs.get(job[:3])
        if job.submit == 1 and before is None:
            self._require_alert(definition, "late", job)
        if job.state == "succeeded" and job.submit == 1 and (before is None or before.open):
            record = self._world.archive.tasks.get(job.point, {}).get(job.name)
            if record is None or (record.in_pool and record.state != "succeeded"):
                self._require_alert(definition, "overdue", job)

    def _require_alert(self, definition, kind, job):
        due = _due(definition, kind, job.point, job.name)
        if due is None or due <= self._since:
            return
        index = bisect_left(self._idle_times, due)
        if index < len(self._idle_times):
            task = f"{job.cycle}/{job.name}"
            when = dict(_alerts(self._world.archive.events)).get((kind, task))
            on_time = when is not None and when <= self._idle_times[index]
            require(on_time, "deadlines", f"{task} was {kind} at {due}, and is reported at {when}")


def _alerts(events):
    for event in events:
        if event.name == "exception" and (kind := json.loads(event.context)["type"]) in KINDS:
            yield (kind, event.task), event.timestamp


def _due(definition, kind, point, name):
    events = definition.tasks[name].settings.events if name in definition.tasks else None
    offset = events and (events.late_offset if kind == "late" else events.deadline_offset)
    return None if offset is None else point + offset
