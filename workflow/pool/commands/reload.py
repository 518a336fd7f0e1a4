"""Reload: every task keeps its identity and gets its new TaskDef, in one step.

Gates, queues and timers are built again from the tasks and their history, as at a restart. Jobs
keep their frozen specs, so nothing is drained or paused.
"""

from collections.abc import Collection

from workflow.base.concerns import ConcernKind
from workflow.base.contexts import ReloadContext
from workflow.base.errors import WeirError
from workflow.base.events import EventName
from workflow.base.views import ReplyData
from workflow.definition.changes import compare
from workflow.definition.items.clashes import check_names
from workflow.definition.items.lists import BadList
from workflow.definition.model import Definition
from workflow.pool.commands.catch_up import catch_up
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.model.messages import Reload
from workflow.pool.model.record import Departure
from workflow.pool.parts import Parts


def reload(pool: Parts, command: Reload, reply: ReplyBuilder) -> None:
    old, new, version = pool.graph.definition, command.definition, pool.graph.version
    if command.check_version not in (None, version):
        raise WeirError(
            f"the definition is at version {version}, not {command.check_version}"
            "\n  someone has reloaded it since; look at `weir plan` again"
        )
    _check_same_timeline(old, new)
    _check_item_names(pool, new)
    pool.housekeeping.check_reload(new)
    changes = compare(old, new)
    added, removed, changed = list(changes.added), list(changes.removed), list(changes.changed)
    version += 1
    pool.journal.log(
        EventName.RELOAD,
        ReloadContext(
            version=version, added=len(added), removed=len(removed), changed=len(changed)
        ),
    )
    reply.data |= ReplyData(version=version, added=added, removed=removed, changed=changed)
    reply.notes.append(f"the definition is now at version {version}")

    points, flows = sorted(pool.history.active), pool.flows.active()
    pool.members.reload(new)
    pool.queues.rebuild(new.queues, lambda task: pool.broadcasts.settings_of(task).priority)
    for job in pool.jobs.live():
        pool.job_lifecycle.set_timeout(job)
    _review_tasks(pool, set(changed), reply)
    catch_up(pool, old, (*added, *changed), points, flows, reply)
    pool.grants.cancel_outdated(pool.grants.requesting.values())
    if new.hold_point != old.hold_point and pool.holds.hold_point == old.hold_point:
        pool.holds.hold_after(new.hold_point)
    pool.supervisor.follow_reload(old)
    # A reload is how a handler is mended, and one for a rare event may not run again for months.
    pool.concerns.clear_all(ConcernKind.HANDLER)


def _review_tasks(pool: Parts, changed: set[str], reply: ReplyBuilder) -> None:
    outputs_lost = False
    for task in list(pool.history.tasks()):
        if not pool.graph.is_orphan(task):
            if (task.taskdef.written or task).name in changed:
                reply.changed(task.id)
                pool.task_lifecycle.leave_if_complete(task)
        elif task.job:
            why = f"no longer in the graph, but its job {task.submit:02d} goes on"
            reply.unchanged(task.id, why)
        else:
            pool.members.withdraw(task, Departure.ORPHANED)
            reply.changed(task.id, "dropped, since it is no longer in the graph")
            outputs_lost |= bool(task.outputs)
    if outputs_lost:
        pool.gates.refill()


def _check_same_timeline(old: Definition, new: Definition) -> None:
    """Task IDs are made of points, so these cannot change under a run."""
    before, after = old.cycling, new.cycling
    probe = old.initial_point
    if before.mode != after.mode:
        what = f"cycling mode, from {before.mode} to {after.mode}"
    elif before.format_point(probe) != after.format_point(probe):
        what = "time zone or format of cycle points"
    elif old.initial_point != new.initial_point:
        what = f"initial cycle point, which is {before.format_point(probe)}"
    else:
        return
    raise WeirError(f"a run cannot change its {what}\n  undo that edit, or install a new run")


def _check_item_names(pool: Parts, new: Definition) -> None:
    """The stored lists stay, so their items' names must still be theirs alone."""
    if new.items is None:
        return
    for point in list(pool.history.active):
        others: list[tuple[str, Collection[str]]] = []
        for name, parameter in new.items.parameters.items():
            for items in pool.graph.lists.of_any_flow(parameter, point):
                try:
                    check_names(new, name, items.values, others)
                except BadList as error:
                    raise WeirError(
                        f'the edit does not fit the list of "{name}" at {pool.graph.label(point)}:'
                        f" {error}\n  rename the task, or reload once that cycle is over"
                    ) from None
                others.append((name, items.values))
