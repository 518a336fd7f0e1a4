"""Xtriggers that keep raising. Each task that waits for one gets `xtrigger-failed`, once."""

from collections import Counter
from collections.abc import Collection

from workflow.base.concerns import ConcernKind
from workflow.base.contexts import XtriggerFailedContext
from workflow.base.events import EventName
from workflow.pool.model.journal import FactKind, Journal
from workflow.pool.model.need import Need
from workflow.pool.model.task import Task
from workflow.pool.run.concerns import Concerns
from workflow.pool.run.notices import Notices

# One error may be chance, unless the call that would tell is this far off.
FAILURES_IN_A_ROW = 2
LONG_INTERVAL_SECONDS = 60.0


class XtriggerFailures:
    def __init__(self, journal: Journal, concerns: Concerns, notices: Notices) -> None:
        self._journal = journal
        self._concerns = concerns
        self._notices = notices
        # Both are by signature. The second has the tasks that have had their event.
        self._in_a_row: Counter[str] = Counter()
        self._told: dict[str, set[str]] = {
            signature: set(tasks)
            for signature, tasks in journal.restored[FactKind.XTRIGGER_FAILURE].items()
        }

    def returned(self, need: Need, error: str, waiters: Collection[Task]) -> None:
        signature = need.signature
        if not error or not waiters:
            self._recover(signature)
            return
        self._in_a_row[signature] += 1
        is_slow = need.interval_seconds >= LONG_INTERVAL_SECONDS
        if self._in_a_row[signature] < FAILURES_IN_A_ROW and not is_slow:
            return
        cause = f"@{need.label} = {signature} keeps failing: {error}"
        self._concerns.note(ConcernKind.XTRIGGER, signature, cause, str(next(iter(waiters)).id))
        told = self._told.setdefault(signature, set())
        untold = [task for task in waiters if str(task.id) not in told]
        for task in untold:
            told.add(str(task.id))
            context = XtriggerFailedContext(label=need.label, call=signature, note=error)
            self._journal.log_task(EventName.XTRIGGER_FAILED, task, context)
            message = f"xtrigger @{need.label} failed"
            self._notices.of_task(task, "xtrigger-failed", message, cause=cause)
        if untold:
            # Tasks that have moved on are dropped, since every cycle may share the signature.
            told &= {str(task.id) for task in waiters}
            self._journal.save_fact(FactKind.XTRIGGER_FAILURE, signature, sorted(told))

    def forget(self, signature: str) -> None:
        if signature in self._in_a_row or signature in self._told:
            self._recover(signature)
            if self._told.pop(signature, None) is not None:
                self._journal.save_fact(FactKind.XTRIGGER_FAILURE, signature, None)

    def _recover(self, signature: str) -> None:
        self._in_a_row.pop(signature, None)
        self._concerns.clear(ConcernKind.XTRIGGER, signature)
