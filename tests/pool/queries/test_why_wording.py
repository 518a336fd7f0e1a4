"""Parameters are folded, and a reload or a restart gets the blame that it is due."""

import pytest

from tests.support.pool import Bench, cycling, graph
from tests.support.why import advised, root, take_advice, why, why_stopped

PARAMETERS = "[task parameters]\nm = 1..40\nn = 1..3\nobs = ship, buoy, sat\n"


def messages(answer):
    return [reason["message"] for reason in answer["reasons"]]


@pytest.mark.parametrize(
    ("name", "count"), [("member<m>", 40), ("get<obs>", 3), ("a<n>_x", 3), ("a<m,obs>", 120)]
)
def test_the_tasks_of_a_parameter_are_named_as_the_graph_names_them(name, count):
    run = Bench(PARAMETERS + cycling(f"go => {name} => product", final=9))
    assert messages(why(run, "9/product"))[0] == (
        f"9/product has not spawned: it needs 9/{name}:succeeded"
        f" (0 of {count} succeeded; the rest: {count} waiting)"
    )


def test_alternatives_are_not_folded_into_a_list():
    run = Bench(PARAMETERS + graph("a<n=1> | a<n=2> | a<n=3> => b"))
    assert "1/a_n1:succeeded | 1/a_n2:succeeded" in messages(why(run, "1/b"))[0]


def test_those_that_hold_a_limit_are_folded():
    limits = "runahead limit = P0\n[[queues]]\n[[[default]]]\nlimit = 30"
    run = Bench(PARAMETERS + cycling("a<m>", scheduling=limits))
    assert messages(why(run, "1/a_m40"))[0].endswith("is taken up by 30 of 1/a<m>")
    assert messages(why(run, "2/a_m01"))[0].endswith(
        "is done with 30 of 1/a<m> (preparing) and 10 of 1/a<m> (waiting)"
    )


@pytest.mark.parametrize("ask", [why, why_stopped])
@pytest.mark.parametrize("task", ["1/new", "2/new", "1/after", "1/child"])
def test_a_task_that_a_reload_added_behind_the_run_says_so(ask, task):
    run = Bench(cycling("a", scheduling="runahead limit = P0"))
    run.succeed("1/a")
    run.reload(cycling("a => child\nnew => after", scheduling="runahead limit = P0"))
    assert "with the reload to version 2, after its cycle had begun" in root(ask(run, task))
    assert "reload" not in root(why(run, "3/new"))


def test_its_advice_runs_it():
    run = Bench(graph("a"))
    run.reload(graph("a & new"))
    take_advice(run, why(run, "1/new"))
    assert "1/new/01" in run.live


def test_a_finished_run_that_is_restarted_says_what_it_waits_for():
    run = Bench(graph("a"))
    run.finish()
    run.restart(graph("a & new"))
    answer = why(run)
    assert "waits for one to be triggered until 1970-01-01T00:21:40Z (in 5 min)" in root(answer)
    assert advised(answer) == ["weir stop flow"]
    assert "with the reload to version 2" in root(why(run, "1/new"))
    assert root(why(run, "1/a")).startswith("1/a succeeded as job 01")
