import asyncio

import pytest

from platforms.model import JobId, Started
from workflow.base.commands import Pause
from workflow.pool.model.messages import ClockStepped, NoticeHandled, Request
from workflow.scheduler import inbox as module
from workflow.scheduler.inbox import BATCH, Inbox


def flooded():
    inbox = Inbox()
    for number in range(BATCH + 1):
        inbox.put(NoticeHandled(str(number)))
    return inbox


def test_a_request_does_not_wait_behind_a_flood_of_reports():
    inbox, request = flooded(), Request("r", Pause())
    inbox.put_request(request)
    batch = asyncio.run(inbox.take(None))
    assert (len(batch), batch[-1]) == (BATCH + 1, request)


def test_committed_waits_for_the_batch_that_holds_the_last_report():
    async def scenario():
        inbox = flooded()
        waiter = asyncio.create_task(inbox.committed())
        await inbox.take(None)
        inbox.mark_committed()
        await inbox.take(None)
        assert not waiter.done()
        inbox.mark_committed()
        await waiter

    asyncio.run(scenario())


def test_what_will_never_be_committed_is_never_said_to_be():
    async def scenario():
        inbox = flooded()
        waiter = asyncio.create_task(inbox.committed())
        await inbox.take(None)
        inbox.close()
        await waiter

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(scenario())


@pytest.mark.parametrize("seconds", [-3600.0, 3600.0])
def test_a_step_of_the_clock_ends_a_sleep_and_is_told_once(monkeypatch, seconds):
    monkeypatch.setattr(module, "LONGEST_SLEEP_SECONDS", 0.001)
    steps = []

    async def scenario():
        inbox = Inbox(lambda: sum(steps), lambda: 0.0)
        asyncio.get_running_loop().call_soon(steps.append, seconds)
        assert await inbox.take(until=86_400.0) == [ClockStepped(seconds)]
        assert await inbox.take(until=seconds) == []

    asyncio.run(scenario())


def test_a_start_waits_for_other_news_but_not_for_ever(monkeypatch):
    job = JobId("1", "a", 1)
    started, other = Started(job, 1, 0.0), NoticeHandled("n")

    async def scenario():
        inbox = Inbox()
        inbox.put(started)
        assert await inbox.take(None) == [started]
        monkeypatch.setattr(module, "LINGER_SECONDS", 3600)
        inbox.put(started)
        taking = asyncio.create_task(inbox.take(None))
        for _ in range(5):
            await asyncio.sleep(0)
        inbox.put(other)
        assert await taking == [started, other]
        inbox.put(started)
        waiter = asyncio.create_task(inbox.committed())
        assert await inbox.take(None) == [started]
        inbox.mark_committed()
        await waiter

    asyncio.run(scenario())
