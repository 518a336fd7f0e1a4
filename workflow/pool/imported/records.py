"""Each task's past, from Cylc's rows for it.

Cylc does not store why a task left the pool, and that decides whether a flow can bring it back.
It follows from the task's flows, outputs and jobs.
"""

from collections.abc import Sequence

from workflow.base.states import FINAL_STATES
from workflow.cycling.model import Point
from workflow.definition.model import STANDARD_OUTPUTS, TaskDef
from workflow.pool.graph.outputs import is_complete
from workflow.pool.imported.state import CylcJob, CylcPassage, CylcPoolTask
from workflow.pool.model.record import Departure, PastRun, PastRuns, Record


def record_of(
    point: Point,
    cycle: str,
    name: str,
    taskdef: TaskDef | None,
    passages: Sequence[CylcPassage],
    jobs: Sequence[CylcJob],
    in_pool: CylcPoolTask | None,
) -> Record:
    """`taskdef` is None if the graph no longer has the task at this point."""
    runs = [_run(each, taskdef, jobs) for each in _without_merged(passages, in_pool)]
    if in_pool:
        departure = None if taskdef else Departure.ORPHANED
        final = {str(in_pool.state)} if in_pool.state in FINAL_STATES else set()
        outputs = runs[-1].outputs | final
        runs[-1] = runs[-1]._replace(state=in_pool.state, outputs=outputs, departure=departure)
    record = Record(point, cycle, name, runs[-1].flows)
    record.copy_run(runs[-1])
    record.earlier = PastRuns(run for run in reversed(runs[:-1]) if run.flows)
    record.submit = max(*(each.submit for each in passages), *(job.id.submit for job in jobs), 0)
    return record


def _without_merged(
    passages: Sequence[CylcPassage], in_pool: CylcPoolTask | None
) -> list[CylcPassage]:
    """When flows merge, Cylc adds a row and leaves the old one as it was. The pool's is last."""
    if in_pool:
        own = next((each for each in passages if each.flows == in_pool.flows), passages[-1])
        others = (each for each in passages if each is not own)
        passages = [*others, own._replace(flows=in_pool.flows)]
    kept: list[CylcPassage] = []
    for passage in passages:
        merged = [
            each
            for each in kept
            if each.flows and each.flows < passage.flows and each.state not in FINAL_STATES
        ]
        kept = [each for each in kept if each not in merged]
        outputs = passage.outputs.union(*(each.outputs for each in merged))
        kept.append(passage._replace(outputs=outputs))
    return kept


def _run(passage: CylcPassage, taskdef: TaskDef | None, jobs: Sequence[CylcJob]) -> PastRun:
    outputs = passage.outputs
    if not outputs.issubset(STANDARD_OUTPUTS):
        names = {text: name for name, text in taskdef.outputs.items()} if taskdef else {}
        known = {*STANDARD_OUTPUTS, *names.values()}
        outputs = frozenset(each if each in known else names.get(each, "") for each in outputs)
        outputs -= {""}
    run = PastRun(passage.state, passage.flows, outputs, 0, passage.flow_wait, None)
    job = next((job for job in jobs if job.id.submit == passage.submit), None)
    return run._replace(departure=_departure(run, taskdef, job))


def _departure(run: PastRun, taskdef: TaskDef | None, job: CylcJob | None) -> Departure | None:
    """`job` is the task's latest as of this run, and may belong to an earlier one."""
    if not run.flows:
        ran_in_no_flow = job and not job.flows and run.state in FINAL_STATES
        return Departure.COMPLETE if ran_in_no_flow else Departure.REMOVED
    has_run = job is not None and not job.flows.isdisjoint(run.flows)
    if is_complete(run, taskdef) if taskdef else run.state in FINAL_STATES:
        return Departure.COMPLETE if has_run else Departure.SET
    # With outputs and no job, it was set by hand and has yet to enter the pool.
    return None if run.outputs and not has_run else Departure.SUICIDE
