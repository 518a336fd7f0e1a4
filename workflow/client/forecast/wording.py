"""Estimates in words, the same for every front end. Nothing here makes text safe for a terminal."""

from __future__ import annotations

from workflow.base.deadlines import blocked_text
from workflow.base.time_text import moment, span
from workflow.client.forecast.records import Deadline, Estimate, TaskTimes


def estimate_facts(found: Estimate) -> dict[str, str]:
    """By label, those that are known."""
    facts = {
        "usually": "" if found.usual is None else span(found.usual),
        "waited": "" if found.waited is None else span(found.waited),
        "finished" if found.finished else "expected": _finish(found),
        "earliest": _earliest(found),
        "deadline": _deadline(found),
        "progress": progress_text(found),
        "slurm": "; ".join(found.allocations),
    }
    return {label: text for label, text in facts.items() if text}


def times_facts(times: TaskTimes, now: float) -> dict[str, str]:
    late = f": {span(times.lateness)} late" if times.lateness else ""
    facts = {
        "usually": "" if times.usual is None else span(times.usual),
        "waited": "" if times.waited is None else span(times.waited),
        "expected": "" if times.expected is None else moment(times.expected, now),
        "deadline": "" if times.deadline is None else moment(times.deadline, now) + late,
    }
    return {label: text for label, text in facts.items() if text}


def progress_text(found: Estimate) -> str:
    if found.cycles is None or found.tasks_left is None or found.finished:
        return ""
    tasks = f"up to {found.tasks_left:,} task{'s' * (found.tasks_left != 1)} left"
    cycles = f"{found.cycles_done or 0:,} of {found.cycles:,} cycles done, " * (found.cycles > 1)
    return cycles + tasks


def nearest_deadline_text(found: Estimate) -> str:
    """Of a run: the first that is at risk, or else the next, as in `1/a: 12 min to spare`."""
    ahead = sorted(found.deadlines, key=lambda each: not each.at_risk)
    if ahead and (ahead[0].at_risk or ahead[0].expected):
        return f"{ahead[0].task}: {margin_text(ahead[0])}"
    return ""


def margin_text(deadline: Deadline) -> str:
    """As in `12 min to spare`."""
    finish = deadline.earliest
    if finish is not None and finish > deadline.deadline:
        return (
            "at least " * (deadline.expected is None) + f"{span(finish - deadline.deadline)} late"
        )
    if deadline.expected is None:
        return "not known"
    return f"{span(deadline.deadline - deadline.expected)} to spare"


def _finish(found: Estimate) -> str:
    if found.expected is None:
        if found.blocked_by == found.workflow:
            return found.reason
        return blocked_text(found.task, found.blocked_by) or found.reason
    return moment(found.expected, found.made_at) + ", if restarted now" * found.assumes_restart


def _earliest(found: Estimate) -> str:
    if not (found.blocked_by and found.earliest):
        return ""
    return f"{moment(found.earliest, found.made_at)}, if the block cleared now"


def _deadline(found: Estimate) -> str:
    if found.deadline is None:
        return ""
    when, earliest = moment(found.deadline, found.made_at), found.earliest
    if not found.finished:
        earliest = max(earliest or 0.0, found.made_at)
    margin = Deadline(task="", deadline=found.deadline, expected=found.expected, earliest=earliest)
    return f"{when}: {margin_text(margin)}" if found.expected or _is_missed(margin) else when


def _is_missed(deadline: Deadline) -> bool:
    return deadline.earliest is not None and deadline.earliest > deadline.deadline
