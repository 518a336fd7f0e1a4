"""Write docs/states.md from the two tables that drive tasks and jobs."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from workflow.base.states import JobState, TaskState
from workflow.pool.graph import lifecycle as tasks
from workflow.pool.jobs import lifecycle as jobs
from workflow.pool.model.machine import Move

PAGE = Path(__file__).with_name("states.md")

TEXT = """\
# States of tasks and jobs

A task that goes well passes through five states:

```text
waiting --> preparing --> submitted --> running --> succeeded
```

It is `waiting` until it [may run](scheduling.md#the-pool), and `preparing` while Weir writes its
job and sends it. It is `submitted` once the job runner has accepted the job, and `running` once the
job has started. It can also end as `failed`, as `submit-failed` if its job never started, or as
`expired` if it is no longer wanted.

The tables list every *move* from one state to another. Where two rows have the same move, the one
with a condition is tried first. `docs/make_states.py` writes them from the scheduler's own tables.

## Tasks

{tasks}

- Held, queued and runahead are not states. They are flags that a task has beside its state.
- A task that ends with all of its required outputs leaves the pool. One that lacks some stays. It
  makes the move `rerun` if you trigger it, or if another flow reaches it.
- The `set` moves are made by `weir set`, and by skip mode.
- `suicide` applies only with `[scheduler][experimental]expire triggers`. Without that setting, a
  suicide trigger removes the task and leaves its state as it was.

## Jobs

A job begins in the state `preparing`. When it makes a move, its task makes the move of the same
name, unless the task has [moved on](scheduling.md#one-live-job-a-task).

{jobs}

Weir may hear of a job's end before it hears of its start. The job then makes the moves in between
first. A job in skip mode is recorded as ended at once, and makes no moves.
"""


def _table(moves: Sequence[Move], states: Collection[str]) -> Iterator[str]:
    yield from ("| From | Move | Only if it | To |", "|---|---|---|---|")
    for move in moves:
        sources = [state for state in states if state in set(move.sources)]
        origin = "any state" if len(sources) == len(states) else ", ".join(sources)
        condition = move.guard.__name__.strip("_").replace("_", " ") if move.guard else ""
        yield f"| {origin} | `{move.name}` | {condition} | {move.target} |"


def page() -> str:
    return TEXT.format(
        tasks="\n".join(_table(tasks.MACHINE.moves, list(TaskState))),
        jobs="\n".join(_table(jobs.MACHINE.moves, list(JobState))),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
