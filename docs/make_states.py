"""Write docs/states.md from the two tables that drive tasks and jobs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from workflow.base.states import JobState, TaskState
from workflow.pool.graph import lifecycle as tasks
from workflow.pool.jobs import lifecycle as jobs
from workflow.pool.model.machine import Move

PAGE = Path(__file__).with_name("states.md")

TEXT = """\
# States of tasks and jobs

`docs/make_states.py` draws this page from the tables that the scheduler runs. Where two arrows
with one name leave a state, the one with a condition is tried first.

## Tasks

Held, queued and runahead are flags beside these states. A task that has ended complete leaves the
pool. One that has not stays, and `rerun` is a trigger or another flow reaching it.

{tasks}

Skip mode uses the `set` moves too. `suicide` applies only with `[scheduler][experimental]expire
triggers`; otherwise a suicide trigger removes the task in the state that it has.

## Jobs

A job's task makes the move of the same name, unless it has
[moved on](scheduling.md#one-live-job-a-task). A report that overtakes another first makes the moves
that it implies. A job in skip mode is recorded as ended at once, and makes no moves.

{jobs}
"""


def _diagram(moves: Sequence[Move], states: Sequence[str]) -> Iterator[str]:
    def node(state: str) -> str:
        return state.replace("-", "_")

    yield from ("```mermaid", "stateDiagram-v2")
    yield from (f'    state "{each}" as {node(each)}' for each in states if node(each) != each)
    yield f"    [*] --> {states[0]}"
    from_anywhere = [move for move in moves if set(move.sources) == set(states)]
    for move in moves:
        guard = move.guard and move.guard.__name__.strip("_").replace("_", " ")
        label = f"{move.name}, if it {guard}" if guard else move.name
        for source in () if move in from_anywhere else move.sources:
            yield f"    {node(source)} --> {node(move.target)}: {label}"
    yield "```"
    if from_anywhere:
        yield from ("", "| From any state | Leads to |", "|---|---|")
        yield from (f"| `{move.name}` | {move.target} |" for move in from_anywhere)


def page() -> str:
    return TEXT.format(
        tasks="\n".join(_diagram(tasks.MACHINE.moves, list(TaskState))),
        jobs="\n".join(_diagram(jobs.MACHINE.moves, list(JobState))),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
