"""Between a grant and its job's submission, the ledger must record whose grant it is.

The pool, the ledger and the dispatcher are real. The test is the main loop, so it can stop there.
"""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from platforms.model import FreeGrant
from platforms.resources.layout import LedgerPaths
from tests.support.engine import flow, lines, ran
from tests.support.ledger import Scheduler, ask, granted, lab
from tests.support.pool import Bench
from tests.support.waiting import PATIENCE_SECONDS
from workflow.base.commands import Kill
from workflow.pool.model.messages import Submit
from workflow.rundir.paths import RunDir
from workflow.scheduler.broker import RequestBroker
from workflow.scheduler.effects.reference import ReferenceLog
from workflow.scheduler.effects.runner import Effects
from workflow.scheduler.inbox import Inbox
from workflow.scheduler.run_config import RunConfig

SITE = """
    [platforms]
        [[lab]]
            hosts = localhost
            install target = localhost
            epilog = echo $CYLC_TASK_JOB >> ~/epilogs
            [[[nodes]]]
                [[[[rack]]]]
                    hosts = localhost
                    cores = 4
"""


class ByHand:
    def __init__(self, bench, run):
        self.bench = bench
        self.inbox = Inbox()
        config = RunConfig(run, bench.pool.definition, 0)
        broker = RequestBroker(bench.pool, bench.context, self.inbox)
        reference = ReferenceLog(run, False, pytest.fail)
        self.effects = Effects(config, bench.context, self.inbox, broker, reference, restart=True)

    async def __aenter__(self):
        await self.effects.open()
        return self

    async def __aexit__(self, *_):
        await self.effects.close()

    async def until(self, condition):
        """Returns the effects of the step that fulfils it, which are not started."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                effects = self.bench.step(*await self.inbox.take(None))
                self.inbox.mark_committed()
                if condition():
                    return effects
                self.effects.start(effects)

    async def until_granted(self):
        self.effects.start(self.bench.effects)
        return await self.until(lambda: self.bench.of_kind(Submit))


@pytest.fixture
def run(weir):
    run = RunDir("flow", weir.root / "flow")
    run.create()
    return run


@pytest.fixture
def bench():
    runtime = "platform = lab\n[[[resources]]]\ncores = 4"
    return Bench(flow("a", runtime, "[[events]]\nstall timeout = PT1H"), SITE)


def test_a_kill_is_answered_while_the_ledger_is_locked_and_the_job_never_runs(weir, run, bench):
    async def scenario():
        async with ByHand(bench, run) as loop:
            submission = await loop.until_granted()
            with closing(sqlite3.connect(LedgerPaths(weir.root).database, timeout=60)) as other:
                other.execute("BEGIN IMMEDIATE")
                loop.effects.start(submission)
                await asyncio.sleep(0)
                loop.effects.start(bench.step(bench.request(Kill(("1/a",)))))
                loop.effects.start(await loop.until(lambda: bench.reply_to("r1")))
                assert "free" not in bench.events("1/a")
            await loop.until(lambda: "free" in bench.events("1/a"))

    asyncio.run(scenario())
    assert bench.reply_to("r1").changed == ("1/a",)
    assert (bench.states, bench.task("1/a").held) == ({"1/a": "submit-failed"}, True)
    assert (list(run.job_logs.glob("*/*/*/job")), lines(weir.home / "epilogs")) == ([], [])
    assert "y" in granted(Scheduler(weir.root, "other", [lab("localhost")])(ask("y", cores=4)))


def test_a_grant_that_went_to_another_run_sends_no_job_and_the_task_asks_again(weir, run, bench):
    async def scenario():
        async with ByHand(bench, run) as loop:
            await loop.until_granted()
        other = Scheduler(weir.root, "other", [lab("localhost")])
        other.run(ask("y", cores=4))
        restarting = bench.restart()
        async with ByHand(bench, run) as loop:
            loop.effects.start(restarting)
            loop.effects.start(await loop.until(lambda: bench.task("1/a").blocked))
            assert not list(run.job_logs.glob("*/*/*/job"))
            other(FreeGrant("y"))
            await loop.until(lambda: bench.pool.ending)

    asyncio.run(scenario())
    assert (bench.pool.ending.kind, ran(run)) == ("completed", ["1/a/02"])
    assert lines(weir.home / "epilogs") == ["1/a/02"]
    assert [row.try_number for row in bench.store.jobs.values()] == [1, 1]
