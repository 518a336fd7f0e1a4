"""Loading stays linear and bounded. Cost is counted in calls and bytes, never timed."""

import gc
import subprocess
import sys
import tracemalloc

import pytest

from tests.support.graphs import load, load_text, refusal, text_of
from workflow.definition import limits
from workflow.definition.changes import compare

FAMILIES = "[[A, B]]\n[[a<i>]]\ninherit = A\n[[b<i>]]\ninherit = B"
SHAPES = {
    "mesh": "A:succeed-all => B",
    "mesh of alternatives": "A:finish-all | A[-P1]:start-any => B",
    "mesh of parameters": "a<i> => c<k>",
    "chain": "a<i-1> => a<i>",
    "fan": "first => a<i> => last",
}


def shaped(shape, size):
    return text_of(SHAPES[shape], FAMILIES, parameters=f"i = 1..{size}\nk = 1..{size}")


def calls(function, *arguments):
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return count


@pytest.fixture(autouse=True)
def _imports_are_done():
    load("a")


@pytest.mark.parametrize("shape", SHAPES)
def test_loading_and_comparing_are_linear(shape):
    small, large = shaped(shape, 100), shaped(shape, 1000)
    assert calls(load_text, large) < 11 * calls(load_text, small)
    costs = [calls(compare, load_text(text), load_text(text)) for text in (small, large)]
    assert costs[1] < 11 * costs[0]


def test_a_family_trigger_is_one_dependency_that_all_share():
    definition = load_text(shaped("mesh", 500))
    (dependency,) = definition.dependencies
    assert len(dependency.condition.terms) == len(dependency.targets) == 500
    for part in ("settings", "dependencies", "children", "completion", "sequences"):
        assert len({id(getattr(task, part)) for task in definition.tasks.values()}) <= 2


def test_a_task_of_a_mesh_costs_few_calls_and_bytes():
    text = shaped("mesh", 5000)
    assert calls(load_text, text) < 33 * 10_000
    tracemalloc.start()
    try:
        load_text(text)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 900 * 10_000


def test_a_task_that_is_written_out_costs_few_calls():
    graph = ";".join(f"t{n}[-P1] & t{n // 2} => t{n}" for n in range(1, 500))
    runtime = "".join(f"[[t{n}]]\nscript = run {n}\n" for n in range(500))
    assert calls(load, graph, runtime) < 420 * 500


def test_loading_leaves_nothing_for_the_collector():
    def garbage(size):
        gc.collect()
        load_text(shaped("chain", size))
        return gc.collect()

    assert garbage(1000) <= garbage(10)


def test_a_small_definition_needs_no_heavy_import(weir):
    source = weir.source("[scheduling]\n[[graph]]\nR1 = a\n[runtime]\n[[a]]")
    command = [sys.executable, "-X", "importtime", "-m", "workflow", "validate", str(source)]
    log = subprocess.run(command, env=weir.env, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {"jinja2", "rich", "asyncio", "sqlite3", "metomi", "transitions"}


def test_too_many_tasks_are_refused_before_any_is_made():
    error = refusal("a<i,j,k>", parameters="i = 1..1000\nj = 1..1000\nk = 1..1000")
    assert "1,000,000,000 names" in error.message
    assert error.origin.text == "a<i,j,k>"


@pytest.mark.parametrize(
    ("limit", "graph", "runtime", "said"),
    [
        ("TASKS", "a<i>;b<i>;c<i>", "", "too many tasks"),
        ("DEPENDENCIES", "a<i> => b<i> => c<i> => d<i>", "", "too many dependencies"),
        ("EXPANDED_NAMES", "x => a<i>;y => a<i>", "", "expanded graph"),
        ("EXPANDED_NAMES", "x => A;y => A", "[[A]]\n[[a<i>]]\ninherit = A", "expanded graph"),
        ("EXPANDED_NAMES", "x", "[[a<i>]]\n[[a<i>, b]]\n[[a<i>, c]]", "[runtime] headings"),
    ],
)
def test_a_limit_is_named(monkeypatch, limit, graph, runtime, said):
    monkeypatch.setattr(limits, limit, 250)
    error = refusal(graph, runtime, parameters="i = 1..100")
    assert said in error.message
    assert "the limit is 250" in error.message


@pytest.mark.parametrize("order", [list, reversed])
def test_deep_inheritance_is_refused(order):
    sections = [f"[[n{depth + 1}]]\ninherit = None, n{depth}" for depth in range(2000)]
    assert "the limit is 200" in str(refusal("a", "\n".join(["[[n0]]", *order(sections)])))
