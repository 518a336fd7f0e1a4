"""Take a run of the pure pool through its whole life, and count the work of each phase."""

import cProfile
from collections import Counter, deque
from contextlib import contextmanager

from platforms.model import Exited, ListFile, Message
from tests.support.pool import Memory, define
from workflow.base.commands import Resume
from workflow.base.queries import ShowQuery, StatusQuery, WhyQuery
from workflow.pool.model.messages import (
    CallXtrigger,
    Notice,
    NoticeHandled,
    Reload,
    Reply,
    Request,
    RunContext,
    StartOptions,
    Submit,
    XtriggerReturned,
)
from workflow.pool.pool import Pool

_CONTEXT = RunContext("flow", "flow", "/runs/flow", "uuid", "me", "here")


class Driver:
    """A Bench without the invariants, whose checks read the whole pool after each step.

    Each answer comes in a step of its own, so that a step which scans something shows.
    """

    def __init__(self, definition, paused):
        self.store, self.now, self.lines = Memory(), 1000.0, Counter()
        # The jobs, calls and notices that have yet to be answered.
        self.open = deque()
        self.pool = Pool(definition, _CONTEXT, self.store)
        self._take(self.pool.start(StartOptions(paused=paused), self.now))

    def step(self, *stimuli):
        self._take(self.pool.handle(stimuli, self.now))

    def ask(self, command):
        self.step(Request("request", command, "me"))

    def restart(self):
        self.pool = Pool(self.pool.definition, _CONTEXT, self.store, self.store.stored())
        self.open = deque(each for each in self.open if isinstance(each, Submit))
        self._take(self.pool.start(StartOptions(keeps_pause=True), self.now))

    def wait(self, seconds):
        end = self.now + seconds
        while (deadline := self.pool.next_deadline) is not None and deadline <= end:
            self.now = max(self.now, deadline)
            self.step()
        self.now = end

    def say(self, text, severity="INFO"):
        """From the oldest job that has not ended."""
        job = self.open[0].spec.job
        self.lines[job] += 1
        self.step(Message(job, self.lines[job], self.now, severity, text))

    def answer(self, code=0, **lists):
        """End the oldest job, call or notice."""
        match self.open.popleft():
            case Submit(spec):
                files = tuple(ListFile(name, text.encode()) for name, text in lists.items())
                line, cause = self.lines[spec.job] + 1, "ERR" if code else ""
                self.step(Exited(spec.job, line, self.now, code, cause, lists=files))
            case CallXtrigger(signature):
                self.step(XtriggerReturned(signature, True, {"found": "yes"}))
            case notice:
                self.step(NoticeHandled(notice.id))

    def finish(self):
        while not self.pool.ending:
            if self.open:
                self.answer()
            else:
                assert not self.pool.stalled, self.pool.stall_cause
                self.now = max(self.now, self.pool.next_deadline)
                self.step()

    def _take(self, step):
        while True:
            self.store.commit(step.changes)
            for effect in step.effects:
                if isinstance(effect, Submit | CallXtrigger | Notice):
                    self.open.append(effect)
                elif isinstance(effect, Reply):
                    assert not (effect.error or effect.unmatched), effect
            if self.pool.next_deadline != 0.0:
                return
            step = self.pool.handle((), self.now)


class Tally:
    """By phase, how often each function was called. Built-in ones count too."""

    def __init__(self):
        self.phases = {}

    @contextmanager
    def counting(self, phase):
        with cProfile.Profile(subcalls=False) as profile:
            yield
        calls = self.phases.setdefault(phase, Counter())
        for entry in profile.getstats():
            code = entry.code
            name = code if isinstance(code, str) else f"{code.co_qualname}:{code.co_firstlineno}"
            calls[name] += entry.callcount


def live_through(case, tally):
    """The run is restarted, reloaded and asked about once `case.steer` has built its state."""
    with tally.counting("reading"):
        definition = define(case.text, case.site)
    with tally.counting("running"):
        run = Driver(definition, case.paused)
        case.steer(run)
    with tally.counting("status"):
        run.pool.query(StatusQuery(), run.now)
    task = str([*run.pool.tasks()][-1].id)
    with tally.counting("why"):
        for query in (WhyQuery(), WhyQuery(case.asked or task), ShowQuery((task,))):
            run.pool.query(query, run.now)
    with tally.counting("restarting"):
        run.restart()
    edited = define(case.edited or f"{case.text}\n[runtime]\n[[root]]\nscript = edited", case.site)
    with tally.counting("reloading"):
        run.ask(Reload(edited))
    with tally.counting("running"):
        if case.paused:
            run.ask(Resume())
        case.wind_up(run)
        run.finish()
    assert run.pool.ending.kind == "completed", run.pool.ending
    return run
