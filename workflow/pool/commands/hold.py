"""`hold`, `release`, `pause` and resuming."""

from workflow.base.commands import Hold, Pause, Release, Resume
from workflow.base.events import EventName
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.parts import Parts


def hold(pool: Parts, command: Hold, reply: ReplyBuilder) -> None:
    if command.after is not None:
        point = pool.graph.parse_point(command.after)
        for task in pool.holds.hold_after(point):
            reply.changed(task.id, "held")
        reply.notes.append(f"tasks after {pool.graph.label(point)} will be held")
    matches = pool.matcher.match(command.tasks, reply.unmatched)
    for each in matches:
        record = each.record
        if each.task:
            if not pool.holds.hold(each.task):
                reply.unchanged(each.id, "already held")
            else:
                reply.changed(each.id, "held; its job goes on" if each.task.job else "held")
        elif record and record.flows and record.departure and not each.exact:
            continue
        elif pool.holds.set_future(*each.key, True):
            pool.journal.log(EventName.HOLD, None, each.id)
            reply.changed(each.id, "will be held when it spawns")
        else:
            reply.unchanged(each.id, "already held")


def release(pool: Parts, command: Release, reply: ReplyBuilder) -> None:
    if command.everything and pool.holds.hold_point is not None:
        reply.notes.append(f"tasks after {pool.graph.label(pool.holds.hold_point)} may run again")
        pool.holds.hold_after(None)
    chosen, unmatched = command.tasks, reply.unmatched
    if command.everything:
        future = (f"{pool.graph.label(point)}/{name}" for point, name in pool.holds.future)
        chosen, unmatched = ("*:held", *future), []
    for each in pool.matcher.match(chosen, unmatched, also=pool.holds.future_by_point):
        if each.task and pool.holds.release(each.task):
            reply.changed(each.id, "released")
        elif pool.holds.set_future(*each.key, False):
            pool.journal.log(EventName.RELEASE, None, each.id)
            reply.changed(each.id, "released")
        elif each.exact or each.task:
            reply.unchanged(each.id, "not held")


def pause(pool: Parts, command: Pause, reply: ReplyBuilder) -> None:
    if pool.status.paused:
        reply.notes.append("the run is already paused")
        return
    pool.status.pause()
    pool.journal.log(EventName.PAUSE)
    pool.grants.cancel_all(keep_triggered=True)
    reply.notes.append("the run is paused; jobs that have been submitted go on")


def resume(pool: Parts, command: Resume, reply: ReplyBuilder) -> None:
    if not pool.status.paused:
        reply.notes.append("the run is not paused")
        return
    pool.status.resume()
    pool.journal.log(EventName.RESUME)
    reply.notes.append("the run has resumed")
