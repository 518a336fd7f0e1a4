"""The ledger's answers. They wait until nothing that has happened could still remove a task."""

from collections import deque
from dataclasses import dataclass, field

from platforms.model import Answer, Blocked, Evicted, Freed, FreeGrant, Grant, Granted
from workflow.base.contexts import AllocContext
from workflow.base.events import EventName
from workflow.pool.admission.grants import Grants
from workflow.pool.admission.queues import Queues
from workflow.pool.jobs.kill import Killer
from workflow.pool.jobs.launch import Launcher
from workflow.pool.model.journal import Journal
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.run.status import RunStatus


@dataclass(eq=False)
class LedgerAnswers:
    _journal: Journal
    _jobs: OpenJobs
    _status: RunStatus
    _queues: Queues
    _grants: Grants
    _killer: Killer
    _launcher: Launcher
    _pending: deque[Answer] = field(default_factory=deque)

    def receive(self, answer: Answer) -> None:
        self._pending.append(answer)

    def act(self, most: int) -> int:
        """On up to `most` of them. Returns how many."""
        count = min(most, len(self._pending))
        for _ in range(count):
            match answer := self._pending.popleft():
                case Granted(grant):
                    self._granted(grant)
                case Blocked():
                    self._grants.blocked(answer)
                case Freed(ticket) if (job := self._jobs.by_ticket.get(ticket)) and not job.live:
                    self._journal.log_job(EventName.FREE, job)
                    self._jobs.close(job)
                case Evicted(ticket, why) if (job := self._jobs.by_ticket.get(ticket)) and job.live:
                    self._killer.evict(job, why)
        return count

    def _granted(self, grant: Grant) -> None:
        task, queues = self._grants.granted(grant.ticket), self._queues
        # One that could not fit has given its slot up, and may have to wait for another.
        if task and not task.has_slot and (task.forced or not queues.of(task).full):
            queues.occupy(task)
        if task and task.has_slot and self._status.starts_jobs:
            nodes = {each.node: {"cores": each.cores, "gpus": each.gpus} for each in grant.shares}
            context = AllocContext(platform=grant.platform, nodes=nodes)
            self._journal.log(EventName.ALLOC, context, task.id, task.submit + 1, task.request)
            self._launcher.prepare(task, grant)
        elif grant.ticket not in self._jobs.by_ticket:
            self._journal.emit(FreeGrant(grant.ticket))
