"""How two outcomes of one case differ."""

import re
from itertools import product

from tools.differential.engines import Outcome
from tools.differential.generate import Case

_STUCK = re.compile(r"\* (\w+)/\w+ (?:did not complete|is waiting on)")
_CRASHES = ("Traceback (most recent call last)", "TriggerExpressionError")


def differences(case: Case, weir: Outcome, cylc: Outcome) -> list[str]:
    found = []
    if weir.ending != cylc.ending:
        found.append(f"Weir {weir.ending}, and Cylc {cylc.ending}")
    for task in sorted({*weir.jobs, *cylc.jobs}):
        ours, theirs = (_settled(case, task, each.jobs.get(task, [])) for each in (weir, cylc))
        if ours != theirs:
            found.append(f"{task}: Weir {_describe(ours)}; Cylc {_describe(theirs)}")
    return found


def fault_of_cylc(case: Case, weir: Outcome, cylc: Outcome) -> str | None:
    """What went wrong in Cylc, if that leaves nothing to compare Weir with."""
    if cylc.ending == "failed" and any(sign in cylc.log for sign in _CRASHES):
        return "Cylc crashed"
    # Further ahead than this, a stalled Cylc may rightly be at its runahead limit.
    stuck = [case.points.index(point) for point in _STUCK.findall(cylc.log)]
    within = case.points[: min(stuck) + case.points_ahead + 1] if stuck else case.points
    for point, (task, jobs) in product(within, sorted(weir.jobs.items())):
        if not task.startswith(f"{point}/") or re.search(rf"(\[|\* ){task}\b", cylc.log):
            continue
        parents = [parent for parent in jobs[0] if parent in weir.jobs]
        if all((_name(task), _name(parent)) in case.absolutes for parent in parents):
            return f"Cylc never spawned {task}, which has no parent to wait for"
    return None


def _settled(case: Case, task: str, jobs: list[list[str]]) -> list[list[str]]:
    """Leave out the sides of an `|`: which are listed depends on who finished first.

    Cylc also lists a parent once for each of its outputs, which says nothing more.
    """
    name = _name(task)
    return [
        sorted({parent for parent in parents if (name, _name(parent)) not in case.alternatives})
        for parents in jobs
    ]


def _name(task: str) -> str:
    return task.partition("/")[2]


def _describe(jobs: list[list[str]]) -> str:
    return f"ran it off {' and then '.join(map(str, jobs))}" if jobs else "did not run it"
