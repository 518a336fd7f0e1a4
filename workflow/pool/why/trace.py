"""Follow findings upstream, depth first, and rank each task by the worst that it depends on.

Each task and each gate is visited once, so families cost N + M. The stack is a list of generators,
so a chain may be any length. The budget counts work, which keeps the answer the same every time.
"""

from __future__ import annotations

from collections.abc import Generator

from workflow.cycling.model import Point
from workflow.pool.gates import Gate
from workflow.pool.lifecycle import FINAL
from workflow.pool.why.findings import findings
from workflow.pool.why.model import Finding, Rank, Spot
from workflow.pool.why.prerequisites import lacking
from workflow.pool.why.scene import Scene

# In inputs read. The scheduler does nothing else while it answers; a stopped run has no such care.
LIVE_BUDGET = 60_000
STOPPED_BUDGET = 1_000_000
_TASK_COST = 12
_CYCLE_COST = 30

Node = Spot | Gate
# Yields what it must know the rank of, and returns its own.
_Visit = Generator[Node, Rank, Rank]


class Trace:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.ranks: dict[Node, Rank] = {}
        # For each task, with the rank that its leads give each; the decisive one is last.
        self.findings: dict[Spot, list[Finding]] = {}
        # For each gate, the tasks and outputs that it lacks; the decisive one is last.
        self.inputs: dict[Gate, list[tuple[Spot, str]]] = {}
        self._limit = scene.cost + (LIVE_BUDGET if scene.live else STOPPED_BUDGET)
        self._points: set[Point] = set(scene.state.history.active)

    def rank(self, node: Node) -> Rank:
        return self.ranks.get(node, Rank.UNEXPLORED)

    def follow(self, start: Spot) -> None:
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
            if answer is None and isinstance(lead, Spot) and self._is_spent:
                answer = Rank.UNEXPLORED
            elif answer is None:
                path.append((lead, self._enter(lead)))

    @property
    def _is_spent(self) -> bool:
        return self.scene.cost > self._limit

    def _enter(self, node: Node) -> _Visit:
        # What a loop in the graph finds when it comes back here.
        self.ranks[node] = Rank.UNEXPLORED
        return self._visit_task(node) if isinstance(node, Spot) else self._visit_gate(node)

    def _visit_task(self, spot: Spot) -> _Visit:
        scene = self.scene
        scene.cost += _TASK_COST
        if spot.point not in self._points:
            self._points.add(spot.point)
            scene.cost += _CYCLE_COST + 3 * len(scene.state.history.cycle(spot.point).records)
        ranked = []
        for finding in findings(scene, spot):
            rank = finding.rank
            for lead in finding.leads:
                found = yield lead
                # What holds a limit can be removed, however hopeless it is itself.
                rank = max(rank, min(found, Rank.BROKEN) if isinstance(lead, Spot) else found)
            ranked.append(finding._replace(rank=rank) if finding.leads else finding)
        ranked.sort(key=lambda finding: finding.rank)
        self.findings[spot] = ranked
        return ranked[-1].rank

    def _visit_gate(self, gate: Gate) -> _Visit:
        shape = gate.shape
        self.scene.cost += len(shape.leaves)
        inputs = list(lacking(gate))
        if len(inputs) == 1:
            self.inputs[gate] = [(inputs[0][1], inputs[0][0].output)]
            return (yield inputs[0][1])
        # The budget may not last, so the likeliest causes go first.
        inputs.sort(key=lambda each: not self._looks_stuck(each[1]))
        terms: list[list[tuple[Rank, int]]] = [[] for _ in shape.needs]
        for index, (leaf, spot) in enumerate(inputs):
            rank = yield spot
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
        self.inputs[gate] = [(spot, leaf.output) for leaf, spot in inputs]
        return decisive[0]

    def _looks_stuck(self, spot: Spot) -> bool:
        task = self.scene.state.history.task(spot.point, spot.name)
        return task is not None and (task.held or task.state in FINAL)


def _near(term: tuple[Rank, int]) -> tuple[bool, Rank, int]:
    return term[0] == Rank.UNEXPLORED, term[0], -term[1]
