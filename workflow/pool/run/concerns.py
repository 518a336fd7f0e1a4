"""A run's standing troubles. They are stored, so each is news once and a stopped run has them."""

from collections.abc import Collection, Iterator
from itertools import islice

from platforms.wording import counted
from workflow.base.concerns import MOST_LISTED, ConcernKind, StoredConcern, of_tasks, one_line
from workflow.base.ids import TaskId
from workflow.pool.model.journal import FactKind, Journal

# Skipped tasks are pointed out until this long after the latest.
SKIPPED_SECONDS = 86_400.0


class Concerns:
    """Each is known by its kind and a subject, such as a host's name."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._by_kind: dict[str, dict[str, StoredConcern]] = {kind: {} for kind in ConcernKind}
        for key, values in journal.restored[FactKind.CONCERN].items():
            kind, _, subject = key.partition("/")
            self._by_kind[kind][subject] = StoredConcern(*values)

    def __iter__(self) -> Iterator[StoredConcern]:
        return (each for found in self._by_kind.values() for each in found.values())

    def subjects(self, kind: ConcernKind) -> list[str]:
        return list(self._by_kind[kind])

    def note(self, kind: ConcernKind, subject: str, message: str, target: str = "") -> bool:
        """Add it, or bring it up to date. True if it is new."""
        is_new = subject not in self._by_kind[kind]
        self._save(subject, StoredConcern(kind, one_line(message), target))
        return is_new

    def retarget(self, kind: ConcernKind, subject: str, target: str) -> None:
        self._save(subject, self._by_kind[kind][subject]._replace(target=target))

    def clear(self, kind: ConcernKind, subject: str) -> bool:
        """False if there was none."""
        if self._by_kind[kind].pop(subject, None) is None:
            return False
        self._journal.save_fact(FactKind.CONCERN, f"{kind}/{subject}", None)
        return True

    def clear_all(self, kind: ConcernKind) -> None:
        for subject in self.subjects(kind):
            self.clear(kind, subject)

    def tasks_skipped(self, more: int, task: TaskId) -> None:
        """`task` is the latest of them."""
        now, last = self._journal.now, self._by_kind[ConcernKind.SKIPPED].get("")
        count = more + (last.number if last and now < (last.until or 0.0) else 0)
        message = f"{counted(count, 'task')} skipped and not run; the latest is {task}"
        until = now + SKIPPED_SECONDS
        self._save("", StoredConcern(ConcernKind.SKIPPED, message, str(task), count, until))

    def follow_overdue(self, tasks: Collection[str]) -> None:
        if tasks:
            first = list(islice(tasks, MOST_LISTED))
            self._save("", of_tasks(ConcernKind.OVERDUE, "overdue", first, len(tasks)))
        else:
            self.clear(ConcernKind.OVERDUE, "")

    def _save(self, subject: str, found: StoredConcern) -> None:
        if self._by_kind[found.kind].get(subject) != found:
            self._by_kind[found.kind][subject] = found
            self._journal.save_fact(FactKind.CONCERN, f"{found.kind}/{subject}", found)
