"""Whether a waiting task may join its queue. `weir why` reads the same list of obstacles."""

from workflow.pool.lifecycle import ACTIVE
from workflow.pool.model.messages import Cancel
from workflow.pool.state import HOLD, State
from workflow.pool.task import Task


def obstacles(state: State, task: Task) -> list[str]:
    """What keeps a waiting task out of its queue. A trigger beats all but an earlier job."""
    found = ["job"] if state.leftovers and (task.point, task.name) in state.leftovers else []
    if task.manual:
        return found
    if task.lacks_prerequisites:
        found.append("prerequisite")
    if task.runahead:
        found.append("runahead")
    if task.unsatisfied:
        found.append("xtrigger")
    if task.retry_at is not None:
        found.append("retry")
    if task.held:
        found.append("held")
    return found


def consider(state: State, task: Task) -> None:
    """Put a task where it belongs. Call it after any change that may bear on that."""
    if task.state != "waiting":
        (state.hopeful.add if task.state in ACTIVE else state.hopeful.discard)(task)
        return
    journal = state.journal
    fed = task.manual or not task.lacks_prerequisites
    if not fed:
        task.depended = False
    elif not task.depended and (task.manual or not task.unsatisfied):
        task.depended = True
        task.request = journal.request or task.request
        journal.touch(task)
        journal.task_event("depend", task)
    if obstacles(state, task):
        stand_down(state, task)
    elif task.queue is None and task.alloc is None:
        task.request = journal.request or task.request
        state.queues.join(task, state.runtime(task)["priority"])
        journal.touch(task)
    if fed and not task.runahead and not (task.blocked and task.blocked[0] == "unsatisfiable"):
        state.hopeful.add(task)
    else:
        state.hopeful.discard(task)


def stand_down(state: State, task: Task) -> None:
    """Take a task out of its queue, and withdraw its request for resources."""
    if task.alloc is not None:
        del state.requesting[task.alloc.ticket]
        state.cancelled[task.alloc.ticket] = None
        state.journal.effects.append(Cancel(task.alloc.ticket))
        task.alloc = task.blocked = None
    if task.queue is not None:
        state.queues.leave(task)
        state.journal.touch(task)


def ask_again(state: State, tasks: list[Task]) -> None:
    """Send tasks that wait for resources back to their queues, whose release asks anew."""
    for task in tasks:
        stand_down(state, task)
        consider(state, task)


def hold(state: State, task: Task) -> bool:
    """False if it was held already."""
    if task.held and not task.manual:
        return False
    task.held, task.manual, task.forced = True, False, False
    state.journal.touch(task)
    state.journal.task_event("hold", task)
    consider(state, task)
    return True


def release(state: State, task: Task) -> bool:
    """False if it was not held."""
    if not task.held:
        return False
    task.held = False
    state.journal.touch(task)
    state.journal.task_event("release", task)
    consider(state, task)
    return True


def set_future_hold(state: State, point: int, name: str, held: bool) -> bool:
    """Say whether a task is to be held when it spawns. False if that is no change."""
    if ((point, name) in state.future_holds) == held:
        return False
    (state.future_holds.add if held else state.future_holds.discard)((point, name))
    state.journal.remember(HOLD, f"{point}/{name}", [point, name] if held else None)
    return True
