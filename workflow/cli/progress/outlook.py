"""How much of the run is left and when it should end, worked out in another process."""

from __future__ import annotations

import threading
import time
from contextlib import suppress

from workflow.base.errors import WeirError
from workflow.base.time_text import span
from workflow.client import Estimate, Run
from workflow.client.forecast.wording import nearest_deadline_text, progress_text
from workflow.client.live.progress import Estimates

# After each estimate it rests this many times as long as that took.
_REST_FACTOR = 10.0


class Outlook:
    """A run that is over within `every` seconds has no estimate made."""

    def __init__(self, run: Run, every: float) -> None:
        self.latest: Estimate | None = None
        self._every = every
        self._estimates = Estimates(run)
        self._ended = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._keep_estimating, daemon=True).start()

    def close(self) -> None:
        self._ended.set()
        self._estimates.close()

    def _keep_estimating(self) -> None:
        rest = self._every
        while not self._ended.wait(rest):
            began = time.monotonic()
            # The run matters more than its commentary.
            with suppress(WeirError, OSError):
                self.latest = self._estimates.make()
            rest = max(self._every, _REST_FACTOR * (time.monotonic() - began))


def outlook_text(found: Estimate | None) -> str:
    """As in `2 of 8 cycles done, up to 30 tasks left; should end in 4 min`."""
    if found is None or found.finished:
        return ""
    parts = [progress_text(found)]
    if found.expected is not None:
        what = f"{found.task} should finish" if found.task else "should end"
        parts.append(f"{what} in {span(found.expected - time.time())}")
    if text := nearest_deadline_text(found):
        parts.append(f"deadline of {text}")
    return "; ".join(filter(None, parts))
