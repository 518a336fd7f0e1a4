"""A task that lacks outputs of other tasks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from workflow.cycling.model import Point
from workflow.definition.model import AllOf, Condition, TaskDef, Trigger
from workflow.pool.gates import Gate
from workflow.pool.history import Cycle
from workflow.pool.task import NOTHING, Flows, Prerequisite, Task
from workflow.pool.why.model import Finding, Rank, Spot, Want, Words
from workflow.pool.why.phrases import MOST_NAMED, some, tally
from workflow.pool.why.scene import Scene

# A condition with more inputs than this is counted, not spelt out.
_MOST_SPELT = 6


def gates_outside_pool(
    scene: Scene, cycle: Cycle, taskdef: TaskDef, flows: Flows, since: int
) -> list[Gate]:
    """The gates that the task would have if it spawned now."""
    gates = []
    for dependency in taskdef.dependencies:
        if dependency.suicide or not cycle.is_on(dependency.sequence):
            continue
        key = (dependency, flows, NOTHING, since)
        gate = cycle.gates.get(key) or scene.views.get((cycle.point, key))
        if gate is None:
            gate = scene.state.gates.view(dependency, cycle.point, flows, since=since)
            scene.views[cycle.point, key] = gate
            scene.cost += len(gate.shape.leaves)
        gates.append(gate)
    return gates


def finding(scene: Scene, spot: Spot, gates: Sequence[Gate]) -> Finding | None:
    scene.cost += len(gates)
    closed = [gate for gate in gates if not gate.open and not gate.dependency.suicide]
    if not closed:
        return None
    return Finding("prerequisite", Rank.UNEXPLORED, partial(_words, scene, spot, gates), closed)


def lacking(gate: Gate) -> Iterator[tuple[Trigger, Spot]]:
    """The inputs that would bring it nearer to opening: none of a part that is already met."""
    shape = gate.shape
    met: list[bool] = []
    for missing, parent in zip(gate.missing, shape.parents, strict=True):
        met.append(missing <= 0 or (parent >= 0 and met[parent]))
    for leaf, nodes in shape.leaves.items():
        point = gate.points[leaf.offset]
        if point is not None and leaf not in gate.seen and not all(met[node] for node in nodes):
            yield leaf, Spot(point, leaf.task, gate.flows)


def _words(scene: Scene, spot: Spot, gates: Sequence[Gate], want: Want | None) -> Words:
    gates = [gate for gate in gates if not gate.dependency.suicide]
    closed = [gate for gate in gates if not gate.open]
    plain = [gate for gate in gates if not gate.dependency.label]
    parts = [
        f"{gate.dependency.label} ({_progress(scene, [gate])})"
        for gate in closed[:MOST_NAMED]
        if gate.dependency.label
    ]
    if sum(len(gate.shape.leaves) for gate in plain) <= _MOST_SPELT:
        bracket = len(closed) > 1
        parts += [_spell(scene, g, g.dependency.condition, bracket) for g in plain if not g.open]
    elif unmet := [(leaf, at) for gate in plain for leaf, at in lacking(gate)]:
        names = (f"{scene.id_of(at)}:{leaf.output}" for leaf, at in unmet)
        parts.append(f"{some(names, len(unmet))} ({_progress(scene, plain)})")
    if (untold := sum(bool(gate.dependency.label) for gate in closed[MOST_NAMED:])) > 0:
        parts.append(f"{untold:,} more")
    task_id = scene.id_of(spot)
    verb = "waits for" if isinstance(scene.record(spot), Task) else "has not spawned: it needs"
    message = f"{task_id} {verb} {' & '.join(dict.fromkeys(parts))}"
    if any(gate.dependency.implicit for gate in closed):
        message += ", being sequential"
    advice = scene.steer(f"run {task_id} without waiting", "set", task_id, "--pre=all")
    return Words(message, [advice])


def _spell(scene: Scene, gate: Gate, condition: Condition, bracket: bool) -> str:
    """What is left of a small condition; empty if it is met."""
    if isinstance(condition, Trigger):
        point = gate.points[condition.offset]
        if point is None or condition in gate.seen:
            return ""
        return f"{scene.state.label(point)}/{condition.task}:{condition.output}"
    terms = [_spell(scene, gate, term, True) for term in condition.terms]
    if isinstance(condition, AllOf):
        terms = list(filter(None, terms))
    elif not all(terms):
        return ""
    text = f" {condition.symbol} ".join(terms)
    return f"({text})" if bracket and len(terms) > 1 else text


def _progress(scene: Scene, gates: Sequence[Gate]) -> str:
    """As in `412 of 1,000 succeeded; the rest: 3 failed, 585 running`."""
    inputs: list[tuple[Prerequisite, bool]] = [each for gate in gates for each in gate.inputs()]
    done: dict[tuple[Point, str], bool] = {}
    for (point, name, _), met in inputs:
        done[point, name] = met or done.get((point, name), False)
    outputs = {output for (_, _, output), _ in inputs}
    if outputs == {"succeeded", "failed"}:
        verb = "finished"
    else:
        verb = outputs.pop() if len(outputs) == 1 else "done"
    records = (scene.state.history.record(*key) for key, met in done.items() if not met)
    rest = Counter(
        "waiting" if not record else record.state if record.flows else "removed"
        for record in records
    )
    text = f"{sum(done.values()):,} of {len(done):,} {verb}"
    return f"{text}; the rest: {tally(dict(rest.most_common()))}" if rest else text
