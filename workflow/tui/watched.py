"""One run that is open in the UI: its feed, and the questions that pages ask about it."""

from __future__ import annotations

from functools import partial
from typing import Any

from workflow.client.connection import Connection, NotRunning
from workflow.client.run import Run
from workflow.protocol.wire import Call, Method
from workflow.rundir.paths import RunDir
from workflow.tui import look
from workflow.tui.background import Lookup
from workflow.tui.board import Board, Subject, Task
from workflow.tui.desk import Desk
from workflow.tui.feed import Feed, Standing
from workflow.tui.text import Line, spread, width_of
from workflow.tui.worker import Worker


class Watched:
    def __init__(self, desk: Desk, run: RunDir, worker: Worker) -> None:
        self.desk = desk
        self.run = run
        self.client = Run(run)
        self.worker = worker
        self.feed = Feed(run, self.worker, desk.post, desk.silence_seconds)
        self._stall: Lookup[dict[str, Any]] = Lookup(desk.post, every=1.0)

    @property
    def board(self) -> Board:
        return self.feed.board

    @property
    def standing(self) -> Standing:
        return self.feed.standing

    def task(self, subject: Subject) -> Task | None:
        return self.board.task(subject.point, subject.name) if subject.kind == "task" else None

    def name_of(self, subject: Subject) -> str:
        if subject.kind == "run":
            return self.run.id
        return f"{subject.id}/{subject.submit:02d}" if subject.submit else subject.id

    def why(self, subject: Subject, is_linked: bool) -> dict[str, Any]:
        """Blocks. Without a link, the database answers."""
        task = None if subject.kind == "run" else subject.id
        if is_linked:
            try:
                return self._query("why", task=task)
            except NotRunning:
                pass
        return dict(self.worker.call("stored_why", self.run, task))

    def header(self, width: int) -> list[Line]:
        standing = self.standing
        mark, style = look.CONDITIONS[standing.condition]
        badge = f" {mark} {standing.condition} ", f"bold reverse {style}"
        name = f" {self.run.id} ", "bold"
        left = [
            name
            if width_of([name, badge]) < width
            else (f" …{self.run.id[17 - width :]} ", "bold"),
            badge,
        ]
        if standing.version > 1:
            left.append((f" version {standing.version}", look.FAINT))
        right = look.counts(self.board.root.counts, words=True)
        if width_of([*left, *right]) >= width:
            right = look.counts(self.board.root.counts)
        note = self._note(standing)
        return [spread(left, right, width), *([[(" ", ""), (note, style)]] if note else [])]

    def close(self) -> None:
        self.feed.close()
        self.worker.close()

    def _note(self, standing: Standing) -> str:
        if standing.condition == "stalled":
            ping = self._stall.get("stall", partial(self._query, "ping"), standing.seq)
            return (ping and ping["cause"]) or ""
        notes = [standing.note] if standing.note else []
        if standing.condition == "disconnected" and standing.as_of:
            notes.append(f"showing it as at {look.clock(standing.as_of)}")
        if standing.can_start:
            notes.append("S restarts it" if standing.seq else "S starts it")
        return " · ".join(notes)

    def _query(self, name: str, **args: object) -> dict[str, Any]:
        with Connection(self.run, max(self.desk.silence_seconds, 30.0)) as connection:
            return dict(connection.call(Call(Method.QUERY, name, args)))
