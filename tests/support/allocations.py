"""For tests of allocations on a real Slurm: a site file, and what the jobs themselves recorded."""

from collections import Counter, defaultdict
from itertools import pairwise

from tests.support.engine import flow, lines
from tests.support.waiting import wait_until
from workflow.client import Run

# One write each, so the lines of jobs never mix.
_RECORD = (
    'echo "{0} $CYLC_TASK_JOB $WEIR_NODE $WEIR_CORES $SLURM_JOB_ID $EPOCHREALTIME"'
    ' >>"$CYLC_WORKFLOW_SHARE_DIR/record"'
)
LOCAL = "hosts = localhost\ninstall target = localhost"


def packed_site(slurm, allocations, login=LOCAL, more=""):
    return (
        f"[platforms]\n[[packed]]\n{login}\n{slurm.settings}\nminimum query interval = PT1S\n"
        f"{more}\n[[[allocations]]]\n{allocations}\n"
    )


def packed_flow(graph, runtime="", scheduling=""):
    """Each job records where it runs, as it starts and as it succeeds."""
    root = (
        f"platform = packed\nenv-script = {_RECORD.format('start')}\n"
        f"post-script = {_RECORD.format('end')}\n"
    )
    return flow(graph, root + runtime, scheduling=scheduling)


def until_state(run, state, number=1):
    def found():
        listed = Run(run).allocations(ended=True)
        return [each for each in listed if (each.number, each.state) == (number, state)]

    return wait_until(found, f"allocation {number} to be {state}")[0]


def until_queue_is_empty(slurm):
    wait_until(lambda: not slurm.cluster.run("squeue", "-h"), "an empty queue")


def link_steps(slurm):
    rows = map(str.split, slurm.cluster.run("squeue", "-h", "--steps", "-o", "%i %j").splitlines())
    return {step for step, name in rows if name == "weir-link"}


def check_records(share):
    """Each script started once, and no two shared a core. Returns Slurm's IDs, by job.

    A job that recorded no end is taken to have held its cores only as it started.
    """
    rows = [line.split() for line in lines(share / "record")]
    starts = [row for row in rows if row[0] == "start"]
    assert set(Counter(row[1] for row in starts).values()) == {1}
    ends = {row[1]: float(row[5]) for row in rows if row[0] == "end"}
    spans = defaultdict(list)
    for _, job, node, cores, _, time in starts:
        for part in cores.split(","):
            first, _, last = part.partition("-")
            for core in range(int(first), int(last or first) + 1):
                spans[node, core].append((float(time), ends.get(job, float(time)), job))
    for core, held in spans.items():
        for (_, end, one), (start, _, other) in pairwise(sorted(held)):
            assert end <= start, f"{one} and {other} shared {core}"
    return {row[1]: row[4] for row in starts}
