"""Following reasons upstream: branches, families, long chains, and the run as a whole."""

import random

import pytest

from tests.support.pool import Bench, cycling, graph
from tests.support.why import advised, chain, root, take_advice, why, why_stopped
from workflow.base.commands import Hold, Pause, Release, Remove, Resume, Set, Trigger
from workflow.base.errors import WeirError
from workflow.pool import invariants
from workflow.pool.queries.why import trace


def families(size, lines):
    runtime = "[[A, B]]\n[[a<m>]]\ninherit = A\n[[b<m>]]\ninherit = B"
    parameters = f"[task parameters]\nm = 1..{size}\n[[templates]]\nm = %(m)d\n"
    return parameters + graph(lines, runtime, "[[queues]]\n[[[default]]]\nlimit = 0")


@pytest.fixture
def visits(monkeypatch):
    """The tasks that traces have looked at."""
    seen, original = [], trace.findings
    monkeypatch.setattr(trace, "findings", lambda *a: seen.append(a[1]) or original(*a))
    return seen


def test_the_worst_of_several_inputs_comes_last():
    run = Bench(graph("a & b & c => d"))
    run.fail("1/b")
    reasons = chain(why(run, "1/d"))
    assert reasons[-1] == ("failed", "1/b")
    assert ("active", "1/a") in reasons


def test_an_alternative_that_is_still_running_is_what_counts():
    run = Bench(graph("a | b => c"))
    run.fail("1/a")
    answer = why(run, "1/c")
    assert answer["reasons"][0]["message"].endswith("needs 1/a:succeeded | 1/b:succeeded")
    assert chain(answer)[1:] == [("failed", "1/a"), ("active", "1/b")]


def test_a_part_that_is_met_is_not_followed():
    run = Bench(graph("(a | b) & c => d"))
    run.succeed("1/a")
    run.fail("1/b")
    answer = why(run, "1/d")
    assert answer["reasons"][0]["message"] == "1/d waits for 1/c:succeeded"
    assert chain(answer) == [("prerequisite", "1/d"), ("active", "1/c")]


def test_a_branch_that_was_not_taken():
    run = Bench(graph("a:fail? => recover => mail\na? => b"))
    run.succeed("1/a")
    answer = why(run, "1/mail")
    assert answer["summary"] == "1/mail will not run"
    assert chain(answer)[-1] == ("finished", "1/a")
    assert root(answer).endswith("the branch that needs its output failed was not taken")
    take_advice(run, answer)
    assert "1/recover/01" in run.live


def test_a_task_that_a_branch_left_stranded_can_be_given_up():
    run = Bench(graph("a:fail? & b => c"))
    run.finish()
    answer = why(run)
    assert answer["state"] == "stalled"
    take_advice(run, answer, -1)
    assert run.pool.ending.kind == "completed"


def test_an_input_that_the_graph_never_runs():
    run = Bench(cycling("a\na & a[+P1] => b"))
    assert root(why(run, "3/b")) == "4/a is after the final cycle point, 3, so it will never run"


def test_a_circular_graph():
    run = Bench(graph("s => a => b => a"))
    run.finish()
    answer = why(run)
    assert root(answer) == "1/a is upstream of itself: the graph is circular"
    take_advice(run, answer)
    assert run.live


def test_a_new_flow_is_not_satisfied_by_the_old_one():
    run = Bench(graph("a & b => c => d"))
    run.succeed("1/a", "1/b")
    run.succeed("1/c")
    run.ask(Trigger(("1/a",), flows=("new",)))
    run.succeed("1/a")
    answer = why(run, "1/c")
    assert chain(answer) == [("prerequisite", "1/c"), ("removed", "1/b")]
    take_advice(run, answer)
    run.succeed("1/b")
    assert "1/c/02" in run.live


def test_a_family_is_counted_and_its_failure_found():
    run = Bench(families(1000, "A:succeed-all => c"))
    run.succeed(*(f"1/a{m}/01" for m in range(1, 413)))
    run.fail("1/a777/01")
    answer = why(run, "1/c")
    assert answer["reasons"][0]["message"] == (
        "1/c waits for A:succeed-all (412 of 1,000 succeeded; the rest: 587 preparing, 1 failed)"
    )
    assert chain(answer)[-1] == ("failed", "1/a777")
    assert len(answer["reasons"]) <= 5


def test_parameters_are_counted_as_families_are():
    run = Bench(families(20, "a<m> => b<m> => c"))
    run.succeed("1/a1")
    run.succeed("1/b1")
    run.fail("1/a17")
    answer = why(run, "1/c")
    assert "(1 of 20 succeeded; the rest: 19 waiting)" in answer["reasons"][0]["message"]
    assert chain(answer)[-2:] == [("prerequisite", "1/b17"), ("failed", "1/a17")]


def test_many_to_many_costs_the_sum_and_not_the_product(monkeypatch, visits):
    run = Bench(families(300, "A:succeed-all => B\nB:succeed-all => c"))
    run.fail("1/a300")
    monkeypatch.setattr(trace, "LIVE_BUDGET", 20 * 600)
    assert chain(why(run, "1/c"))[-1] == ("failed", "1/a300")
    assert len(visits) == 601


def test_a_long_chain_is_followed_to_its_end_and_told_briefly():
    run = Bench(families(3000, "a<m-1> => a<m>"))
    run.fail("1/a1")
    answer = why(run, "1/a3000")
    assert chain(answer)[-1] == ("failed", "1/a1")
    assert len(answer["reasons"]) == 7
    assert "through 2,994 tasks from 1/a2997 to 1/a4" in answer["reasons"][3]["message"]


def test_a_chain_beyond_the_budget_still_ends_at_the_cause(visits):
    run = Bench(cycling("a[-P1] => a", final=10**9))
    run.fail("1/a")
    answer = why(run, f"{10**9}/a")
    assert chain(answer)[-1] == ("failed", "1/a")
    assert len(visits) < 2000


def test_a_stall_names_each_failure_and_one_command_for_all():
    run = Bench(graph("a & b & x => c"))
    run.succeed("1/x")
    run.fail("1/a")
    run.fail("1/b")
    answer = why(run)
    assert answer["summary"] == "flow is stalled: 2 incomplete, 1 waiting for other tasks"
    assert sorted(chain(answer)[1:]) == [("failed", "1/a"), ("failed", "1/b")]
    assert advised(answer)[-1] == "weir trigger 'flow//*/*:failed'"
    take_advice(run, answer, -1)
    assert run.live == ["1/a/02", "1/b/02"]


def test_a_family_or_a_cycle_can_be_asked_about():
    run = Bench(families(5, "A:succeed-all => B"))
    run.succeed("1/a1")
    run.fail("1/a2")
    assert why(run, "1/A")["summary"] == "1/A matches 5 tasks: 3 preparing, 1 succeeded, 1 failed"
    for pattern in ("1/A", "1/B", "1"):
        assert chain(why(run, pattern))[-1] == ("failed", "1/a2")


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ("1/modle", 'mean "model"'),
        ("model", '"1/model"'),
        ("1/model/01", "a job"),
        (3, "a valid str"),
    ],
)
def test_what_is_no_task_is_refused(task, words):
    with pytest.raises(WeirError, match=words):
        why(Bench(graph("model")), task)


@pytest.mark.parametrize("seed", range(12))
def test_whatever_has_been_done_each_task_has_a_reason_and_asking_changes_nothing(seed):
    lines = "a[-P1]? => a? => b & c\na:fail? => r\nb | r => d\nc & d => e\nr => !c\np"
    limits = "runahead limit = P1\n[[queues]]\n[[[default]]]\nlimit = 2"
    run = Bench(cycling(lines, "[[b]]\nexecution retry delays = PT1M", limits, final=4))
    ids = [f"{point}/{name}" for point in range(1, 5) for name in "abcderp"]
    chance = random.Random(seed)
    for _ in range(25):
        task = (chance.choice(ids),)
        commands = [Hold(task), Release(task), Remove(task), Set(task), Trigger(task)]
        commands += [Pause(), Resume(), Resume(), Trigger(task, flows=("new",))]
        if run.pool.ending:
            break
        if run.live and chance.random() < 0.6:
            chance.choice([run.succeed, run.succeed, run.fail])(chance.choice(run.live))
        else:
            run.ask(chance.choice(commands))
        for task_id in ids:
            own = {kind for kind, about in chain(why(run, task_id)) if about == task_id}
            assert own
            assert "about to" not in root(why(run, task_id))
            if (found := run.task(task_id)) and found.state == "waiting" and not found.manual:
                assert ("held" in own) == found.held
                assert ("prerequisite" in own) == found.lacks_prerequisites
        assert why(run)["reasons"]
        assert why_stopped(run)["reasons"]
        assert not run.pool.parts.journal.take().changes
        invariants.check(run.pool)
