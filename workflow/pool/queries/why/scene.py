"""The run that a question is about, and the commands that act on it."""

from __future__ import annotations

import shlex
from functools import cached_property

from workflow.cycling.model import Point
from workflow.pool.gates import Gate
from workflow.pool.queries.why.model import Advice, Spot
from workflow.pool.state import State
from workflow.pool.task import Record

# A restarted run that gives up sooner than this could be gone before the next command.
_SAFE_TIMEOUT_SECONDS = 60.0


class Scene:
    """It lasts for one question. `live` is False for a pool that was read from a database."""

    def __init__(self, state: State, now: float, live: bool) -> None:
        self.state = state
        self.now = now
        self.live = live
        self.workflow = state.context.workflow_id
        # The gates of tasks outside the pool, shared as those in the pool are.
        self.views: dict[object, Gate] = {}
        # Inputs and rows that have been read, for the trace's budget.
        self.cost = 0

    @cached_property
    def stop_point(self) -> Point | None:
        """The one in force or, since reaching it clears it, the one that ended the run."""
        reached = self.state.controls.reached_stop_point
        return self.state.stop_point if reached is None else reached

    def id_of(self, spot: Spot) -> str:
        return f"{self.state.label(spot.point)}/{spot.name}"

    def record(self, spot: Spot) -> Record | None:
        return self.state.history.record(spot.point, spot.name)

    def command(self, verb: str, task: str | None = None, *rest: str) -> str:
        target = f"{self.workflow}//{task}" if task else self.workflow
        return shlex.join(("weir", verb, target, *rest))

    def steer(self, purpose: str, verb: str, task: str | None = None, *rest: str) -> Advice:
        """A command that needs a scheduler, with what it takes to have one."""
        command = self.command(verb, task, *rest)
        if self.live and not self.state.ending:
            return Advice(purpose, command)
        play = self.command("play")
        if self.state.controls.paused or self._gives_up_soon:
            return Advice(purpose, f"{play} --pause && {command} && {play}")
        return Advice(purpose, f"{play} && {command}")

    def play(self, purpose: str) -> Advice:
        play = self.command("play")
        # A run that was paused when it stopped is paused when it restarts.
        twice = self.state.controls.paused and not self.live
        return Advice(purpose, f"{play} && {play}" if twice else play)

    @property
    def _gives_up_soon(self) -> bool:
        events = self.state.definition.settings["scheduler"]["events"]
        timeouts = (events["stall timeout"], events["restart timeout"])
        return any(each is not None and each < _SAFE_TIMEOUT_SECONDS for each in timeouts)
