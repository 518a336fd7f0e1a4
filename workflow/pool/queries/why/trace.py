"""Follow findings upstream, depth first, and rank each task by the worst that it depends on.

Each task and each gate is visited once, so families cost N + M. The stack is a list of generators,
so a chain may be any length. The budget counts work, which keeps the answer the same every time.
"""

from collections.abc import Generator, Sequence

from workflow.base.states import FINAL_STATES
from workflow.cycling.model import Point
from workflow.definition.model import TaskTrigger
from workflow.pool.model.gate import Gate
from workflow.pool.queries.why.findings import findings
from workflow.pool.queries.why.model import Finding, Rank, Subject
from workflow.pool.queries.why.prerequisites import lacking, source_of
from workflow.pool.queries.why.question import Question

# The scheduler does nothing else while it answers; a stopped run has no such care.
LIVE_BUDGET = 60_000
STOPPED_BUDGET = 1_000_000
_TASK_COST = 12
_CYCLE_COST = 30

Node = Subject | Gate
# Yields what it must know the rank of, and returns its own.
_Visit = Generator[Node, Rank, Rank]


class Trace:
    def __init__(self, question: Question) -> None:
        self.question = question
        self.ranks: dict[Node, Rank] = {}
        # For each task, with the rank that its leads give each; the decisive one is last.
        self.findings: dict[Subject, list[Finding]] = {}
        # For each gate, the tasks and outputs that it lacks; the decisive one is last.
        self.inputs: dict[Gate, list[tuple[Subject, str]]] = {}
        # Whether the budget left anything unexplored.
        self.is_partial = False
        self._limit = question.cost + (LIVE_BUDGET if question.live else STOPPED_BUDGET)
        self._points: set[Point] = set(question.pool.history.active)
        # By the id of a list of leads, which many tasks may share, the worst of their ranks.
        self._worst: dict[int, tuple[Sequence[Node], Rank]] = {}

    def rank(self, node: Node) -> Rank:
        return self.ranks.get(node, Rank.UNEXPLORED)

    def likeness(self, subject: Subject) -> object:
        """Equal for tasks that wait for the same thing, of which one is enough to tell."""
        finding = self.findings[subject][-1]
        return (finding.kind, *finding.leads) if finding.leads else subject

    def follow(self, start: Subject) -> None:
        """`start` itself is looked at even if the budget is spent."""
        if start in self.ranks:
            return

        path: list[tuple[Node, _Visit]] = [(start, self._enter(start))]
        answer: Rank | None = None
        while path:
            node, visit = path[-1]
            try:
                lead = next(visit) if answer is None else visit.send(answer)
            except StopIteration as done:
                answer = self.ranks[node] = done.value
                path.pop()
                continue
            answer = self.ranks.get(lead)
            if answer is None and isinstance(lead, Subject) and self._is_spent:
                answer, self.is_partial = Rank.UNEXPLORED, True
            elif answer is None:
                path.append((lead, self._enter(lead)))

    @property
    def _is_spent(self) -> bool:
        return self.question.cost > self._limit

    def _enter(self, node: Node) -> _Visit:
        # What a loop in the graph finds when it comes back here.
        self.ranks[node] = Rank.UNEXPLORED
        return self._visit_task(node) if isinstance(node, Subject) else self._visit_gate(node)

    def _visit_task(self, subject: Subject) -> _Visit:
        question = self.question
        question.cost += _TASK_COST
        if subject.point not in self._points:
            self._points.add(subject.point)
            question.cost += _CYCLE_COST + 3 * len(
                question.pool.history.cycle(subject.point).records
            )
        ranked = []
        for finding in findings(question, subject):
            if finding.leads:
                worst = yield from self._visit_leads(finding.leads)
                ranked.append(finding._replace(rank=max(finding.rank, worst)))
            else:
                ranked.append(finding)
        ranked.sort(key=lambda finding: finding.rank)
        self.findings[subject] = ranked
        return ranked[-1].rank

    def _visit_leads(self, leads: Sequence[Node]) -> _Visit:
        if known := self._worst.get(id(leads)):
            return known[1]
        ranks = []
        for lead in leads:
            found = yield lead
            # What holds a limit can be removed, however hopeless it is itself.
            ranks.append(min(found, Rank.BROKEN) if isinstance(lead, Subject) else found)
        if Rank.UNEXPLORED not in ranks:
            # Holding the list keeps its id from being used again.
            self._worst[id(leads)] = leads, max(ranks)
        return max(ranks)

    def _visit_gate(self, gate: Gate) -> _Visit:
        shape = gate.shape
        self.question.cost += len(shape.leaves) // 4
        inputs: list[tuple[Subject, str]] = []
        self.inputs[gate] = inputs
        terms: list[list[tuple[Rank, int]]] = [[] for _ in shape.needs]
        for index, leaf in enumerate(self._likeliest_first(gate)):
            if inputs and self._is_spent:
                self.is_partial = True
                break
            inputs.append((source_of(gate, leaf), leaf.output))
            rank = yield inputs[-1][0]
            for node in shape.leaves[leaf]:
                terms[node].append((rank, -index))
        # `&` is as far off as its furthest term, and `|` as its nearest.
        for node in reversed(range(len(terms))):
            if terms[node] and gate.missing[node] > 0:
                decisive = (
                    max(terms[node]) if shape.needs[node] > 1 else min(terms[node], key=_near)
                )
                if node:
                    terms[shape.parents[node]].append(decisive)
        inputs.append(inputs.pop(-decisive[1]))
        return decisive[0]

    def _likeliest_first(self, gate: Gate) -> list[TaskTrigger]:
        """The budget may not last, so tasks that are held or have ended go before the rest."""
        leaves = lacking(gate)
        if len(leaves) == 1:
            return leaves
        active = self.question.pool.history.active
        pools = {o: active[p].tasks if p in active else {} for o, p in gate.points.items()}

        def looks_fine(leaf: TaskTrigger) -> bool:
            task = pools[leaf.offset].get(leaf.task)
            return task is None or not (task.held or task.state in FINAL_STATES)

        return sorted(leaves, key=looks_fine)


def _near(term: tuple[Rank, int]) -> tuple[bool, Rank, int]:
    return term[0] == Rank.UNEXPLORED, term[0], -term[1]
