"""A worker process that is started ahead, since a run's first rows wait for its families."""

import asyncio
from contextlib import suppress

from workflow.base.errors import WeirError
from workflow.client.live import definitions
from workflow.client.live.worker import WorkerProcess

# Starting the next one at once would slow the run that has just been opened.
_REST_SECONDS = 5.0


class SpareWorker:
    def __init__(self) -> None:
        self._worker = WorkerProcess()
        self._was_taken = asyncio.Event()

    def take(self) -> WorkerProcess:
        """It is then the caller's to close."""
        worker, self._worker = self._worker, WorkerProcess()
        self._was_taken.set()
        return worker

    async def keep_ready(self) -> None:
        """Until it is cancelled."""
        try:
            while True:
                self._was_taken.clear()
                # Whoever takes it meets any error again, and says what it is.
                with suppress(WeirError, OSError):
                    await self._worker.call(definitions.import_parser)
                await self._was_taken.wait()
                await asyncio.sleep(_REST_SECONDS)
        finally:
            self._worker.close()
