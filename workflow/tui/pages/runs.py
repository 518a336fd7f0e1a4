"""The user's runs. Each is asked on its own, so a frozen scheduler holds up only its own line."""

from __future__ import annotations

import time
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.client.discovery.scan import Found, survey
from workflow.rundir.locate import all_runs
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted
from workflow.store.reader import Reader
from workflow.tui import look, stored
from workflow.tui.background import Lookup
from workflow.tui.desk import Desk
from workflow.tui.filtering import matcher
from workflow.tui.keys import Key, Keys
from workflow.tui.pages.page import ListPage, Size, notice
from workflow.tui.pages.resources import ResourcesPage
from workflow.tui.pages.tree import TreePage
from workflow.tui.scrolling import Frame
from workflow.tui.text import Line, fit

_LOOK_SECONDS = 2.0


class _Glance(NamedTuple):
    state: str
    note: str
    counts: dict[str, int]


class RunsPage(ListPage):
    has_way_back = False

    def __init__(self, desk: Desk, selected: RunDir | None = None) -> None:
        super().__init__(desk)
        self._selected = selected
        self._all: list[Found] = []
        self._listing: Lookup[list[Found]] = Lookup(desk.post, _LOOK_SECONDS)
        self._glances: dict[RunDir, Lookup[_Glance]] = {}

    def header(self, width: int) -> list[Line]:
        stopped = Counter(each.state == "stopped" for each in self._all)
        counts = f"  {stopped[False]:,} active, {stopped[True]:,} stopped" if self._all else ""
        return [[(" Weir", "bold"), (counts, look.FAINT)]]

    def title(self) -> Line:
        return [("Runs", "bold"), *self.search_title()]

    def place(self) -> tuple[int, int]:
        runs = [each.run for each in self._shown()]
        return runs.index(self._selected) if self._selected in runs else 0, len(runs)

    def select(self, index: int) -> None:
        self._selected = self._shown()[index].run

    def open(self) -> None:
        if shown := self._shown():
            self._selected = run = shown[self.place()[0]].run
            try:
                self.desk.push(TreePage(self.desk, run))
            except WeirError as error:
                self.desk.messages.tell(f"open {run.id}", "failed", str(error))

    def draw(self, size: Size) -> Frame:
        found = self._listing.get("runs", _list_runs)
        self._all = found or []
        if not (shown := self._shown()):
            if found is None:
                return notice(self._listing.error or "Looking for runs…")
            return notice("No run matches." if found else "No runs yet: try `weir vip SOURCE`.")
        column = min(max(len(each.run.id) for each in shown) + 3, size[0] // 2)
        index, before, self._glances = self.place()[0], self._glances, {}

        def line_at(at: int) -> Line:
            run = shown[at].run
            lookup = before.get(run) or Lookup(self.desk.post, _LOOK_SECONDS)
            self._glances[run] = lookup
            glance = lookup.get(run, partial(_glance, run, self.desk.silence_seconds))
            unknown = "stopped" if shown[at].state == "stopped" else "connecting"
            return _line(run, glance or _Glance(unknown, lookup.error or "", {}), column)

        return self.window.draw(line_at, len(shown), index, size, self._selected)

    def keys(self) -> Keys:
        own = [
            Key("enter right", "open the run", self.open, "open"),
            self.search_key("part of a workflow ID, or a glob", partial(self.jump, 0)),
            Key("r", "resources", lambda: self.desk.push(ResourcesPage(self.desk)), "resources"),
        ]
        return {"Runs": own, "Move": self.movement_keys()}

    def _shown(self) -> list[Found]:
        matches = matcher(self.search.lower())
        return [each for each in self._all if matches(each.run.id.lower())]


def _list_runs() -> list[Found]:
    return sorted(survey(all_runs(), ask=False), key=lambda each: each.state == "stopped")


def _glance(run: RunDir, timeout: float) -> _Glance:
    if run.made_by_cylc:
        return _Glance("stopped", "made by Cylc", {})
    [found] = survey([run], timeout=timeout)
    note, counts = found.cause or "", {}
    if found.state == "stopped":
        note = "never started"
    with suppress(NeverStarted), Reader(run.database) as reader:
        counts, mark = stored.pool_counts(reader), stored.mark(reader)
        if found.state == "stopped" and mark.moment:
            how = mark.ending[0] if mark.ending else "last heard of"
            note = f"{how} {look.duration(time.time() - mark.moment)} ago"
    return _Glance(found.state, note, counts)


def _line(run: RunDir, glance: _Glance, column: int) -> Line:
    mark, style = look.CONDITIONS[glance.state]
    return [
        *fit([(f" {run.id}", "" if glance.state == "stopped" else "bold")], column),
        (f"{mark} {glance.state:<14}", style),
        *look.counts(glance.counts),
        (glance.note, look.FAINT),
    ]
