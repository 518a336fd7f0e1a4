"""Which hosts with live jobs do not answer. Each outage is told once, and so is its end."""

from dataclasses import dataclass, field

from platforms.model import (
    Exited,
    JobId,
    Lost,
    Message,
    PollAnswer,
    Polled,
    Remark,
    RemarkKind,
    Report,
    Started,
    Voided,
)
from workflow.base.concerns import ConcernKind
from workflow.base.contexts import HostContext
from workflow.base.events import EventName
from workflow.pool.model.job import Job
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import PollJobs
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.run.concerns import Concerns
from workflow.pool.run.notices import Notices


@dataclass(eq=False)
class Reachability:
    _journal: Journal
    _jobs: OpenJobs
    _concerns: Concerns
    _notices: Notices
    # The live jobs that are cut off: the host of each, and by host.
    _hosts: dict[JobId, str] = field(default_factory=dict)
    _cut_off: dict[str, dict[JobId, Job]] = field(default_factory=dict)

    def resume(self) -> None:
        """A host that came back while no scheduler ran says nothing unless it is asked."""
        hosts = self._concerns.subjects(ConcernKind.UNREACHABLE)
        for job in self._jobs.live() if hosts else ():
            if job.real and _host_of(job) in hosts:
                self._add(job)
        for host in hosts:
            if host not in self._cut_off:
                self._concerns.clear(ConcernKind.UNREACHABLE, host)
        if self._hosts:
            self._journal.emit(PollJobs(tuple(self._hosts)))

    def follow(self, report: Report) -> None:
        """Call it once the report has been applied."""
        if isinstance(report, Remark) and report.kind == RemarkKind.UNREACHABLE and report.text:
            if (job := self._jobs.get(report.job)) and job.live:
                self._lose(job, report.text)
        elif report.job in self._hosts:
            job = self._cut_off[self._hosts[report.job]][report.job]
            if _comes_from_host(report):
                self._regain(job)
            elif not job.live:
                self.forget(job)

    def forget(self, job: Job) -> bool:
        """It has ended with no word from its host. True if no other job there is cut off."""
        host = self._hosts.pop(job.id, None)
        if host is None:
            return False
        del self._cut_off[host][job.id]
        if others := self._cut_off[host]:
            # The concern's command must name a job that is still cut off.
            first = next(iter(others.values()))
            self._concerns.retarget(ConcernKind.UNREACHABLE, host, str(first.task_id))
            return False
        del self._cut_off[host]
        return self._concerns.clear(ConcernKind.UNREACHABLE, host)

    def _add(self, job: Job) -> str:
        host = self._hosts.setdefault(job.id, _host_of(job))
        self._cut_off.setdefault(host, {})[job.id] = job
        return host

    def _lose(self, job: Job, error: str) -> None:
        host = self._add(job)
        first = next(iter(self._cut_off[host].values()))
        message = f"{host} has live jobs, and cannot be reached"
        cause, task = f"{message}: {error}", str(first.task_id)
        if first is job and self._concerns.note(ConcernKind.UNREACHABLE, host, cause, task):
            self._journal.log(EventName.UNREACHABLE, HostContext(host=host, note=error))
            self._notices.of_run("unreachable", message, cause, about=task)

    def _regain(self, job: Job) -> None:
        host = self._hosts[job.id]
        if self.forget(job):
            self._journal.log(EventName.REACHABLE, HostContext(host=host, note=""))
            self._notices.of_run("reachable", f"{host} can be reached again")


def _host_of(job: Job) -> str:
    return job.host or job.platform or (job.spec.platform if job.spec else "localhost")


def _comes_from_host(report: Report) -> bool:
    match report:
        case Remark(_, kind, text):
            return kind == RemarkKind.UNREACHABLE and not text
        case Polled(_, state):
            # `preparing` is answered without asking the host.
            return state not in (PollAnswer.UNKNOWN, PollAnswer.PREPARING)
    return isinstance(report, Started | Message | Exited | Lost | Voided)
