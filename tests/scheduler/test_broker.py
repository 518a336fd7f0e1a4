import asyncio
from contextlib import suppress

import pytest

from tests.support.engine import flow
from tests.support.rows import commit
from workflow.base.errors import WeirError
from workflow.base.queries import PingQuery
from workflow.definition.build import definition_from_text
from workflow.definition.site import site_from_text
from workflow.pool.model.messages import RunContext
from workflow.pool.pool import Pool
from workflow.scheduler.broker import RequestBroker
from workflow.scheduler.inbox import Inbox
from workflow.store.reader import Reader


@pytest.fixture
def broker(tmp_path):
    commit(tmp_path / "db")
    context = RunContext("flow", "flow", str(tmp_path), "uuid", "user", "host")
    definition = definition_from_text(flow("a"), site=site_from_text(""))
    with Reader(tmp_path / "db") as reader:
        yield RequestBroker(Pool(definition, context, reader), context, Inbox())


async def ask_during_commit(broker, fails):
    with suppress(OSError), broker.committing():
        question = asyncio.create_task(broker.query(PingQuery()))
        await asyncio.sleep(0)
        assert not question.done()
        if fails:
            raise OSError
    broker.close()
    return await question


def test_a_query_waits_for_the_commit(broker):
    assert asyncio.run(ask_during_commit(broker, fails=False))["workflow"] == "flow"


def test_a_pool_whose_commit_failed_answers_nothing(broker):
    with pytest.raises(WeirError, match="is exiting"):
        asyncio.run(ask_during_commit(broker, fails=True))
