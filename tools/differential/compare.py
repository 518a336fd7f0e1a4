"""How two outcomes of one case differ."""

import re

from tools.differential.engines import Outcome
from tools.differential.generate import Case

_RELEASED = re.compile(r"\[(\S+):waiting\(runahead\)\] => waiting")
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
    # Beyond what it let through, a stalled Cylc may rightly be at its runahead limit.
    released = _RELEASED.findall(cylc.log) if cylc.ending == "stalled" else []
    reached = max(map(_point_order, released), default=None)
    for task, jobs in sorted(weir.jobs.items(), key=lambda item: _point_order(item[0])):
        spawners = [
            parent
            for parent in jobs[0]
            if parent in weir.jobs and (_name(task), _name(parent)) not in case.absolutes
        ]
        unseen = not re.search(rf"(\[|\* ){re.escape(task)}\b", cylc.log)
        if unseen and not spawners and (reached is None or _point_order(task) <= reached):
            return f"Cylc never spawned {task}, which has no parent to wait for"
    return None


def _point_order(task: str) -> tuple[int, str]:
    point = task.partition("/")[0]
    return len(point), point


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
