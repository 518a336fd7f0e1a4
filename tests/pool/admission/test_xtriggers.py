"""Waiting for functions, the clock and external events."""

import pytest

from tests.support.pool import Bench, cycling, graph
from workflow.base.commands import ExternalTrigger, Set, Trigger
from workflow.pool.model.messages import CallXtrigger, XtriggerReturned

NEW_YEAR = 1577836800.0
DAILY = """
    [scheduling]
        initial cycle point = 2020
        final cycle point = 2020-01-03
        {}
        [[graph]]
            P1D = {}
"""


def answer(run, satisfied, **results):
    run.step(XtriggerReturned(run.of_kind(CallXtrigger)[-1].signature, satisfied, results))


def test_one_call_serves_every_task_and_is_repeated_at_its_interval():
    run = Bench(cycling("@x => a", scheduling="[[xtriggers]]\nx = echo(succeed=True):PT30S"))
    answer(run, False)
    run.wait(29)
    assert len(run.of_kind(CallXtrigger)) == 1
    run.wait(1)
    answer(run, True, path="/data")
    assert len(run.of_kind(CallXtrigger)) == 2
    assert [spec.environment for spec in run.specs.values()] == [{"x_path": "/data"}] * 3


def test_a_result_is_remembered_across_a_restart():
    xtriggers = "[[xtriggers]]\nx = echo(succeed=True)"
    run = Bench(cycling("@x => a", scheduling=f"runahead limit = P0\n{xtriggers}"))
    answer(run, True)
    run.restart()
    run.finish()
    assert (len(run.ran), len(run.of_kind(CallXtrigger))) == (3, 1)
    assert "xtrigger" not in {fact.kind for fact in run.store.stored().facts}


@pytest.mark.parametrize("mode", ["live", "skip"])
@pytest.mark.parametrize("restart", [False, True])
def test_a_result_is_forgotten_once_no_task_in_the_pool_lacks_it(mode, restart):
    xtriggers = "[[xtriggers]]\nx = echo(succeed=True)"
    run = Bench(cycling("@x => a\na[-P1] => a", f"[[a]]\nrun mode = {mode}", xtriggers))
    answer(run, True)
    if restart:
        run.restart()
    run.finish()
    assert run.ran == ["1/a/01"]
    answer(run, True)
    assert run.ran == ["1/a/01", "2/a/01"]


def test_a_sequential_xtrigger_is_checked_one_cycle_at_a_time():
    xtriggers = "[[xtriggers]]\nx = echo(%(point)s, succeed=True, sequential=True)"
    run = Bench(cycling("@x => a", scheduling=xtriggers))
    assert list(run.states) == ["1/a"]
    answer(run, True)
    assert [call.args for call in run.of_kind(CallXtrigger)] == [("1",), ("2",)]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("how", ["expire", "set", "trigger"])
def test_a_task_that_stops_waiting_for_a_sequential_xtrigger_spawns_its_next_instance(how, restart):
    more = "[[xtriggers]]\nx = echo(%(point)s, succeed=False, sequential=True)\n[[special tasks]]\n"
    run = Bench(DAILY.format(more + "clock-expire = a(PT1H)", "@x => a"), now=NEW_YEAR)
    if restart:
        run.restart()
    if how == "expire":
        run.wait(3600)
    else:
        run.ask(Set(("2020/a",), outputs=("failed",)) if how == "set" else Trigger(("2020/a",)))
    assert list(run.states) == ["20200101T0000Z/a", "20200102T0000Z/a"]


def test_an_xtrigger_can_be_satisfied_by_hand_or_reloaded_away():
    xtriggers = "[[xtriggers]]\nx = echo(succeed=False)"
    run = Bench(graph("@x => a & b", scheduling=xtriggers))
    run.ask(Set(("1/a",), prerequisites=("xtrigger/x",)))
    assert run.live == ["1/a/01"]
    run.reload(graph("a & b"))
    assert run.live == ["1/a/01", "1/b/01"]


def test_a_clock_trigger_is_a_timer():
    clock = "[[xtriggers]]\nclock = wall_clock(offset=PT1H)"
    run = Bench(DAILY.format(clock, "@clock => a"), now=NEW_YEAR)
    assert run.pool.next_deadline == NEW_YEAR + 3600
    run.wait(3600)
    assert (run.live, run.of_kind(CallXtrigger)) == (["20200101T0000Z/a/01"], [])


def test_tasks_that_are_too_late_expire_instead_of_running():
    special = "[[special tasks]]\nclock-expire = a(PT1H)"
    run = Bench(DAILY.format(special, "a:expire? => note"), now=NEW_YEAR + 86400 + 7200)
    assert [job[6:8] + job[14:] for job in run.ran] == ["01/note/01", "02/note/01", "03/a/01"]


def test_an_external_event_is_kept_for_one_task_and_its_id_stays_text():
    special = '[[special tasks]]\nexternal-trigger = a("new data")'
    run = Bench(cycling("go => a", scheduling=special, final=2))
    run.ask(ExternalTrigger("new data", "$(id)"))
    run.restart()
    run.succeed("1/go", "2/go")
    assert run.live == ["1/a/01"]
    assert run.specs[run.job("1/a")].environment == {"CYLC_EXT_TRIGGER_ID": r"\$(id)"}
