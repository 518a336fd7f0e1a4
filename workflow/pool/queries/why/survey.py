"""Many tasks at once: count them by what they are doing, and explain a few of each sort."""

from collections.abc import Iterable
from heapq import nsmallest

from workflow.base.states import FINAL_STATES, TaskState
from workflow.pool.admission.readiness import Obstacle
from workflow.pool.model.task import Task
from workflow.pool.queries.why.chains import ChainWriter
from workflow.pool.queries.why.model import Kind, Reason, Subject
from workflow.pool.queries.why.question import Question
from workflow.pool.queries.why.trace import Trace

INCOMPLETE, RUNAHEAD = "incomplete", "beyond the runahead limit"
_BY_OBSTACLE = {
    Obstacle.EARLIER_JOB: "waiting for an earlier job to end",
    Obstacle.PREREQUISITE: "waiting for other tasks",
    Obstacle.RUNAHEAD: RUNAHEAD,
    Obstacle.XTRIGGER: "waiting for xtriggers",
    Obstacle.RETRY: "waiting to retry",
    Obstacle.HELD: "held",
}
_TRACED_OF_A_SORT = 50
_TOLD_OF_A_SORT = 3
MOST_TOLD = 8


def sort_of(question: Question, task: Task) -> str:
    if task.state is not TaskState.WAITING:
        return INCOMPLETE if task.state in FINAL_STATES else task.state
    if task.queued:
        return "ready"
    if task.runahead:
        return RUNAHEAD
    if found := question.pool.readiness.obstacles(task):
        return _BY_OBSTACLE[found[-1]]
    return "waiting for resources" if task.alloc or task.last_blocked else "ready"


def by_sort(question: Question, tasks: Iterable[Task]) -> dict[str, list[Task]]:
    sorts: dict[str, list[Task]] = {}
    for task in tasks:
        sorts.setdefault(sort_of(question, task), []).append(task)
    return sorts


def samples(sorts: dict[str, list[Task]]) -> list[list[Subject]]:
    """The oldest of each sort, after any whose host has something to say."""
    return [
        [
            Subject(task.point, task.name, task.flows)
            for task in nsmallest(_TRACED_OF_A_SORT, tasks, key=_is_plain)
        ]
        for tasks in sorts.values()
    ]


def explain(question: Question, groups: list[list[Subject]], most: int = MOST_TOLD) -> list[Reason]:
    """The worst few of each group, and the worst of all last."""
    trace = Trace(question)
    chosen: list[Subject] = []
    for group in groups:
        for subject in group[:_TRACED_OF_A_SORT]:
            trace.follow(subject)
        chosen += sorted(group, key=trace.rank, reverse=True)[:_TOLD_OF_A_SORT]
    # A task that leads to others goes before them, so that they are told as its causes.
    chosen.sort(key=lambda subject: (-trace.rank(subject), not trace.findings[subject][-1].leads))
    writer = ChainWriter(trace)
    chains: list[list[Reason]] = []
    for subject in chosen:
        if len(chains) < most and writer.is_news(subject):
            chains.append(writer.tell(subject))
    return [reason for chain in reversed(chains) for reason in chain]


def _is_plain(task: Task) -> bool:
    if task.job:
        return not task.job.note
    return not task.last_blocked or task.last_blocked.kind == Kind.RESOURCES
