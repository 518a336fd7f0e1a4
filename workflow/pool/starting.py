"""The first step of a run, and of each restart."""

from platforms.model import KnownJob
from workflow.base.errors import WeirError
from workflow.cycling.model import Point
from workflow.pool import launching, notices, progress, runahead, xtriggers
from workflow.pool.gates import Gates
from workflow.pool.interventions.holds import hold_after
from workflow.pool.interventions.reload import orphan_taskdef
from workflow.pool.job import EVICTED, KILLED
from workflow.pool.lifecycle import ACTIVE
from workflow.pool.matching import match
from workflow.pool.membership import hook_up
from workflow.pool.model.codec import job_from, task_from
from workflow.pool.model.messages import Adopt, Hello, KillJobs, StartOptions
from workflow.pool.model.rows import Stored
from workflow.pool.readiness import consider
from workflow.pool.spawning import new_task, spawn, spawn_parentless
from workflow.pool.state import State
from workflow.pool.task import EVERYTHING
from workflow.pool.walks import plan_walks

_FIRST_FLOW = frozenset({1})


def restore(state: State, stored: Stored) -> None:
    """Rebuild the pool as it was committed. This is all that reading a stopped run needs."""
    definition, history = state.definition, state.history
    # As near as the rows can tell, tasks rejoin their queues in the order in which they came.
    rows = sorted(stored.tasks, key=lambda row: (row.stamp, row.point))
    tasks = [
        task_from(row, definition.tasks.get(row.name) or orphan_taskdef(definition, row.name))
        for row in rows
    ]
    for task in tasks:
        history.put(history.cycle(task.point), task)
    for job in map(job_from, stored.jobs):
        state.jobs[job.id] = job
        if job.grant:
            state.granted[job.grant.ticket] = job
        owner = history.task(job.point, job.id.task)
        if job.live and owner and owner.submit == job.id.submit and owner.state in ACTIVE:
            owner.job, job.task = job, owner
            state.queues.occupy(owner)
        elif job.live:
            state.detach(job)
    for task in tasks:
        hook_up(state, history.cycle(task.point), task)
        task.depended = task.manual or not (task.lacks_prerequisites or task.unsatisfied)
        task.passed_on = not task.runahead and not xtriggers.waits_in_sequence(state, task)
        consider(state, task)
    runahead.work_out_limit(state)
    # Only those that waited for resources differ from their rows: they are in their queues again.
    state.journal.tasks = {
        t: None for t, row in zip(tasks, rows, strict=True) if t.queued != row.queued
    }


def cold_start(state: State, options: StartOptions) -> None:
    definition = state.definition
    if options.start_point and options.start_tasks:
        raise WeirError("give a start point or start tasks, not both")
    unmatched: list[tuple[str, str]] = []
    first = match(state, options.start_tasks, unmatched)
    for pattern, hint in unmatched:
        raise WeirError(f'the start task "{pattern}" is not in the graph\n  {hint}')
    start = first[0].cycle.point if first else _point(state, options.start_point)
    if start is not None and start < definition.initial_point:
        raise WeirError(f"the start point {state.label(start)} is before the initial cycle point")
    if start is not None and definition.final_point is not None and start > definition.final_point:
        raise WeirError(f"the start point {state.label(start)} is after the final cycle point")
    state.change(start_point=start, hold_point=definition.hold_point)
    state.gates = Gates(state.history, definition.initial_point, state.start_point)
    state.journal.definition = definition
    state.journal.definition_version = state.controls.version
    apply_options(state, options)
    for each in first:
        task = new_task(each.cycle, definition.tasks[each.name], _FIRST_FLOW)
        task.overrides = EVERYTHING
        spawn(state, each.cycle, task)
    if not first:
        for taskdef in definition.tasks.values():
            spawn_parentless(state, taskdef, state.start_point, _FIRST_FLOW)


def greet(state: State, restart: bool) -> None:
    context = {"restart": restart, "mode": state.context.mode, "version": state.controls.version}
    state.journal.event("startup", context=context)
    state.change(last_ending=None, reached_stop_point=None)
    state.journal.effects.append(Hello(tuple(state.granted)))
    notices.give_again(state)
    notices.of_run(state, "startup", "workflow starting")


def pick_up(state: State) -> None:
    """Take up what the last scheduler left under way."""
    jobs = list(state.jobs.values())
    live = [job for job in jobs if job.live and job.real]
    known = tuple(
        KnownJob(
            job.spec,
            job.platform,
            job.host,
            job.runner_id,
            job.state != "preparing",
            job.started_at,
            job.lines_read,
            job.whereabouts,
        )
        for job in live
        if job.spec
    )
    if known:
        state.journal.effects.append(Adopt(known))
    if doomed := tuple(job.id for job in live if KILLED in job.marks or EVICTED in job.marks):
        state.journal.effects.append(KillJobs(doomed))
    for job in jobs:
        if not job.live:
            progress.wind_up(state, job)
            continue
        progress.set_timeout(state, job)
        if not job.real:
            launching.set_simulated_end(state, job)
    for point, name, output, flows in state.controls.walks or ():
        plan_walks(state, state.definition.tasks[name], point, output, frozenset(flows))
    if stopping := state.controls.stopping:
        state.begin_stop(stopping[0], stopping[1])
    if state.controls.stop_time is not None:
        state.timers.set("stop time", None, state.controls.stop_time)


def apply_options(state: State, options: StartOptions) -> None:
    stop_point = state.stop_point
    if options.stop_point == "reload":
        state.change(stop_point=None, passed_stop_point=None)
    elif options.stop_point:
        state.change(stop_point=_point(state, options.stop_point))
    if state.stop_point != stop_point:
        runahead.tighten(state)
    if (hold_point := _point(state, options.hold_point)) is not None:
        hold_after(state, hold_point)
    if options.paused:
        state.change(paused=True)


def _point(state: State, text: str | None) -> Point | None:
    definition = state.definition
    if not text:
        return None
    return definition.cycling.resolve_point(text, definition.initial_point, state.now)
