"""`trigger`: run a group of tasks now, in the order that the graph gives them among themselves."""

from dataclasses import dataclass, field

from platforms.model import JobId
from workflow.base.commands import Trigger
from workflow.base.errors import WeirError
from workflow.cycling.model import Point
from workflow.definition.model import Dependency
from workflow.pool import xtriggers
from workflow.pool.answers import Answer
from workflow.pool.interventions import flows as flow_options
from workflow.pool.interventions.remove import erase
from workflow.pool.job import KILLED
from workflow.pool.lifecycle import FINAL, move
from workflow.pool.matching import Match, match
from workflow.pool.membership import is_doomed, resubscribe
from workflow.pool.readiness import consider, stand_down
from workflow.pool.runahead import let_through
from workflow.pool.spawning import add_flows, new_task, spawn
from workflow.pool.state import State
from workflow.pool.task import EVERYTHING, NOTHING, SUICIDE, WITHDRAWN, Flows, Prerequisite, Task

Key = tuple[Point, str]
Link = tuple[Dependency, Point]


@dataclass(slots=True)
class _Ties:
    """How the members of a group depend on each other. Each dependency is read once."""

    # By dependency: the members that it waits for, and its prerequisites outside the group.
    inside: dict[Link, list[Key]] = field(default_factory=dict)
    outside: dict[Link, frozenset[Prerequisite]] = field(default_factory=dict)
    links: dict[Key, list[Link]] = field(default_factory=dict)

    def follows(self, key: Key) -> bool:
        return any(self.inside[link] for link in self.links[key])

    def overrides(self, key: Key) -> frozenset[Prerequisite]:
        parts = [self.outside[link] for link in self.links[key] if self.outside[link]]
        return parts[0] if len(parts) == 1 else NOTHING.union(*parts)


def trigger(state: State, command: Trigger, answer: Answer) -> None:
    flow_options.check(command.flows, command.wait)
    if state.stopping:
        raise WeirError("the run is stopping, so no job will be submitted")
    members = {}
    for each in match(state, command.tasks, answer.unmatched):
        if each.task and state.is_orphan(each.task):
            answer.left(each.id, "it is no longer in the graph")
        else:
            members[each.key] = each
    if not members:
        return
    named = flow_options.choose(state, command.flows, command.flow_description, answer)
    everywhere = state.active_flows()
    ties = _find_ties(state, members)
    _credit_live_leaders(state, members, ties)
    for group in _groups(members, ties):
        own = NOTHING.union(*(each.task.flows for each in group if each.task))
        flows = (own or everywhere) if named is None else named
        _trigger_group(state, group, ties, flows, named is not None, command.wait, answer)


def describe_outcome(state: State, task: Task, answer: Answer) -> None:
    job = state.journal.jobs.get(JobId(task.cycle, task.name, task.submit))
    if task.manual and (leftovers := state.leftovers.get((task.point, task.name))):
        earlier = leftovers[0]
        until = f"its job {earlier.id.submit:02d}, which is still {earlier.state}, has ended"
        advice = "" if KILLED in earlier.marks else "; `weir kill` ends it now"
        answer.did(task.id, f"will run once {until}{advice}")
    elif task.queued and task.queue:
        queue = task.queue
        must_wait = queue.full and not task.forced
        full = f'"{queue.name}" is full ({queue.limit}); trigger it again to run it now'
        answer.did(task.id, f"queued, since {full}" if must_wait else "queued")
    elif task.alloc:
        answer.did(task.id, "triggered, and waiting for resources")
    elif job and job.request == answer.request:
        answer.did(task.id, f"triggered as job {task.submit:02d}")
    elif task.ending == SUICIDE:
        answer.did(task.id, "triggered, but a suicide trigger has removed it")
    else:
        answer.did(task.id, f"triggered, but is now {task.ending or task.state}")


def _find_ties(state: State, members: dict[Key, Match]) -> _Ties:
    ties = _Ties()
    for key, each in members.items():
        point = each.cycle.point
        ties.links[key] = [
            (dependency, point)
            for dependency in state.definition.tasks[each.name].dependencies
            if not dependency.suicide and each.cycle.is_on(dependency.sequence)
        ]
        for link in ties.links[key]:
            if link not in ties.inside:
                inputs = [found for found, _ in state.gates.view(link[0], point, NOTHING).inputs()]
                ties.inside[link] = [found[:2] for found in inputs if found[:2] in members]
                ties.outside[link] = frozenset(f for f in inputs if f[:2] not in members)
    return ties


def _credit_live_leaders(state: State, members: dict[Key, Match], ties: _Ties) -> None:
    """A leader with a live job is not run again, so what it has completed must count as it is."""
    done = {
        (*key, output)
        for key, each in members.items()
        if each.task and each.task.job and not ties.follows(key)
        for output in each.task.outputs.difference(FINAL)
    }
    for link in ties.inside if done else ():
        inputs = state.gates.view(*link, NOTHING).inputs()
        ties.outside[link] |= done.intersection(found for found, _ in inputs)


def _groups(members: dict[Key, Match], ties: _Ties) -> list[list[Match]]:
    """The members that are connected, each of which takes its flows from the others."""
    neighbours: dict[object, list[object]] = {key: [] for key in members}
    for link, parents in ties.inside.items():
        neighbours[link] = [*parents]
        for parent in parents:
            neighbours[parent].append(link)
    for key, links in ties.links.items():
        for link in links:
            if ties.inside[link]:
                neighbours[key].append(link)
                neighbours[link].append(key)
    group_of: dict[object, list[Match]] = {}
    groups = []
    for key, each in members.items():
        if key not in group_of:
            groups.append(group_of.setdefault(key, []))
            pending: list[object] = [key]
            while pending:
                for other in neighbours[pending.pop()]:
                    if other not in group_of:
                        group_of[other] = groups[-1]
                        pending.append(other)
        group_of[key].append(each)
    return groups


def _trigger_group(
    state: State,
    group: list[Match],
    ties: _Ties,
    flows: Flows,
    named: bool,
    wait: bool,
    answer: Answer,
) -> None:
    def is_kept(each: Match) -> bool:
        """A leader in the pool stays, unless its old outputs would set its followers off."""
        task = each.task
        if task is None or ties.follows(each.key):
            return False
        return len(group) == 1 or task.job is not None or not task.outputs

    if not flows:
        for each in [each for each in group if each.task or ties.follows(each.key)]:
            why = "it is active in a flow" if each.task else "nothing follows on in no flow"
            answer.left(each.id, f"{why}, so --flow=none cannot apply")
            group.remove(each)
    else:
        replaced = [each for each in group if not is_kept(each)]
        for each in replaced:
            if each.task:
                flows |= each.task.flows
        suicides = {each.key for each in replaced if _ended_by_suicide(each)}
        erase(state, replaced, flows, WITHDRAWN)
        for each in replaced:
            if record := each.cycle.records.get(each.name):
                # The outputs that removed a suicide would only remove it again.
                record.since = state.mark_removal() if each.key in suicides else 0
                state.journal.touch(record)
    leaders = []
    for each in group:
        if not ties.follows(each.key):
            leaders.append(each)
        else:
            _ready_follower(state, each, flows, ties.overrides(each.key))
            answer.did(each.id, "will run after the triggered tasks that it depends on")
    for each in leaders:
        if task := each.task:
            if named:
                add_flows(state, task, flows)
            _lead_again(state, task, answer)
        else:
            task = new_task(each.cycle, state.definition.tasks[each.name], flows)
            task.flow_wait = wait
            spawn(state, each.cycle, task)
            _lead(state, task, answer, past_queue=False)


def _ended_by_suicide(each: Match) -> bool:
    record = each.cycle.records.get(each.name)
    return record is not None and record.ending == SUICIDE


def _ready_follower(
    state: State, each: Match, flows: Flows, overrides: frozenset[Prerequisite]
) -> None:
    """Satisfy what it needs from outside the group. With no such need, its parents spawn it."""
    taskdef = state.definition.tasks[each.name]
    task = each.task
    if task is None:
        needs = overrides or taskdef.xtriggers or taskdef.external_triggers
        # Before the start point, parents do not spawn tasks.
        if not needs and each.cycle.point >= state.start_point:
            return
        task = new_task(each.cycle, taskdef, flows)
        task.overrides = overrides
        spawn(state, each.cycle, task)
    for signature in task.unsatisfied:
        xtriggers.satisfy(state, task, signature)


def _lead_again(state: State, task: Task, answer: Answer) -> None:
    if task.job:
        answer.left(task.id, f"already {task.state} as job {task.submit:02d}")
    elif task.alloc:
        why = task.blocked[1] if task.blocked else "the ledger has yet to answer"
        answer.left(task.id, f"already waiting for resources: {why}")
    else:
        _lead(state, task, answer, past_queue=task.queued)


def _lead(state: State, task: Task, answer: Answer, past_queue: bool) -> None:
    # Also one that joined its queue a moment ago, as it spawned.
    stand_down(state, task)
    if task.state in FINAL:
        move(task, "rerun")
    task.manual, task.retry_at, task.overrides = True, None, EVERYTHING
    task.forced |= past_queue
    task.request = state.journal.request
    state.timers.cancel("retry", task)
    resubscribe(state, task)
    if is_doomed(task):
        # It is wanted in spite of the outputs that would remove it.
        task.since = state.mark_removal()
        resubscribe(state, task)
    for signature in task.unsatisfied:
        xtriggers.satisfy(state, task, signature)
    if task.runahead:
        let_through(state, task)
    consider(state, task)
    answer.triggered.append(task)
