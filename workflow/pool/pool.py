"""The task pool: stimuli in, changes and effects out. It has no I/O, clock or randomness.

The caller commits each step's changes before it starts that step's effects or takes another step.
"""

from collections.abc import Iterable

from platforms.model import Answer as LedgerAnswer
from platforms.model import Routed
from workflow.definition.model import Definition
from workflow.pool import (
    clock,
    ending,
    notices,
    reports,
    requests,
    settling,
    starting,
    xtriggers,
)
from workflow.pool.answers import Answer
from workflow.pool.interventions.reload import reload
from workflow.pool.model.messages import (
    ClockStepped,
    Ending,
    Fault,
    NoticeHandled,
    Reload,
    Reply,
    Request,
    RunContext,
    StartOptions,
    Step,
    Stimulus,
    XtriggerReturned,
)
from workflow.pool.model.rows import Archive, Stored
from workflow.pool.state import State


class Pool:
    """With `stored`, `definition` is the one that was stored with it."""

    def __init__(
        self,
        definition: Definition,
        context: RunContext,
        archive: Archive,
        stored: Stored | None = None,
    ) -> None:
        self.state = State(definition, context, archive, stored)
        self._restarted = stored is not None and stored.last_seq > 0
        self._busy = False
        # One that is never started only answers queries about a stopped run.
        self.started = False
        if stored is not None:
            starting.restore(self.state, stored)

    @property
    def definition(self) -> Definition:
        return self.state.definition

    @property
    def version(self) -> int:
        return self.state.controls.version

    @property
    def ending(self) -> Ending | None:
        return self.state.ending

    @property
    def condition(self) -> str:
        state = self.state
        if state.stopping or state.ending:
            return "stopping"
        return "paused" if state.controls.paused else "stalled" if state.stalled else "running"

    @property
    def next_deadline(self) -> float | None:
        """When to call `handle` even if nothing has happened. In the past while work is left."""
        if self.state.ending:
            return None
        return 0.0 if self._busy else self.state.timers.earliest()

    def start(self, options: StartOptions, now: float, edited: Definition | None = None) -> Step:
        """At a restart, `edited` is applied as a reload. Raises WeirError for what cannot be."""
        state = self.state
        state.journal.now = now
        self.started = True
        starting.greet(state, self._restarted)
        if self._restarted:
            starting.pick_up(state)
            if edited is not None:
                settling.finish_walks(state)
                reload(state, Reload(edited), Answer(""))
            starting.apply_options(state, options)
            if not state.history.active and not state.jobs and not state.walks:
                ending.set_timeout(state, "restart timeout")
        else:
            starting.cold_start(state, options)
        ending.set_timeout(state, "workflow timeout")
        ending.set_timeout(state, "inactivity timeout")
        return self._finish_step()

    def handle(self, stimuli: Iterable[Stimulus], now: float) -> Step:
        state = self.state
        state.journal.now = now
        for cycle in state.history.evict():
            for gate in cycle.gates.values():
                state.gates.drop(gate)
        if state.ending:
            for stimulus in stimuli:
                self._receive_after_end(stimulus)
            return state.journal.take()
        for stimulus in stimuli:
            if isinstance(stimulus, Request):
                self._request(stimulus)
            elif isinstance(stimulus, XtriggerReturned):
                xtriggers.returned(state, stimulus)
            elif isinstance(stimulus, NoticeHandled):
                notices.handled(state, stimulus)
            elif isinstance(stimulus, LedgerAnswer):
                state.ledger_answers.append(stimulus)
            elif isinstance(stimulus, ClockStepped):
                clock.stepped(state, stimulus.seconds)
            elif isinstance(stimulus, Fault):
                state.abort_reason = stimulus.reason
            else:
                reports.receive(state, stimulus)
        return self._finish_step()

    def _request(self, request: Request) -> None:
        state = self.state
        # A command must see the consequences of the reports that came before it.
        settling.settle(state, launch=False)
        if requests.rewrites_history(request.command) and (state.walks or state.deferred):
            state.deferred.append(request)
        else:
            self._carry_out(request)

    def _carry_out(self, request: Request) -> None:
        state = self.state
        events = state.definition.settings["scheduler"]["events"]
        requests.carry_out(state, request)
        for kind in ("workflow timeout", "inactivity timeout", "stall timeout"):
            applies = state.stalled or kind != "stall timeout"
            if applies and state.definition.settings["scheduler"]["events"][kind] != events[kind]:
                ending.set_timeout(state, kind)

    def _receive_after_end(self, stimulus: Stimulus) -> None:
        """The next scheduler reads what jobs say, but cannot work out where one was sent."""
        if isinstance(stimulus, Routed):
            reports.receive(self.state, stimulus)
        elif isinstance(stimulus, NoticeHandled):
            notices.handled(self.state, stimulus)
        elif isinstance(stimulus, Request):
            refusal = Reply(stimulus.id, error="the scheduler has stopped")
            self.state.journal.effects.append(refusal)

    def _finish_step(self) -> Step:
        state = self.state
        while state.deferred:
            settling.settle(state, launch=False)
            if state.abort_reason:
                requests.refuse(state, state.deferred.popleft(), "the scheduler has stopped")
            elif state.walks:
                break
            else:
                self._carry_out(state.deferred.popleft())
        self._busy = bool(state.deferred) or settling.settle(state)
        pending = {(walk.source, walk.flows): None for walk in state.walks}
        state.change(walks=[[*source, sorted(flows)] for source, flows in pending] or None)
        if state.journal.tasks:
            state.timers.cancel("restart timeout")
            ending.set_timeout(state, "inactivity timeout")
        ending.review(state, self._busy)
        return state.journal.take()
