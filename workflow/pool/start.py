"""The first step of a run, and of each restart."""

from platforms.model import KnownJob
from workflow.base.contexts import DiedContext
from workflow.base.errors import WeirError
from workflow.base.events import EventName
from workflow.base.states import ACTIVE_STATES, JobState
from workflow.cycling.model import Point
from workflow.pool.graph.item_matching import why_unlisted
from workflow.pool.model.codec import job_from, task_from
from workflow.pool.model.gate import OVERRIDE_ALL
from workflow.pool.model.job import Mark
from workflow.pool.model.messages import Adopt, Hello, StartOptions
from workflow.pool.model.rows import Stored
from workflow.pool.parts import Parts

_FIRST_FLOW = frozenset({1})


def restore(pool: Parts, stored: Stored) -> None:
    """Rebuild the pool as it was committed. This is all that reading a stopped run needs."""
    graph, history = pool.graph, pool.history
    # As near as the rows can tell, tasks rejoin their queues in the order in which they came.
    rows = sorted(stored.tasks, key=lambda row: (row.stamp, row.point))
    tasks = [
        task_from(row, graph.get(row.name, row.point) or graph.orphan_taskdef(row.name))
        for row in rows
    ]
    for task in tasks:
        history.put(history.cycle(task.point), task)
    for job in map(job_from, stored.jobs):
        owner = history.task(job.point, job.id.task)
        if job.live and owner and owner.submit == job.id.submit and owner.state in ACTIVE_STATES:
            pool.jobs.add(job, owner)
            pool.queues.occupy(owner)
        else:
            pool.jobs.add(job, None)
    for task in tasks:
        pool.members.connect(history.cycle(task.point), task)
        pool.readiness.restore(task)
        pool.spawner.restore(task)
    pool.readiness.review_woken()
    pool.runahead.work_out_limit()
    # Only those that waited for resources differ from their rows: they are in their queues again.
    for task, row in zip(tasks, rows, strict=True):
        if task.queued == row.queued:
            del pool.journal.records.unsaved[task]


def announce_start(pool: Parts, restart: bool, options: StartOptions) -> None:
    if options.keeps_pause and pool.status.was_paused:
        pool.status.pause()
    pool.status.start(restart, pool.context.mode)
    inside = tuple(
        (job.spec, job.prepared_at)
        for job in pool.jobs.by_ticket.values()
        if job.spec and job.grant and job.grant.allocation is not None
    )
    pool.journal.emit(Hello(tuple(pool.jobs.by_ticket), inside))
    pool.notices.give_again()
    if options.death:
        pool.journal.log(EventName.DIED, DiedContext(cause=options.death))
        pool.notices.of_run("died", options.death)
    pool.notices.of_run("startup", "workflow starting")


def cold_start(pool: Parts, options: StartOptions) -> None:
    graph, definition = pool.graph, pool.graph.definition
    if options.start_point and options.start_tasks:
        raise WeirError("give a start point or start tasks, not both")
    unmatched: list[tuple[str, str]] = []
    first = pool.matcher.match(options.start_tasks, unmatched)
    for pattern, hint in unmatched:
        raise WeirError(f'the start task "{pattern}" is not in the graph\n  {hint}')
    for each in first:
        if reason := why_unlisted(graph, each.cycle, graph.at(*each.key)):
            raise WeirError(f"the run cannot start at {each.id}: {reason}")
    start = first[0].cycle.point if first else _point(pool, options.start_point)
    if start is not None and start < definition.initial_point:
        raise WeirError(f"the start point {graph.label(start)} is before the initial cycle point")
    if start is not None and definition.final_point is not None and start > definition.final_point:
        raise WeirError(f"the start point {graph.label(start)} is after the final cycle point")
    graph.begin(start)
    pool.holds.hold_after(definition.hold_point)
    apply_options(pool, options)
    for each in first:
        pool.spawner.spawn(each.cycle, graph.at(*each.key), _FIRST_FLOW, OVERRIDE_ALL)
    for name in () if first else graph.task_names():
        pool.spawner.spawn_parentless(graph[name], graph.first_point, _FIRST_FLOW)


def resume(pool: Parts) -> None:
    """Take up what the last scheduler left under way."""
    live = [job for job in pool.jobs.live() if job.real]
    known = tuple(
        KnownJob(
            job.spec,
            job.platform,
            job.host,
            job.runner_id,
            job.state is not JobState.PREPARING,
            job.started_at,
            job.lines_read,
            job.whereabouts,
            Mark.PROLOG_PASSED in job.marks,
        )
        for job in live
        if job.spec
    )
    if known:
        pool.journal.emit(Adopt(known))
    pool.reachability.resume()
    pool.withholding.resume()
    pool.killer.end(job for job in live if Mark.KILLED in job.marks or Mark.EVICTED in job.marks)
    for job in list(pool.jobs):
        if not job.live:
            pool.job_lifecycle.wind_up(job)
            continue
        pool.job_lifecycle.set_timeout(job)
        if not job.real:
            pool.launcher.set_simulated_end(job)
    pool.walks.resume()


def apply_options(pool: Parts, options: StartOptions) -> None:
    if options.stop_point == "reload":
        pool.status.stop_after_point(None)
    elif options.stop_point:
        pool.status.stop_after_point(_point(pool, options.stop_point))
    if (hold_point := _point(pool, options.hold_point)) is not None:
        pool.holds.hold_after(hold_point)
    if options.paused:
        pool.status.pause()


def _point(pool: Parts, text: str | None) -> Point | None:
    definition = pool.graph.definition
    if not text:
        return None
    return definition.cycling.resolve_point(text, definition.initial_point, pool.journal.now)
