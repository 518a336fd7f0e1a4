import asyncio

import pytest

from workflow.pool.commands import Pause
from workflow.pool.messages import NoticeHandled, Request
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
        inbox.settle()
        await inbox.take(None)
        assert not waiter.done()
        inbox.settle()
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


def test_a_deadline_follows_a_clock_that_steps(monkeypatch, caplog):
    monkeypatch.setattr(module, "LONGEST_SLEEP_SECONDS", 0.001)
    # Back an hour, and then past the deadline, which is a day away.
    readings = [0.0, 0.0, -3600.0, -3600.0]

    def clock():
        return readings.pop(0) if readings else 90_000.0

    assert asyncio.run(Inbox(clock).take(until=86_400.0)) == []
    assert readings == []
    assert "the clock has stepped by +" in caplog.text
