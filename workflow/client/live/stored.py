"""What the live view reads from a run's database and logs. All of it blocks."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from workflow.base.errors import WeirError
from workflow.base.ids import TaskId
from workflow.client.live.board import FINISHED_CYCLES, Board, Families, TaskNode
from workflow.client.live.records import Row, Subject
from workflow.client.records import Concern, Event, concerns_from, event_from
from workflow.pool.model.rows import EventRow, JobRow
from workflow.protocol.watch import JobUpdate, TaskUpdate, job_update, task_update
from workflow.rundir.logs import follow
from workflow.rundir.paths import RunDir
from workflow.store import watching
from workflow.store.attention import stored_attention
from workflow.store.reader import Reader


def position(run: RunDir) -> watching.Position:
    with Reader(run.database) as reader:
        return watching.position(reader)


def attention(run: RunDir) -> tuple[Concern, ...]:
    with Reader(run.database) as reader:
        return concerns_from(stored_attention(reader, run.id))


def pool(run: RunDir) -> list[TaskUpdate]:
    with Reader(run.database) as reader:
        return list(map(task_update, reader.pool()))


def board(
    run: RunDir, in_pool: Sequence[TaskUpdate], families: Families, keep: Collection[int]
) -> Board:
    """The pool with the rest of its cycles, the last cycles to finish, and those to keep."""
    active = {task.point for task in in_pool}
    with Reader(run.database) as reader:
        latest = watching.latest_points(reader, len(active) + FINISHED_CYCLES)
    finished = [point for point in latest if point not in active][:FINISHED_CYCLES]
    tasks, jobs = past(run, sorted({*active, *finished, *keep}))
    made = Board.of(families, [*in_pool, *tasks])
    made.apply((), jobs)
    made.drop_old_cycles(keep)
    return made


def past(run: RunDir, points: Iterable[int]) -> tuple[list[TaskUpdate], list[JobUpdate]]:
    """The tasks of these cycles that have left the pool, and the latest job of every task."""
    tasks: list[TaskUpdate] = []
    jobs: list[JobUpdate] = []
    with Reader(run.database) as reader:
        for point in points:
            tasks += map(task_update, watching.finished_tasks(reader, point))
            jobs += map(job_update, watching.latest_jobs(reader, point))
    return tasks, jobs


def history(run: RunDir, names: Sequence[str], cycles: int, before: str | None) -> list[Row]:
    rows = []
    with Reader(run.database) as reader:
        end = None if before is None else watching.point_of(reader, before)
        if before is not None and end is None:
            raise WeirError(f'{run.id} has no cycle "{before}"')
        for point in watching.latest_points(reader, max(cycles, 0), end):
            found = {task.name: task for task in watching.named_tasks(reader, point, names)}
            for task in (found[name] for name in names if name in found):
                node = TaskNode(task_update(task))
                job = reader.job(point, task.name, task.submit)
                node.job = job_update(job) if job else None
                rows.append(node.as_row())
    return rows


def jobs(run: RunDir, task: Subject) -> list[JobRow]:
    with Reader(run.database) as reader:
        return reader.jobs(task.cycle, task.task)


def latest_events(
    run: RunDir,
    subject: Subject,
    families: Families,
    after: int,
    most: int,
    only: watching.EventFilter,
) -> tuple[list[Event], int]:
    """The last of a subject's events that follow `after`, and the `seq` to go on from."""

    def is_wanted(event: EventRow) -> bool:
        if subject.family:
            return subject.family in families.get(TaskId.parse(event.task or "").name, ())
        return subject.submit in (None, event.submit)

    with Reader(run.database) as reader:
        last = reader.last_seq()
        rows = watching.events_backwards(reader, after, last, subject.cycle, subject.task, only)
        found = list(islice(filter(is_wanted, rows), most))
    return list(map(event_from, reversed(found))), last


def stderr(run: RunDir, job: Subject, lines: int) -> list[str]:
    from workflow.client.job_hosts.job_logs import find_job, last_stderr_lines

    found = find_job(run, job.cycle, job.task, job.submit)
    return last_stderr_lines(run, found, lines) if found else []


def follow_log(run: RunDir, subject: Subject, file: str, last: int) -> Iterator[bytes]:
    from workflow.client.job_hosts.job_logs import find_job, job_file, require_logs

    if not subject.task:
        return follow(run.scheduler_log, last)
    if (job := find_job(run, subject.cycle, subject.task, subject.submit)) is None:
        raise WeirError(f"{subject.id} has had no job yet")
    require_logs(job)
    return job_file(run, job, file).follow(last)
