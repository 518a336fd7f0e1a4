"""`stop`, in all its modes."""

from platforms.wording import utc_text
from workflow.base.commands import Stop
from workflow.base.errors import WeirError
from workflow.base.states import StopMode
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.model.gate import OVERRIDE_ALL
from workflow.pool.parts import Parts

_NOTES = {
    StopMode.CLEAN: "the run will stop once its live jobs have ended",
    StopMode.KILL: "the run will stop once its live jobs have been killed",
    StopMode.NOW: "the run is stopping; its jobs go on",
    StopMode.NOW_NOW: "the run is stopping; its jobs go on",
}


def stop(pool: Parts, command: Stop, reply: ReplyBuilder) -> None:
    if command.mode not in _NOTES:
        raise WeirError(f'"{command.mode}" is not a way to stop: use {", ".join(_NOTES)}')
    if command.flow is not None:
        _stop_flow(pool, command.flow, reply)
    elif command.point is not None:
        span = pool.graph.parse_range(command.point)
        point = span.last if span else pool.graph.parse_point(command.point)
        pool.status.stop_after_point(point)
        reply.notes.append(f"the run will stop after {pool.graph.label(point)}")
    elif command.task is not None:
        matches = pool.matcher.match([command.task], reply.unmatched)
        if len(matches) > 1:
            raise WeirError(
                f'"{command.task}" matches {len(matches)} tasks; name one to stop after'
            )
        for each in matches:
            pool.status.stop_after_task(each.id)
            reply.notes.append(f"the run will stop once {each.id} has succeeded")
    elif command.wall_time is not None:
        pool.status.stop_at(command.wall_time)
        reply.notes.append(f"the run will stop at {utc_text(command.wall_time)}")
    else:
        _begin(pool, StopMode(command.mode), command.reason, reply)


def _begin(pool: Parts, mode: StopMode, reason: str | None, reply: ReplyBuilder) -> None:
    # A stop with a reason comes from a signal, which is meant for this scheduler only.
    pool.status.stop(
        StopMode.CLEAN if mode is StopMode.KILL else mode,
        reason or "it was asked to stop",
        outlasts_crash=not reason,
    )
    if mode is StopMode.KILL:
        live = pool.jobs.live()
        pool.killer.kill(live, "the run was stopped with --kill")
        for job in live:
            reply.changed(job.task_id, f"job {job.id.submit:02d} is being killed")
    reply.notes.append(_NOTES[mode])


def _stop_flow(pool: Parts, number: int, reply: ReplyBuilder) -> None:
    tasks = [task for task in pool.history.tasks() if number in task.flows]
    if not tasks:
        reply.unmatched.append((f"flow {number}", "no active task is in it"))
    for task in tasks:
        if task.flows == {number} and not task.job:
            pool.members.withdraw(task)
            reply.changed(task.id, "removed, since it was in no other flow")
            continue
        # What the stopped flow has already brought it stays satisfied.
        pool.borrowing.for_follower(task.taskdef, task.point, task.flows)
        if not task.closed_gates:
            pool.members.set_overrides(task, OVERRIDE_ALL)
        elif task.overrides is not OVERRIDE_ALL:
            met = {found for gate in task.gates for found, met in gate.inputs() if met}
            pool.members.set_overrides(task, task.overrides | met)
        pool.members.set_flows(task, task.flows - {number})
        reply.changed(task.id, f"no longer in flow {number}")
    pool.gates.refill()
