"""What a job says with `cylc message`, or what someone says on its behalf."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from workflow.base.contexts import MessageContext, OutputContext
from workflow.base.events import EventName
from workflow.pool.graph.outputs import Outputs
from workflow.pool.jobs.lifecycle import JobLifecycle
from workflow.pool.model.job import Job
from workflow.pool.model.journal import Journal
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.model.task import Task
from workflow.pool.run.notices import Notices

_HANDLED_SEVERITIES = ("WARNING", "CRITICAL", "CUSTOM")
_INDEXES_KEPT = 1024


@dataclass(eq=False)
class JobMessages:
    _journal: Journal
    _jobs: OpenJobs
    _notices: Notices
    _outputs: Outputs
    _lifecycle: JobLifecycle
    # By the id of a task's outputs: those, which keep the id in use, and each message's output.
    _indexes: dict[int, tuple[Mapping[str, str], dict[str, str]]] = field(default_factory=dict)

    def receive(self, job: Job, severity: str, text: str, time: float) -> None:
        """From a live job. As in Cylc, a start or an end can be reported in so many words.

        No other text implies a start, since anyone may send one to a job that is yet to be sent.
        """
        if text == "started":
            self._lifecycle.start(job, time)
        elif text == "succeeded" or text.partition("/")[0] == "failed":
            self._lifecycle.start(job, time)
            self.record(job, None, severity, text)
            self._lifecycle.take_at_its_word(job, text, time)
        else:
            self.record(job, self._jobs.task_of(job), severity, text)

    def record(self, job: Job, task: Task | None, severity: str, text: str) -> None:
        """Log it, and complete the custom output of `task` whose message it is."""
        output = self._output_of(task.taskdef.outputs, text) if task else None
        if task and output:
            self._journal.log_job(EventName.OUTPUT, job, OutputContext(output=output, message=text))
            is_news = output not in task.outputs
            self._outputs.complete(task, task.taskdef, output)
            if is_news:
                self._notices.of_task(task, output, text, job)
        else:
            context = MessageContext(severity=severity, message=text)
            self._journal.log_job(EventName.MESSAGE, job, context)
        if task and severity in _HANDLED_SEVERITIES:
            self._notices.of_task(task, severity.lower(), text, job)

    def _output_of(self, outputs: Mapping[str, str], text: str) -> str | None:
        if id(outputs) not in self._indexes:
            if len(self._indexes) >= _INDEXES_KEPT:
                self._indexes.clear()
            by_message = {outputs[name]: name for name in reversed(list(outputs))}
            self._indexes[id(outputs)] = outputs, by_message
        return self._indexes[id(outputs)][1].get(text)
