"""A scheduler's hold on its run, for the work that goes on between its commits.

A scheduler that was frozen may wake to find that another has its run. So whatever would change
something outside the process asks first.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple


class Tenure(NamedTuple):
    """The defaults suit a command, which holds no run."""

    holds: Callable[[], bool] = lambda: True
    # The other machines on which the run has had a scheduler.
    earlier_hosts: tuple[str, ...] = ()
    # The machine that has the scheduler of the run in a folder, if it may have one.
    host_of: Callable[[str], str | None] = lambda _: None

    def require(self) -> None:
        """Cancel the calling task if the run is lost. Unlike an error, nothing tries that again."""
        if not self.holds():
            from asyncio import CancelledError

            raise CancelledError
