"""A run of real jobs goes on through SIGKILLs of its scheduler, and through reloads."""

import pytest

from tests.support.engine import events, flow, lines, ran
from tests.support.system import assert_ran_once, jobs, kill_on_sight, members, until_completed
from workflow.client import Run

pytestmark = pytest.mark.long

CYCLING = "cycling mode = integer\nfinal cycle point = {}"
WIDTH = 8


def tasks(cycles):
    names = ["lead", *(f"t{number}" for number in range(WIDTH))]
    return [f"{cycle}/{name}" for cycle in range(1, cycles + 1) for name in names]


def definition(cycles, gates, runtime=""):
    """Each cycle waits at its gate, so that the run cannot outpace the test."""
    cases = "".join(f"{n}) {gate.wait};; " for n, gate in enumerate(gates, 1))
    graph = "P1 = t<m>[-P1] => lead => t<m>"
    runtime += f"\n[[lead]]\nscript = case $CYLC_TASK_CYCLE_POINT in {cases}esac"
    return flow(graph, runtime, scheduling=CYCLING.format(cycles)) + members(WIDTH)


def test_each_script_runs_once_though_the_scheduler_is_killed_again_and_again(weir, gate):
    # What exists of a cycle's first job when the blow is struck.
    moments = ["", "job", "claim", "owner", "job.status", "job.out"]
    gates = [gate(f"cycle{number}") for number in range(len(moments) + 1)]
    run = weir.start(definition(len(gates), gates, "submission retry delays = 3*PT0S"))
    for cycle, (moment, each) in enumerate(zip(moments, gates[:-1], strict=True), 1):
        each.until_reached()
        folder = run.path / f"log/job/{cycle}/t0/01"
        pid = weir.scheduler_pid()
        each.open()
        kill_on_sight(pid, folder / moment)
        weir.wait_stopped()
        weir("play", "flow")
    gates[-1].open()
    until_completed(weir, run)
    assert_ran_once(run, run.share, tasks(len(gates)))
    sequence = [event.seq for event in events(run)]
    assert sequence == list(range(sequence[0], sequence[0] + len(sequence)))


def test_reloads_with_no_pause_leave_one_job_for_each_task(weir, gate):
    gates = [gate(f"cycle{number}") for number in range(7)]

    def edition(number):
        script = f'script = echo {number} >>"$CYLC_WORKFLOW_SHARE_DIR/$CYLC_TASK_CYCLE_POINT"'
        return definition(len(gates), gates, script)

    run = weir.start(edition(0))
    for number, each in enumerate(gates[:-1], 1):
        each.until_reached()
        weir.source(edition(number))
        Run(run).reinstall()
        # One reload as the cycle's jobs are released, and one as they end.
        each.open()
        Run(run).reload()
        assert weir.json("reload", "flow")["data"]["version"] == 2 * number + 1
    gates[-1].open()
    until_completed(weir, run)
    expected = sorted(f"{task}/01" for task in tasks(len(gates)))
    assert sorted(ran(run)) == sorted(jobs(run)) == expected
    assert lines(run.share / "7") == ["6"] * WIDTH
