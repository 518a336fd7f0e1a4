"""The first rows of a large pool, to show while the live view reads the rest. It blocks."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from workflow.base.errors import WeirError
from workflow.client.live.board import Board
from workflow.client.live.outline import JobNode, Outline
from workflow.client.live.records import Row
from workflow.protocol.watch import task_update
from workflow.rundir.paths import RunDir
from workflow.store import watching
from workflow.store.reader import Reader

# A smaller pool is read whole almost as soon.
LARGE_POOL = 2_000


def first_rows(run: RunDir, count: int) -> list[Row]:
    """With no families, jobs or counts. None at all unless the pool is large."""
    board = Board()
    # The live view meets any error too, and says what it is.
    with suppress(WeirError), Reader(run.database) as reader:
        if watching.start_of_pool(reader, 1, skip=LARGE_POOL):
            board.apply(map(task_update, watching.start_of_pool(reader, count)))
    nodes = Outline(lambda: board).lines[:count] if board.points else []
    rows = (node.as_row() for node in nodes if not isinstance(node, JobNode))
    return [replace(row, counts={}, is_open=not row.subject.task) for row in rows]
