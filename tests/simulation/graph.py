"""What the graph calls for, worked out from the generator's model and not from the engine's.

`check` holds only while no command has changed which tasks run; `check_spawning` holds regardless.
"""

import json

from tests.simulation.promises import require
from tests.simulation.workflows import members

OUTPUTS = {
    "succeed": {"succeeded"},
    "fail": {"failed"},
    "finish": {"succeeded", "failed"},
    "start": {"started"},
    "x": {"x"},
}


def check(workflow, archive, jobs, last_point):
    """Up to `last_point`, a task has run if its prerequisites are met, and otherwise has not."""
    rows = {(row.cycle, row.name): row for rows in archive.tasks.values() for row in rows.values()}
    for cycle in range(1, workflow.cycles + 1):
        for node in workflow.nodes:
            if _exists(workflow, node, cycle):
                for name in members(node):
                    _check_task(workflow, rows, node, name, cycle, last_point)
    succeeded = [job[:2] for job, row in jobs.items() if row.state == "succeeded"]
    require(len(succeeded) == len(set(succeeded)), "graph", "a task has succeeded twice")


def check_spawning(versions, archive):
    """At the end of a run: wherever all versions of the graph agree that a flow leads, it went."""
    last = versions[-1]
    rows = {(row.cycle, row.name): row for rows in archive.tasks.values() for row in rows.values()}
    giving = {
        key: row
        for key, row in rows.items()
        if row.flows and not json.loads(row.detail or "{}").get("flow_wait")
    }
    for cycle in range(1, min(version.cycles for version in versions) + 1):
        for node in last.nodes:
            if all(node in v.nodes and _is_reached(v, giving, node, cycle) for v in versions):
                for name in members(node):
                    label = last.label(cycle)
                    require((label, name) in rows, "wake-up", f"{label}/{name} never spawned")


def _is_reached(workflow, rows, node, cycle):
    if not _exists(workflow, node, cycle) or workflow.nodes[node].special.startswith("sequential"):
        return False
    lines = [line for line in workflow.lines if line.target == node and not line.suicide]
    terms = [term for line in lines if _on(line.every, cycle) for term in line.terms]
    if any(cycle + (term.offset or 0) > workflow.cycles for term in terms):
        return False
    return not lines or any(
        _holds(workflow, rows, term._replace(of_all=False), cycle)
        for term in terms
        if term.offset is not None and cycle + term.offset >= 1
    )


def _check_task(workflow, rows, node, name, cycle, last_point):
    label = workflow.label(cycle)
    row = rows.get((label, name))
    lines = [line for line in workflow.lines if line.target == node and _on(line.every, cycle)]
    needs = [line for line in lines if not line.suicide]
    met = all(_is_met(workflow, rows, line, cycle) for line in needs)
    if row and row.submit:
        require(met, "graph", f"{label}/{name} ran without its prerequisites")
        return
    terms = [term for line in needs for term in line.terms if term.offset is not None]
    parents = [term for term in terms if cycle + term.offset >= 1]
    # Cylc spawns a task that has parents only when one of them gives it an output.
    spawns = not parents or any(
        _holds(workflow, rows, term._replace(of_all=False), cycle) for term in parents
    )
    excused = (
        len(needs) < len(lines)
        or workflow.nodes[node].special.startswith("sequential")
        or any(cycle + term.offset > workflow.cycles for term in terms)
        or (row and (row.state == "expired" or "cores = 4" in workflow.nodes[node].runtime))
        or (last_point is not None and label > last_point)
    )
    require(excused or not (met and spawns), "wake-up", f"{label}/{name} could run, and never did")


def _on(every, cycle):
    return (cycle - 1) % every == 0 if every else cycle == 1


def _exists(workflow, node, cycle):
    return _on(workflow.nodes[node].every, cycle) or any(
        (line.target == node and not line.suicide)
        or any(term.name == node and term.offset == 0 for term in line.terms)
        for line in workflow.lines
        if _on(line.every, cycle)
    )


def _is_met(workflow, rows, line, cycle):
    return (any if line.either else all)(_holds(workflow, rows, t, cycle) for t in line.terms)


def _holds(workflow, rows, term, cycle):
    upstream = 1 if term.offset is None else cycle + term.offset
    if upstream < 1:
        return True
    found = (rows.get((workflow.label(upstream), name)) for name in members(term.name))
    has = (row and OUTPUTS[term.output].intersection(row.outputs.split()) for row in found)
    return (all if term.of_all else any)(has)
