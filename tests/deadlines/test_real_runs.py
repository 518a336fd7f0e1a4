"""Deadlines and estimates in real runs: the commands, the terminal UI, handlers and mail."""

import os
import pty
import re
import select
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.engine import events, flow, lines
from tests.support.smtp import MailServer
from tests.support.system import Gate, until_completed
from tests.support.tui import open_ui
from tests.support.waiting import PATIENCE_SECONDS, wait_until
from workflow.client import NeverHappened, Run

HOUR = 3600
TELL = 'handlers = echo %(event)s %(id)s >>"$HOME/told"\nhandler events = late, at-risk, overdue'


def cycle_at(when):
    return time.strftime("%Y%m%dT%H%MZ", time.gmtime(when))


def told(weir):
    return sorted(lines(weir.home / "told"))


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path / "gate")


def after_a_slow_run(weir, gate):
    """Returns the source and its first cycle. In `flow/run1`, `model` took two hours."""
    cycle = cycle_at(time.time())
    runtime = f"""
        [[model]]
        script = [[ $CYLC_WORKFLOW_ID == */run1 ]] || {{ {gate.wait}; }}
        [[products]]
        [[[events]]]
        deadline offset = PT1H
        {TELL}
    """
    scheduling = f"initial cycle point = {cycle}\nfinal cycle point = +P2D\nrunahead limit = P0"
    source = weir.source(flow("P1D = model => products", runtime, "UTC mode = True", scheduling))
    weir("vip", source, "--no-detach", f"--stop-cycle-point={cycle}")
    with closing(sqlite3.connect(weir.run_dir("flow/run1").database)) as database, database:
        for name, seconds in (("model", 2 * HOUR), ("products", 600)):
            query = (
                "UPDATE jobs SET prepared_at = 0, started_at = 0, finished_at = ? WHERE name = ?"
            )
            database.execute(query, (seconds, name))
    assert told(weir) == []
    return source, cycle


@pytest.mark.long
async def test_an_earlier_run_s_history_puts_a_task_at_risk_once_and_shows_everywhere(weir, gate):
    source, cycle = after_a_slow_run(weir, gate)
    model, products = f"{cycle}/model", f"{cycle}/products"
    weir("vip", source)
    run = Run("flow/run2")
    started_at = run.wait(model, "start", timeout=120) and run.jobs(model)[0].started_at
    wait_until(lambda: told(weir) == [f"at-risk {products}"], "the at-risk handler")

    found = weir.json("eta", f"flow//{products}")
    assert (found["task"], found["path"]) == (products, [model, products])
    assert found["expected"] == pytest.approx(started_at + 2 * HOUR + 600, abs=1)
    assert found["blocked_by"] is None and found["deadline"] < started_at + HOUR
    whole = run.eta()
    assert whole.expected == pytest.approx(started_at + 3 * (2 * HOUR + 600), abs=1)
    assert (whole.cycles_done, whole.cycles, whole.tasks_left) == (0, 3, 6)
    late = r"1 h 1\d min late"
    assert re.search(rf"{products} .* {late}", weir("eta", "flow").stdout)
    status = weir("status", "flow").stdout
    assert re.search(rf"{model} +running .* 2 h +\d+ s +in (2 h|1 h 5\d min)", status)
    assert f"1 task expected to miss a deadline: {products}" in status
    why = weir("why", f"flow//{products}").stdout
    assert re.search(rf"usually:? +10 min\n.*expected.*in 2 h.*\n.*deadline.*{late}", why)
    async with open_ui("flow/run2") as ui:
        await ui.see("model +running", "expected .*in 6 h", f"deadline +{products}: {late}")
        await ui.select("model")
        await ui.see("usually +2 h", r"waited +\d+ s", "expected .*in 1 h 5")

    run.hold(products)
    blocked = run.eta(products)
    assert (blocked.expected, blocked.blocked_by) == (None, products)
    assert blocked.earliest == pytest.approx(found["expected"], abs=1)
    weir.crash("flow/run2")
    assert run.eta(model).assumes_restart
    weir("play", "flow")
    wait_until(lambda: run.deadlines().at_risk[0].blocked_by, "an estimate after the restart")
    run.release(products)
    gate.open()
    until_completed(weir, weir.run_dir("flow/run2"))
    assert told(weir) == [f"at-risk {products}"]


@pytest.mark.long
def test_the_progress_of_weir_run_counts_cycles_that_have_not_begun(weir, gate):
    source, cycle = after_a_slow_run(weir, gate)
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "200", "NO_COLOR": "1"}
    child = weir.spawn("run", source, stdin=theirs, stdout=theirs, stderr=theirs, env=env)
    shown = bytearray()

    def shows(pattern):
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 1 << 16))
        return re.search(pattern, shown.decode(errors="replace"))

    outlook = (
        r"0 of 3 cycles done, up to 6 tasks left; should end in 6 h \d+ min;"
        rf" deadline of {cycle}/products: 1 h 1\d min late"
    )
    wait_until(lambda: shows(outlook) and shows(r"model/01.*\(usually 2:00:00\)"), "the outlook")
    gate.open()
    wait_until(lambda: shows("") and child.poll() is not None, "the run to end")
    os.close(ours)
    os.close(theirs)
    assert child.returncode == 0


def test_a_backlog_is_one_mail_and_each_handler_is_called_once_across_a_restart(weir, gate):
    runtime = f"""
        [[model]]
        script = {gate.wait}
        [[products]]
        [[[events]]]
        late offset = PT1H
        deadline offset = PT2H
        mail events = overdue
        {TELL}
    """
    scheduling = "initial cycle point = 20200101T00Z\nfinal cycle point = +P11D"
    graph = "P1D = model[-P1D] => model => products"
    tasks = [f"202001{day:02d}T0000Z/products" for day in range(1, 13)]
    owed = sorted(f"{event} {task}" for task in tasks for event in ("late", "overdue"))
    with MailServer() as server:
        weir.site(f"[scheduler]\n[[mail]]\nsmtp = {server.address}\nto = ops@example.invalid")
        run = weir.start(flow(graph, runtime, "UTC mode = True", scheduling))
        wait_until(lambda: told(weir) and server.received, "the first alerts")
        weir("stop", "flow", "--now")
        weir.wait_stopped()
        weir("play", "flow")
        wait_until(lambda: len(told(weir)) >= len(owed), "the rest")
        assert [each.task for each in Run(run).deadlines().overdue] == tasks
        assert not events(run, task=tasks[0], name="spawn")
        gate.open()
        until_completed(weir, run)
    assert told(weir) == owed
    [(_, mail)] = server.received
    assert [task for task in tasks if task not in mail.get_content()] == []
    assert Run(run).deadlines().overdue == ()


def test_an_alert_can_be_waited_for_by_its_name(weir):
    runtime = "[[a]]\n[[[events]]]\nlate offset = PT1M\ndeadline offset = PT1H"
    scheduling = f"initial cycle point = {cycle_at(time.time() - 2 * HOUR)}"
    run = Run(weir.start(flow("R1 = a", runtime, "UTC mode = True", scheduling), "--pause"))
    for name in ("overdue", "late"):
        event = run.wait("*/a", name, timeout=PATIENCE_SECONDS)
        assert (event.name, event.context["type"]) == ("exception", name)
    with pytest.raises(NeverHappened, match='no "at-risk" event'):
        run.wait(None, "at-risk", timeout=0)
