"""The same API for asyncio."""

import asyncio

import pytest

from tests.support.live import definition
from workflow.client import AsyncRun, NoMatch, NotRunning


def test_a_run_is_driven_from_start_to_end(weir):
    source = weir.source(definition("a => b"))

    async def drive():
        run = await AsyncRun.install(source, run_name="trial")

        async def follow():
            return [event async for event in run.events(follow=True)]

        following = asyncio.create_task(follow())
        await run.play(paused=True)
        held, triggered = await asyncio.gather(run.hold("1/b"), run.trigger("1/a"))
        assert (held.changed, triggered.changed) == (("1/b",), ("1/a",))
        finish = await run.wait("1/a", "finish")
        assert finish.request == triggered.request
        status = await run.status()
        assert (status.workflow, status.state) == ("flow/trial", "paused")
        assert [(task.id, task.held) for task in status.tasks] == [("1/b", True)]
        assert (await run.plan()).changed == ()
        with pytest.raises(NoMatch):
            await run.release("1/zebra")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(run.wait("1/b", "start"), 0.01)
        await run.release_all()
        await run.resume()
        await run.wait_stopped()
        assert [job.state for job in await run.jobs()] == ["succeeded", "succeeded"]
        assert await following == [event async for event in run.events()]
        with pytest.raises(NotRunning):
            await run.pause()

    asyncio.run(asyncio.wait_for(drive(), 90))
