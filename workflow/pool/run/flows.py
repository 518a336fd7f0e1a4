"""The numbers of the run's flows."""

from workflow.base.contexts import FlowContext
from workflow.base.events import EventName
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.history import History
from workflow.pool.model.journal import FactKind, Journal
from workflow.pool.model.record import NO_FLOWS, Flows


class FlowNumbers(StoredFields):
    last_flow: int = stored(1)

    def __init__(self, journal: Journal, history: History) -> None:
        super().__init__(journal)
        self._history = history

    def active(self) -> Flows:
        """The flows of all tasks in the pool or, if there are none, the newest flow."""
        return NO_FLOWS.union(*self._history.flows_in_pool) or frozenset({self.last_flow})

    def start(self, number: int, description: str) -> None:
        context = FlowContext(flow=number, description=description)
        self.last_flow = number
        self._journal.save_fact(FactKind.FLOW, str(number), context)
        self._journal.log(EventName.FLOW, context)
