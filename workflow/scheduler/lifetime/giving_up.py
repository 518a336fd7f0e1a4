"""Tell a run's handlers and mail that it has been given up. Nothing is committed, or submitted."""

from __future__ import annotations

from dataclasses import replace

from workflow.base.states import Ending
from workflow.pool.model.messages import Shutdown
from workflow.rundir.paths import RunDir
from workflow.scheduler.broker import RequestBroker
from workflow.scheduler.effects.reference import ReferenceLog
from workflow.scheduler.effects.runner import Effects
from workflow.scheduler.inbox import Inbox
from workflow.scheduler.run_config import RunConfig
from workflow.store.restore import stopped_pool


async def announce_giving_up(run: RunDir, death: str, reason: str) -> None:
    """As an abort, after the last death if there was one."""
    with stopped_pool(run) as pool:
        inbox, config = Inbox(), RunConfig(run, pool.definition, 0)
        broker = RequestBroker(pool, pool.context, inbox)
        # No commit will come, for which a mail's explanation would wait.
        broker.close()
        reference = ReferenceLog(run, False, lambda _: None)
        effects = Effects(config, pool.context, inbox, broker, reference, True)
        try:
            notices = [*(pool.death_notices(death) if death else ()), *pool.abort_notices(reason)]
            # The mailer tells notices apart by their IDs.
            effects.start(replace(each, id=str(number)) for number, each in enumerate(notices))
            await effects.finish(Shutdown(Ending.ABORTED, reason))
        finally:
            await effects.close()
            inbox.close()
