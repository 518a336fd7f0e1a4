"""Each kind of reason is provoked, and its advice is taken."""

import pytest

from platforms.model import Blocked, Refused, Remark
from tests.support.pool import Bench, cycling, graph
from tests.support.why import advised, chain, root, take_advice, why, why_stopped
from workflow.base.commands import Hold, Pause, Remove, Set, Stop
from workflow.pool.model.messages import CallXtrigger, StartOptions, XtriggerReturned

CORES = "[[a]]\n[[[resources]]]\ncores = 2"
# 1970-01-01T00:16:40Z is the Bench's 1000.0.
DATED = "initial cycle point = 1970-01-01T00Z\n"


def block(run, kind, text):
    run.step(Blocked(run.task("1/a").alloc.ticket, kind, text))


def test_active():
    run = Bench(graph("a => b"))
    run.start("1/a")
    run.wait(125)
    answer = why(run, "1/b")
    assert chain(answer) == [("prerequisite", "1/b"), ("active", "1/a")]
    assert root(answer) == "1/a has been running for 2 min 5 s as job 01"
    assert (answer["task"], answer["state"]) == ("1/b", "waiting")


@pytest.mark.parametrize(("index", "then"), [(0, "1/a/02"), (1, "1/b/01")])
def test_failed(index, then):
    run = Bench(graph("a => b => c"))
    run.accept("1/a")
    run.fail("1/a", 3)
    answer = why(run, "1/c")
    assert chain(answer) == [("prerequisite", "1/c"), ("prerequisite", "1/b"), ("failed", "1/a")]
    assert "job 01 on localhost" in root(answer)
    assert root(answer).endswith(": exit code 3")
    assert answer["reasons"][-1]["job"] == "1/a/01"
    take_advice(run, answer, index)
    assert run.live == [then]


def test_failed_submission_gives_the_refusal():
    run = Bench(graph("a"))
    run.step(Refused(run.job("1/a"), "sbatch: invalid partition", "hpc"))
    answer = why(run, "1/a")
    assert chain(answer) == [("failed", "1/a")]
    assert "could not be submitted as job 01 on hpc" in root(answer)
    assert "sbatch: invalid partition" in root(answer)


def test_failure_gives_its_cause_beside_the_code():
    run = Bench(graph("a"))
    run.fail("1/a", 137, "out-of-memory")
    assert root(why(run, "1/a")).endswith("it ran out of memory; exit code 137")


def test_finished():
    run = Bench(cycling("a[-P1] => a", final=40))
    run.finish()
    answer = why_stopped(run, "1/a")
    assert (answer["state"], chain(answer)) == ("succeeded", [("finished", "1/a")])
    assert chain(why_stopped(run)) == [("finished", None)]
    take_advice(run, answer)
    assert run.live == ["1/a/02"]


def test_finished_by_hand_is_not_put_down_to_the_failed_job():
    run = Bench(graph("a => b"))
    run.fail("1/a")
    run.ask(Set(("1/a",)))
    assert root(why(run, "1/a")) == "1/a was set to succeeded"


def test_success_without_a_required_output():
    run = Bench(graph("a:x => b", "[[a]]\n[[[outputs]]]\nx = done"))
    run.succeed("1/a")
    answer = why(run, "1/b")
    assert root(answer).endswith("it is incomplete without: x")
    take_advice(run, answer, 1)
    assert run.states == {"1/b": "preparing"}


def test_held():
    run = Bench(graph("a => b"))
    run.ask(Hold(("1/b",)))
    assert root(why(run, "1/b")) == "1/b will be held when it spawns"
    run.succeed("1/a")
    answer = why(run, "1/b")
    assert chain(answer) == [("held", "1/b")]
    take_advice(run, answer)
    assert run.live == ["1/b/01"]


def test_held_after_a_point():
    run = Bench(cycling("a[-P1] => a"), options=StartOptions(hold_point="1"))
    run.succeed("1/a")
    answer = why(run, "3/a")
    assert "after the hold point, 1" in root(answer)
    take_advice(run, answer)
    run.finish()
    assert run.pool.ending.kind == "completed"


def test_paused():
    run = Bench(graph("a => b"), options=StartOptions(paused=True))
    answer = why(run, "1/b")
    assert chain(answer) == [("prerequisite", "1/b"), ("paused", "1/a")]
    take_advice(run, answer)
    assert run.live == ["1/a/01"]


def test_a_pause_is_told_while_the_job_upstream_still_runs():
    run = Bench(graph("a => b"))
    run.ask(Pause())
    assert chain(why(run, "1/b"))[-1] == ("paused", None)


@pytest.mark.parametrize("task", ["3/a", "9/a"])
def test_runahead(task):
    run = Bench(cycling("a", scheduling="runahead limit = P1", final=9))
    answer = why(run, task)
    assert chain(answer) == [("runahead", task)]
    assert "limit, 2, which moves on when cycle 1 is done with 1/a (preparing)" in root(answer)
    take_advice(run, answer)
    assert f"{task}/01" in run.live


def test_runahead_is_followed_to_what_holds_the_oldest_cycle():
    run = Bench(cycling("a", scheduling="runahead limit = P0"))
    run.fail("1/a")
    assert chain(why(run, "2/a")) == [("runahead", "2/a"), ("failed", "1/a")]


def test_queue():
    run = Bench(graph("a & b & c & d", scheduling="[[queues]]\n[[[default]]]\nlimit = 2"))
    answer = why(run, "1/d")
    assert chain(answer) == [("queue", "1/d")]
    assert root(answer) == (
        '1/d is number 2 of 2 in the queue "default", whose limit of 2 is taken up by 1/a and 1/b'
    )
    take_advice(run, answer)
    assert "1/d/01" in run.live


def test_retry():
    run = Bench(graph("a", "[[a]]\nexecution retry delays = PT10M"))
    run.fail("1/a", 9)
    answer = why(run, "1/a")
    assert chain(answer) == [("retry", "1/a")]
    assert "at 1970-01-01T00:26:40Z (in 10 min)" in root(answer)
    assert "exit code 9" in root(answer)
    take_advice(run, answer)
    assert run.live == ["1/a/02"]


def test_xtrigger_clock():
    run = Bench(graph("@t => a", scheduling=DATED + "[[xtriggers]]\nt = wall_clock(PT2H)"))
    answer = why(run, "1970/a")
    assert answer["reasons"][-1]["kind"] == "xtrigger"
    assert "due at 1970-01-01T02:00:00Z (in 1 h 43 min)" in root(answer)
    assert root(why_stopped(run, "1970/a")) == root(answer)
    take_advice(run, answer)
    assert len(run.live) == 1


def test_xtrigger_function_and_its_error():
    run = Bench(
        cycling("@x => a", scheduling="[[xtriggers]]\nx = echo(p=%(point)s, succeed=False):PT30S")
    )
    run.step(XtriggerReturned(run.of_kind(CallXtrigger)[0].signature, False, error="no route"))
    assert root(why(run, "1/a")) == (
        "1/a waits for @x = echo(p=1, succeed=False), which is called every 30 s;"
        " its last call failed: no route"
    )


def test_sequential_xtrigger_leads_to_the_instance_that_comes_first():
    scheduling = "sequential xtriggers = True\n[[xtriggers]]\nx = echo(p=%(point)s, succeed=False)"
    run = Bench(cycling("@x => a", scheduling=scheduling))
    assert chain(why(run, "3/a")) == [("xtrigger", "3/a"), ("xtrigger", "1/a")]


def test_external_trigger_is_quoted():
    special = '[[special tasks]]\nexternal-trigger = a("it\'s $HOME; here")'
    run = Bench(graph("a", scheduling=special))
    answer = why(run, "1/a")
    assert chain(answer) == [("xtrigger", "1/a")]
    take_advice(run, answer)
    assert run.live == ["1/a/01"]


def test_stop_point_live_and_once_it_is_reached():
    run = Bench(cycling("a"), options=StartOptions(stop_point="1"))
    take_advice(run, why(run, "2/a"))
    assert run.live == ["1/a/01", "2/a/01"]
    assert chain(why(run, "3/a")) == [("stop-point", "3/a")]
    run.finish()
    answer = why_stopped(run, "3/a")
    assert chain(answer)[-1] == ("stop-point", "3/a")
    take_advice(run, answer)
    assert chain(why(run, "3/a")) == [("active", "3/a")]


def test_before_the_start_point():
    run = Bench(cycling("a"), options=StartOptions(start_point="2"))
    answer = why(run, "1/a")
    assert root(answer) == "1/a is before the start point, 2"
    take_advice(run, answer)
    assert "1/a/01" in run.live


def test_expired():
    special = DATED + "[[special tasks]]\nclock-expire = a(PT1M)"
    run = Bench(graph("a:expired?\na => b\nc", scheduling=special))
    answer = why(run, "1970/b")
    assert [kind for kind, _ in chain(answer)] == ["prerequisite", "expired"]
    take_advice(run, answer)
    assert any("/b/" in job for job in run.live)


@pytest.mark.parametrize(("index", "then"), [(0, "1/a/02"), (1, "1/b/01")])
def test_removed(index, then):
    run = Bench(graph("a => b\nc"))
    run.fail("1/a")
    run.ask(Remove(("1/a",)))
    answer = why(run, "1/b")
    assert chain(answer) == [("prerequisite", "1/b"), ("removed", "1/a")]
    assert why(run, "1/a")["state"] == "removed"
    take_advice(run, answer, index)
    assert then in run.live


def test_removed_by_a_suicide_trigger():
    run = Bench(graph("a => !b\nc => b"))
    run.succeed("1/a")
    assert root(why(run, "1/b")).endswith("suicide trigger, set off by 1/a:succeeded")


def test_no_flow_reaches_what_a_start_task_skipped():
    run = Bench(graph("a => b"), options=StartOptions(start_tasks=("1/b",)))
    assert root(why(run, "1/a")).startswith("no flow will reach 1/a")


@pytest.mark.parametrize(
    ("kind", "text", "command"),
    [
        ("resources", "1 full (cores); held by other//1/big", "weir resources"),
        ("drained", "drained: n[1-2] (fan); run: weir undrain 'n[1-2]'", "weir undrain 'n[1-2]'"),
        ("partition-stopped", "stopped; run: weir partition start x", "weir partition start x"),
        ("unsatisfiable", "needs 2 cores; the most is 1", "weir vr flow --yes"),
    ],
)
def test_the_ledgers_reasons_live_and_stopped(kind, text, command):
    run = Bench(graph("a => b", CORES))
    assert "yet to answer" in root(why(run, "1/a"))
    block(run, kind, text)
    assert advised(why(run, "1/b")) == [command]
    live = why(run, "1/b")
    run.ask(Stop())
    for answer in (live, why_stopped(run, "1/b")):
        assert chain(answer)[-1] == (kind, "1/a")
        assert text.partition("; run")[0] in root(answer)


def test_the_same_answer_from_the_ledger_is_no_activity():
    run = Bench(graph("a", CORES))
    block(run, "resources", "full")
    written = run.store.rows_written
    block(run, "resources", "full")
    assert run.store.rows_written == written


@pytest.mark.parametrize(
    ("kind", "text"), [("unreachable", "hpc1: no route to host"), ("runner", "PENDING (Priority)")]
)
def test_what_the_host_or_the_batch_system_says(kind, text):
    run = Bench(graph("a => b"))
    run.accept("1/a")
    run.step(Remark(run.job("1/a"), kind, text))
    answer = why(run, "1/b")
    assert chain(answer)[-1] == (kind, "1/a")
    assert root(answer).endswith(text)
    assert root(why_stopped(run, "1/b")).endswith(text)


@pytest.mark.parametrize("paused", [False, True])
def test_stopped(paused):
    run = Bench(graph("a => b"))
    run.ask(Stop())
    if paused:
        run.ask(Pause())
    run.succeed("1/a")
    answer = why_stopped(run, "1/b")
    assert root(answer) == "1/b is ready, but the run has stopped: it was asked to stop"
    take_advice(run, answer)
    assert run.live == ["1/b/01"]


def test_a_scheduler_that_died_knows_only_what_it_last_heard():
    run = Bench(graph("a"))
    run.start("1/a")
    answer = why_stopped(run, "1/a")
    assert "was running as job 01 when the scheduler last heard" in root(answer)
    assert advised(answer) == ["weir play flow"]


def test_a_run_that_died_paused_is_told_that_it_restarts_so():
    run = Bench(graph("a"), options=StartOptions(paused=True))
    [advice] = why_stopped(run, "1/a")["advice"]
    assert advice["command"] == "weir play flow" and "restarts paused" in advice["purpose"]


def test_advice_for_a_run_that_aborts_at_a_stall_keeps_it_from_aborting_again():
    run = Bench("[[events]]\nstall timeout = PT0S\n" + graph("a"))
    run.fail("1/a")
    run.wait(1)
    assert run.pool.ending.kind == "aborted"
    answer = why_stopped(run)
    assert advised(answer)[0] == (
        "weir play flow --pause && weir trigger flow//1/a && weir play flow"
    )
