"""Estimates. They are made in the caller's process from the database, so no scheduler waits."""

from __future__ import annotations

import time

from workflow.base.forecasts import MOST_TASKS
from workflow.client.allocating import allocations_of
from workflow.client.forecast.deadlines import deadline_from
from workflow.client.forecast.records import Estimate, Step
from workflow.client.forecast.times import waited
from workflow.rundir.contact import live_contact
from workflow.rundir.paths import RunDir
from workflow.store.forecast.basis import forecast_of
from workflow.store.forecast.waits import read_waits
from workflow.store.reader import Reader
from workflow.store.watching import position


def estimate(run: RunDir, task: str | None, most_tasks: int = MOST_TASKS) -> Estimate:
    with Reader(run.database) as reader:
        last_event_at = position(reader).last_event_at
        waits = read_waits(reader)
    with forecast_of(run, most_tasks) as forecast:
        size = None if task else forecast.extent
        finish = forecast.of_tasks(task) if task else forecast.of_run(last_event_at)
        prospects = [] if task else forecast.prospects()
        names = {wait.name for wait in waits.values()}
        usual = forecast.usual_durations(names | {each.task.split("/")[1] for each in finish.chain})
    wait = waits.get(finish.task or "")
    return Estimate(
        workflow=run.id,
        task=finish.task,
        expected=finish.expected,
        deadline=finish.deadline,
        blocked_by=finish.blocked_by,
        path=tuple(link.task for link in finish.chain),
        steps=tuple(Step(**link._asdict()) for link in finish.chain),
        earliest=finish.earliest,
        reason=finish.reason,
        finished=finish.finished,
        usual=finish.usual,
        waited=waited(wait, time.time()) if wait else None,
        made_at=forecast.now,
        assumes_restart=not finish.finished and live_contact(run) is None,
        cycles=size.cycles if size else None,
        cycles_done=size.cycles_done if size else None,
        tasks_left=size.tasks_left if size else None,
        deadlines=tuple(map(deadline_from, prospects)),
        usual_by_name=usual,
        allocations=tuple(each.summary for each in allocations_of(run)),
    )
