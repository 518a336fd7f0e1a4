"""The external events that no task has taken yet. Each is a fact of its own."""

from collections import deque

from workflow.pool.model.journal import FactKind, Journal

# The one fact in which release 0.1.0 listed them all.
_OLD_LIST = "external_events"


class KeptEvents:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        # Each event's number and ID, the oldest first.
        self.by_message: dict[str, deque[tuple[int, str]]] = {}
        self._count = 0
        facts = journal.restored[FactKind.EXTERNAL_EVENT]
        for key in sorted(facts, key=int):
            self._count = int(key)
            self._add(*facts[key])
        if listed := journal.restored[FactKind.RUN].get(_OLD_LIST):
            journal.save_fact(FactKind.RUN, _OLD_LIST, None)
            for message, event_id in listed:
                self.keep(message, event_id)

    def keep(self, message: str, event_id: str) -> None:
        self._count += 1
        self._add(message, event_id)
        self._journal.save_fact(FactKind.EXTERNAL_EVENT, str(self._count), [message, event_id])

    def take(self, message: str) -> str | None:
        """The ID of the oldest with this message, if there is one."""
        if (events := self.by_message.get(message)) is None:
            return None
        number, event_id = events.popleft()
        if not events:
            del self.by_message[message]
        self._journal.save_fact(FactKind.EXTERNAL_EVENT, str(number), None)
        return event_id

    def _add(self, message: str, event_id: str) -> None:
        self.by_message.setdefault(message, deque()).append((self._count, event_id))
