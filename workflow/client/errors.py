"""The ways in which a scheduler can fail to answer."""

from workflow.base.errors import WeirError
from workflow.rundir.paths import RunDir


class NotRunning(WeirError):
    """The run has no scheduler. Nothing was sent."""

    def __init__(self, run: RunDir, *, called_off: bool = False) -> None:
        said = f"{run.id} is not running" + ", and will not be revived" * called_off
        super().__init__(f"{said}\n  start it with `weir play {run.id}`")


class Disconnected(WeirError):
    """The scheduler could not be reached, or went away. A command may have been applied."""


class TimedOut(Disconnected):
    """The scheduler did not answer in time. A command may still be applied."""
