"""`hold`, `release`, `pause` and resuming."""

from workflow.base.commands import Hold, Pause, Release, Resume
from workflow.cycling.model import Point
from workflow.pool import readiness
from workflow.pool.answers import Answer
from workflow.pool.matching import match, parse_point
from workflow.pool.state import State


def hold(state: State, command: Hold, answer: Answer) -> None:
    if command.after is not None:
        point = parse_point(state, command.after)
        for task_id in hold_after(state, point):
            answer.did(task_id, "held")
        answer.notes.append(f"tasks after {state.label(point)} will be held")
    matches = match(state, command.tasks, answer.unmatched)
    for each in matches:
        record = each.cycle.records.get(each.name)
        if task := each.task:
            if not readiness.hold(state, task):
                answer.left(each.id, "already held")
            else:
                answer.did(each.id, "held; its job goes on" if task.job else "held")
        elif record and record.flows and record.ending and not each.exact:
            continue
        elif readiness.set_future_hold(state, *each.key, True):
            state.journal.event("hold", each.id)
            answer.did(each.id, "will be held when it spawns")
        else:
            answer.left(each.id, "already held")


def hold_after(state: State, point: Point) -> list[str]:
    state.change(hold_point=point)
    later = [task for task in state.history.tasks() if task.point > point]
    return [task.id for task in later if readiness.hold(state, task)]


def release(state: State, command: Release, answer: Answer) -> None:
    if command.everything and state.controls.hold_point is not None:
        answer.notes.append(f"tasks after {state.label(state.controls.hold_point)} may run again")
        state.change(hold_point=None)
    patterns = ("*:held", *(f"{state.label(p)}/{name}" for p, name in state.future_holds))
    unmatched = [] if command.everything else answer.unmatched
    chosen = patterns if command.everything else command.tasks
    for each in match(state, chosen, unmatched, also=state.future_holds):
        if each.task and readiness.release(state, each.task):
            answer.did(each.id, "released")
        elif readiness.set_future_hold(state, *each.key, False):
            state.journal.event("release", each.id)
            answer.did(each.id, "released")
        elif each.exact or each.task:
            answer.left(each.id, "not held")


def pause(state: State, command: Pause, answer: Answer) -> None:
    if state.controls.paused:
        answer.notes.append("the run is already paused")
        return
    state.change(paused=True)
    state.journal.event("pause")
    readiness.ask_again(state, [task for task in state.requesting.values() if not task.manual])
    answer.notes.append("the run is paused; jobs that have been submitted go on")


def resume(state: State, command: Resume, answer: Answer) -> None:
    if not state.controls.paused:
        answer.notes.append("the run is not paused")
        return
    state.change(paused=False)
    state.journal.event("resume")
    state.queues.stir_all()
    answer.notes.append("the run has resumed")
