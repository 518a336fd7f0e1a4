"""What the pool's tasks wait for, in the words of Cylc's database. None of it is stored."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from workflow.pool.model.gate import OVERRIDE_ALL
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer
from workflow.pool.parts import Parts
from workflow.pool.queries.show import MOST_PREREQUISITES

Row = tuple[object, ...]


class Waits(NamedTuple):
    """Each field is named after a table of `log/db`."""

    task_prerequisites: list[Row]
    task_action_timers: list[Row]
    task_timeout_timers: list[Row]
    absolute_outputs: list[Row]


def waits(pool: Parts) -> Waits:
    tasks = list(pool.history.tasks())
    count = sum(len(gate.shape.leaves) for task in tasks for gate in task.gates)
    listed = tasks if count <= MOST_PREREQUISITES else []
    return Waits(
        [row for task in listed for row in _prerequisites(pool, task)],
        [row for task in tasks if task.submit for row in _retries(pool, task)],
        [
            (job.id.cycle, job.id.task, when)
            for kind in (Timer.SUBMISSION_TIMEOUT, Timer.EXECUTION_TIMEOUT)
            for job, when in pool.timers.all_of(kind)
        ],
        list(_absolute_outputs(pool)),
    )


def _prerequisites(pool: Parts, task: Task) -> Iterator[Row]:
    own = task.cycle, task.name, str(sorted(task.flows))
    for gate in task.gates:
        for each, has_come in () if gate.dependency.suicide else gate.inputs():
            point, name, output = each
            parent = pool.graph.get(name, point)
            message = parent.outputs.get(output, output) if parent else output
            is_forced = gate.overrides is OVERRIDE_ALL or each in gate.overrides
            how = "force satisfied" if is_forced else "satisfied naturally"
            yield *own, name, pool.graph.label(point), message, how if has_come else "0"
    for need in pool.xtriggers.needs(task.taskdef, task.point) if task.satisfied else ():
        if need.message is None and need.signature in task.satisfied:
            yield *own, need.label, "xtrigger", "succeeded", "1"


def _retries(pool: Parts, task: Task) -> Iterator[Row]:
    settings = pool.broadcasts.settings_of(task)
    # A job that starts puts the count of submissions back to zero.
    pending = "submission" if task.submit_tries else "execution"
    for kind, delays, used in (
        ("submission", settings.submission_retry_delays, task.submit_tries),
        ("execution", settings.execution_retry_delays, task.tries),
    ):
        key = json.dumps(["try_timers", f"{kind}-retry"])
        seconds = [float(each) for each in delays or ()]
        delay = seconds[used - 1] if 0 < used <= len(seconds) else None
        due = task.retry_at if kind == pending else None
        yield task.cycle, task.name, key, "null", json.dumps(seconds), used, delay, due


def _absolute_outputs(pool: Parts) -> Iterator[Row]:
    for name in pool.graph.task_names():
        taskdef = pool.graph[name]
        for output, links in taskdef.children.items():
            for point in {offset.absolute for _, offset in links if offset is not None}:
                if point is None or point < pool.graph.definition.initial_point:
                    continue
                record = pool.history.record(point, name)
                if record and any(output in run.outputs for run in record.runs()):
                    yield record.cycle, name, taskdef.outputs.get(output, output)
