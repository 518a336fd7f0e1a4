"""What holds up one task, whatever has become of it."""

from workflow.base.states import FINAL_STATES
from workflow.pool.queries.why import absent, jobs, waiting
from workflow.pool.queries.why.model import Finding, Subject
from workflow.pool.queries.why.question import Question


def findings(question: Question, subject: Subject) -> list[Finding]:
    """Never empty."""
    cycle = question.pool.history.cycle(subject.point)
    task = cycle.tasks.get(subject.name)
    if task is None:
        return [*jobs.leftovers(question, subject), *absent.findings(question, cycle, subject)]
    if task.job:
        return [jobs.active(question, task.job)]
    if task.state in FINAL_STATES:
        return [*jobs.leftovers(question, subject), jobs.incomplete(question, task)]
    return waiting.findings(question, task)
