"""The `why` query: of one task, of those that a pattern matches, or of the run."""

from __future__ import annotations

from collections import Counter
from itertools import islice
from typing import TYPE_CHECKING, Any

from workflow.base.errors import WeirError
from workflow.pool.matching import Match, match
from workflow.pool.queries.why import jobs, limits, survey
from workflow.pool.queries.why.model import Advice, Rank, Reason, Spot, Words
from workflow.pool.queries.why.phrases import tally
from workflow.pool.queries.why.scene import Scene
from workflow.pool.queries.why.telling import Teller
from workflow.pool.queries.why.trace import Trace
from workflow.pool.task import COMPLETE, SET, WITHDRAWN, Flows

if TYPE_CHECKING:
    from workflow.pool.pool import Pool

Json = dict[str, Any]


def why(pool: Pool, pattern: str | None, now: float) -> Json:
    scene = Scene(pool.state, now, pool.started)
    if pattern is None:
        return _of_run(scene, pool.condition if scene.live else "stopped")
    unmatched: list[tuple[str, str]] = []
    matches = match(scene.state, [pattern], unmatched)
    if unmatched:
        raise WeirError(f'"{pattern}" matches no task\n  {unmatched[0][1]}')
    if matches[0].submit is not None:
        raise WeirError(f'"{pattern}" is a job\n  ask about its task, as in "{matches[0].id}"')
    return _of_task(scene, matches[0]) if len(matches) == 1 else _of_many(scene, pattern, matches)


def _of_task(scene: Scene, each: Match) -> Json:
    spot = _spot(each, None if each.task else scene.state.active_flows())
    trace = Trace(scene)
    trace.follow(spot)
    teller = Teller(trace)
    reasons = teller.tell(spot)
    if teller.was_cut:
        # The far end of the chain is somewhere in the pool.
        reasons += _pool_reasons(scene, 1)[1]
    state = _state_of(each)
    if state == "waiting":
        reasons = _with_halt(scene, reasons)
    place = "" if each.task else ", and is not in the pool"
    verb = "is" if state in ("waiting", "preparing", "submitted", "running") else "has"
    summary = f"{each.id} {verb} {state}{place}"
    if state == "removed":
        summary = f"{each.id} has been removed"
    elif state == "waiting" and not each.task:
        summary = f"{each.id} {'will not' if trace.rank(spot) == Rank.NEVER else 'has yet to'} run"
    if teller.was_cut:
        summary += "; its chain is too long to follow, so the pool's worst problem comes last"
    elif trace.is_partial:
        summary += "; it depends on too many tasks to look at them all"
    return _answer(scene, each.id, state, summary, reasons)


def _of_many(scene: Scene, pattern: str, matches: list[Match]) -> Json:
    flows = scene.state.active_flows()
    counts = Counter(map(_state_of, matches))
    groups = survey.samples(survey.by_sort(scene, (each.task for each in matches if each.task)))
    outside: dict[str, list[Spot]] = {}
    for each in matches:
        if not each.task and (state := _state_of(each)) != "succeeded":
            outside.setdefault(state, []).append(_spot(each, flows))
    reasons = survey.explain(scene, [*groups, *outside.values()])
    summary = f"{pattern} matches {len(matches):,} tasks: {tally(dict(counts.most_common()))}"
    if not reasons:
        words = Words(f"{len(matches):,} of {len(matches):,} succeeded")
        reasons = [Reason("finished", None, words, Rank.MOVING, 0)]
    state = next(iter(counts)) if len(counts) == 1 else "mixed"
    return _answer(scene, pattern, state, summary, reasons)


def _of_run(scene: Scene, condition: str) -> Json:
    counts, reasons = _pool_reasons(scene)
    reasons = _leftover_reasons(scene, reasons) + reasons
    ending = scene.state.controls.last_ending
    if ending and ending[0] == "completed":
        words = Words(f"the run has completed: {ending[1]}")
        reasons = [Reason("finished", None, words, Rank.MOVING, 0)]
    elif reasons or condition != "running":
        reasons = _with_halt(scene, reasons)
    else:
        words = Words("no task is left, and the run is about to end")
        reasons = [Reason("finished", None, words, Rank.MOVING, 0)]
    summary = f"{scene.workflow} is {condition if scene.live else 'not running'}" + (
        f": {tally(counts)}" if counts else ""
    )
    answer = _answer(scene, None, condition, summary, reasons)
    failed = sum(task.state == "failed" for task in scene.state.history.tasks())
    if failed > 1:
        again = scene.steer(f"run all {failed:,} failed tasks again", "trigger", "*/*:failed")
        answer["advice"].append(again._asdict())
    return answer


def _pool_reasons(
    scene: Scene, most: int = survey.MOST_TOLD
) -> tuple[dict[str, int], list[Reason]]:
    sorts = survey.by_sort(scene, scene.state.history.tasks())
    counts = {sort: len(tasks) for sort, tasks in sorts.items()}
    # Those tasks only wait for the others.
    if len(sorts) > 1:
        sorts.pop(survey.RUNAHEAD, None)
    return counts, survey.explain(scene, survey.samples(sorts), most)


def _leftover_reasons(scene: Scene, told: list[Reason]) -> list[Reason]:
    """The run waits for open jobs whose tasks have moved on, though no task may."""
    named = {reason.task for reason in told}
    untold = (job for job in scene.state.jobs.values() if not job.task)
    reasons = []
    for job in islice((job for job in untold if job.task_id not in named), survey.MOST_TOLD):
        found = jobs.active(scene, job)
        reasons.append(Reason(found.kind, job.task_id, found.words(None), found.rank, 0))
    return reasons


def _with_halt(scene: Scene, reasons: list[Reason]) -> list[Reason]:
    """A run that is paused or stopped is part of any answer, and the root if none is worse."""
    halt = limits.halt(scene, None)
    if halt is None or any(reason.kind == halt.kind for reason in reasons):
        return reasons
    if reasons and reasons[-1].rank == Rank.NEVER and reasons[0].task and scene.live:
        return reasons
    reason = Reason(halt.kind, None, halt.words(None), halt.rank, 0)
    # On a stopped run, what each task waited for is the news.
    if reasons and (not scene.live or reasons[-1].rank >= Rank.OUTSIDE):
        return [reason, *reasons]
    return [*reasons, reason]


def _spot(each: Match, active_flows: Flows | None) -> Spot:
    """The task in its own flows or, if it has none, in those that could still reach it."""
    record = each.cycle.records.get(each.name)
    has_own = record and (record.flows or record.ending in (COMPLETE, SET) or each.task)
    return Spot(*each.key, record.flows if record and has_own else active_flows or frozenset())


def _state_of(each: Match) -> str:
    record = each.cycle.records.get(each.name)
    if record is None:
        return "waiting"
    if each.task or record.ending in (COMPLETE, SET):
        return record.state
    return "waiting" if record.ending in ("", WITHDRAWN) else "removed"


def _answer(
    scene: Scene, task: str | None, state: str, summary: str, reasons: list[Reason]
) -> Json:
    return {
        "workflow": scene.workflow,
        "task": task,
        "state": state,
        "summary": summary,
        "reasons": [
            {
                "kind": reason.kind,
                "task": reason.task,
                "message": reason.words.message,
                "depth": reason.depth,
                "job": reason.words.failed_job,
            }
            for reason in reasons
        ],
        "advice": [advice._asdict() for advice in _advice(scene, reasons)],
    }


def _advice(scene: Scene, reasons: list[Reason]) -> list[Advice]:
    """For the root cause, and for a pause that would keep that from helping."""
    advice = list(next((r.words.advice for r in reversed(reasons) if r.words.advice), ()))
    stranded = [r.task for r in reasons if r.in_pool and r.rank == Rank.NEVER]
    if stranded:
        advice.append(scene.steer(f"give up on {stranded[-1]}", "remove", stranded[-1]))
    if not scene.live and reasons[-1].rank <= Rank.OUTSIDE and reasons[0].kind == "stopped":
        return [*reasons[0].words.advice, *advice]
    paused = next((r.words.advice for r in reasons if r.kind == "paused"), ())
    return advice + [each for each in paused if each not in advice]
