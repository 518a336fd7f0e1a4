"""The live view, against real schedulers."""

import asyncio
import json
import os
import signal
from contextlib import aclosing

import pytest

from tests.support import live
from tests.support.waiting import PATIENCE_SECONDS
from workflow.client import AsyncRun, LiveView, Subject, WeirError

FAMILY = "[[FAM]]\n[[a, b]]\ninherit = FAM, GATED"
CYCLES = "cycling mode = integer\nfinal cycle point = 9\n[[graph]]\nP1 = b[-P1] => a => b"


async def until(view, condition):
    """Looks only when the view says that something has changed."""
    async with asyncio.timeout(PATIENCE_SECONDS), aclosing(view.changes()) as changes:
        async for _ in changes:
            if condition():
                return


def shown(tree):
    return [(row.subject.id, row.state) for row in tree.rows(0, 100)]


async def test_each_tree_follows_the_run_with_its_own_folds_and_filter(weir):
    run = live.start(weir, "FAM:succeed-all => c", FAMILY)
    async with LiveView(AsyncRun("flow")) as view:
        whole, folded, filtered = view.tree(), view.tree(), view.tree()
        groups = [("*", None), ("1", None), ("1/FAM", None)]
        await until(view, lambda: shown(whole) == [*groups, ("1/a", "running"), ("1/b", "running")])
        family = Subject("1", family="FAM")
        folded.set_open(family, False)
        filtered.filter = ":succeeded"
        run.finish("a")
        await until(view, lambda: view.row(Subject("1", "c")))
        assert shown(folded) == [*groups, ("1/c", "waiting")]
        assert shown(filtered) == [*groups, ("1/a", "succeeded")]
        assert filtered.matching(family) == [Subject("1", "a")]
        assert view.row(family).counts == {"running": 1, "succeeded": 1}
        assert [row.subject.id for row in whole.rows(3, 2)] == ["1/a", "1/b"]
        assert whole.rows(-5, 3) == whole.rows(0, -1) == whole.rows(99, 1) == []

        sent = json.loads(json.dumps(whole.rows(3, 1)[0].to_json()))
        assert (sent["subject"]["task"], sent["job"]["exit_code"]) == ("a", 0)
        assert "1/b has been running" in (await view.why(Subject("1", "c"))).reasons[-1].message
        run.finish("b")
        await until(view, lambda: view.status.can_start)
        assert (view.status.state, view.status.note) == ("stopped", "it has completed")


async def test_a_stopped_run_has_its_last_cycles_its_history_and_its_graph(weir):
    live.start(weir, "", "[[root]]\nrun mode = skip", CYCLES).until_stopped()
    async with LiveView(AsyncRun("flow")) as view:
        await until(view, lambda: view.status.is_loaded)
        assert view.cycles == ["7", "8", "9"]
        assert view.row(Subject("2", "a")) is None
        rows = await view.history(["b", "nonesuch"], cycles=2, before="4")
        assert [(row.subject.id, row.job.state) for row in rows] == [
            ("3/b", "succeeded"),
            ("2/b", "succeeded"),
        ]
        with pytest.raises(WeirError, match='no cycle "44"'):
            await view.history(["b"], before="44")
        upstream, downstream = await view.neighbours(Subject("2", "a"))
        assert [(each.subject.id, each.state) for each in (*upstream, *downstream)] == [
            ("1/b", "succeeded"),
            ("2/b", "succeeded"),
        ]
        assert [job.id for job in await view.jobs(Subject("2", "a"))] == ["2/a/01"]
        assert (await view.why()).state == "stopped"
        async with aclosing(view.events(Subject("2"), last=3)) as batches:
            latest = await anext(batches)
        assert latest == list(live.Live("flow").events("2"))[-3:]


async def test_events_logs_and_earlier_jobs_come_as_they_happen(weir):
    runtime = """
        [[a]]
            inherit = GATED
            execution retry delays = PT0S
            pre-script = echo "try $CYLC_TASK_TRY_NUMBER" >&2
    """
    run, task = live.start(weir, "a", runtime), Subject("1", "a")
    run.until("1/a", "start")
    async with LiveView(AsyncRun("flow")) as view, asyncio.timeout(PATIENCE_SECONDS):
        async with aclosing(view.events(task)) as batches:
            seen = await anext(batches)
            run.finish("a", status=3)
            while ("start", 2) not in [(event.name, event.submit) for event in seen]:
                seen += await anext(batches)
        assert seen == list(run.events("1/a"))[: len(seen)]
        text = ""
        async with aclosing(view.log(task, "job.err")) as pieces:
            while "try 2\n" not in text:
                text += await anext(pieces)
        assert "try 1" in await view.stderr(Subject("1", "a", 1))
        with pytest.raises(WeirError, match="not a file in the log folder"):
            await anext(view.log(task, "../../../../flow.cylc"))
    async with LiveView(AsyncRun("flow")) as view:
        tree = view.tree()
        await until(view, lambda: view.row(task))
        tree.set_open(task, True)

        def jobs():
            return [row for row in tree.rows(0, 100) if row.subject.submit]

        await until(view, lambda: jobs() and all(row.job for row in jobs()))
        assert [(row.subject.submit, row.job.exit_code) for row in jobs()] == [(2, None), (1, 3)]


async def test_it_outlasts_a_frozen_scheduler_a_crash_and_a_restart(weir):
    run, task = live.start(weir, "a & b", FAMILY), Subject("1", "a")
    async with LiveView(AsyncRun("flow"), silence=3) as view:
        tree = view.tree()
        await until(view, lambda: ("1/a", "running") in shown(tree))
        tree.select(task)
        os.kill(weir.scheduler_pid(), signal.SIGSTOP)
        await until(view, lambda: "no answer" in view.status.note)
        assert (view.status.state, view.status.can_start) == ("disconnected", False)
        assert (await view.why(task)).state == "running"
        weir.crash()
        await until(view, lambda: view.status.note == "its scheduler died")
        run.finish("a")
        run.play()
        await until(view, lambda: ("1/a", "succeeded") in shown(tree))
        assert (view.status.state, tree.selected) == ("running", task)


async def test_changes_end_with_the_view(weir):
    weir.install(live.definition("a"))
    async with LiveView(AsyncRun("flow")) as view:
        changes = view.changes()
        assert (await anext(changes)).state is None
        await until(view, lambda: view.status.note == "it has not been started")
    assert [status async for status in changes] == []
    with pytest.raises(WeirError, match="not open"):
        await anext(view.changes())
