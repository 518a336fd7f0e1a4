"""The rules that keep the pool easy to change."""

import ast
import runpy
from collections import defaultdict
from pathlib import Path

import pytest

from tests.support.pool import Bench, graph
from workflow.pool.model.job import Job
from workflow.pool.model.record import Record
from workflow.pool.model.task import Task

ROOT = Path(__file__).parents[2]
POOL = ROOT / "workflow/pool"


def modules():
    """Each module outside model/, with all the nodes of its syntax tree."""
    for path in POOL.rglob("*.py"):
        if (name := str(path.relative_to(POOL))).partition("/")[0] != "model":
            yield name, list(ast.walk(ast.parse(path.read_text())))


def assigners():
    """By attribute, the modules that assign it on something other than `self`."""
    found = defaultdict(set)
    for name, nodes in modules():
        for node in nodes:
            is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if is_set and ast.unparse(node.value) not in ("self", "reply", "journal"):
                found[node.attr].add(name)
    return found


def test_each_field_of_a_task_has_one_owner_and_no_command_or_query_assigns_any():
    fields = {slot.lstrip("_") for slot in (*Record.__slots__, *Task.__slots__)}
    owners = {field: names for field, names in assigners().items() if field in fields}
    assert {"runahead", "retry_at", "queued"} <= set(owners) and "state" not in owners
    assert {field: names for field, names in owners.items() if len(names) > 1} == {}
    assert not [n for names in owners.values() for n in names if n.startswith(("comm", "quer"))]


def test_a_job_changes_only_through_its_own_methods():
    assert set(Job.__slots__).difference(Task.__slots__, dir(Task)).isdisjoint(assigners())


def test_only_the_graph_looks_tasks_up_in_the_definition():
    reads = [
        (name, ast.unparse(node))
        for name, nodes in modules()
        for node in nodes
        if isinstance(node, ast.Attribute) and node.attr in ("tasks", "families")
        if ast.unparse(node.value).endswith("definition")
    ]
    assert reads == []


def test_a_change_to_a_task_is_stored_and_acted_on_with_no_further_call():
    run = Bench(graph("a & b", scheduling="[[queues]]\n[[[default]]]\nlimit = 1"))
    run.task("1/b").hold()
    run.step()
    row = run.store.tasks[1]["b"]
    assert (row.held, row.queued) == (1, 0)


def test_the_table_refuses_to_prepare_a_job_beside_a_live_one(monkeypatch):
    run = Bench(graph("a", "[[a]]\nexecution retry delays = PT0S"))
    monkeypatch.setattr(run.pool.parts.readiness, "obstacles", lambda task: [])
    with pytest.raises(AssertionError, match="beside a live job"):
        run.say("1/a", "failed")


def test_the_tables_of_states_in_the_manual_are_current():
    script = runpy.run_path(str(ROOT / "docs/make_states.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run docs/make_states.py"
