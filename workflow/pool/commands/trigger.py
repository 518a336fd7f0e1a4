"""`trigger`: run a group of tasks now, in the order that the graph gives them among themselves."""

from dataclasses import dataclass, field
from functools import lru_cache

from platforms.model import JobId
from workflow.base.commands import Trigger
from workflow.base.errors import WeirError
from workflow.base.states import FINAL_STATES
from workflow.definition.model import Dependency, triggers_of
from workflow.pool.commands import flows as flow_options
from workflow.pool.commands.downstream import Key, Link, flows_run_in, following
from workflow.pool.commands.remove import erase
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.graph.gates import is_doomed
from workflow.pool.graph.item_matching import why_unlisted
from workflow.pool.graph.lifecycle import TaskMove
from workflow.pool.graph.matching import Match
from workflow.pool.model.gate import NO_OVERRIDES, OVERRIDE_ALL, Gate, Overrides, item_key
from workflow.pool.model.job import Mark
from workflow.pool.model.lists import origin_of
from workflow.pool.model.record import NO_FLOWS, Departure, Flows
from workflow.pool.model.task import Task
from workflow.pool.parts import Parts


@dataclass(slots=True)
class _Ties:
    """How the members of a group depend on each other. Each dependency is read once."""

    # By dependency: the members that it waits for, and its prerequisites outside the group.
    inside: dict[Link, list[Key]] = field(default_factory=dict)
    outside: dict[Link, Overrides] = field(default_factory=dict)
    links: dict[Key, list[Link]] = field(default_factory=dict)
    # Those that run again for --downstream. They need from outside the group what they did before.
    repeats: set[Key] = field(default_factory=set)
    # Those of them to which required outputs lead all the way.
    assured: set[Key] = field(default_factory=set)
    # The dependencies that have an output of a leader that is not run again.
    credited: set[Link] = field(default_factory=set)
    # Whether a dependency is met once the group's outputs are gone.
    open: dict[tuple[Link, Flows], bool] = field(default_factory=dict)

    def follows(self, key: Key) -> bool:
        return key in self.repeats or any(self.inside[link] for link in self.links[key])

    def has_idle_parent(self, key: Key) -> bool:
        """An absolute parent spawns only the first of its children, and a credited one none."""
        return any(
            link in self.credited or (self.inside[link] and _is_absolute(link[0]))
            for link in self.links[key]
        )

    def overrides(self, key: Key) -> Overrides:
        parts = [self.outside[link] for link in self.links[key] if self.outside[link]]
        return parts[0] if len(parts) == 1 else NO_OVERRIDES.union(*parts)


@lru_cache(maxsize=64)
def _is_absolute(dependency: Dependency) -> bool:
    offsets = (each.offset for each in triggers_of(dependency.condition))
    return any(offset and offset.absolute is not None for offset in offsets)


def trigger(pool: Parts, command: Trigger, reply: ReplyBuilder) -> None:
    flow_options.check(command.flows, command.wait)
    if pool.status.stop_mode:
        raise WeirError("the run is stopping, so no job will be submitted")
    if command.downstream and {"new", "none"}.intersection(command.flows):
        raise WeirError(
            f"--downstream cannot go with --flow={command.flows[0]}"
            "\n  a new flow runs all that follows by itself, and nothing follows in no flow"
        )
    members = {}
    for each in pool.matcher.match(command.tasks, reply.unmatched):
        if each.task and pool.graph.is_orphan(each.task):
            reply.unchanged(each.id, "it is no longer in the graph")
        else:
            members[each.key] = each
    if pool.graph.definition.items:
        _leave_out_unlisted(pool, members, reply)
    if not members:
        return
    named = flow_options.choose(pool, command.flows, command.flow_description, reply)
    everywhere = pool.flows.active() if named is None else NO_FLOWS
    ties = _add_followers(pool, members) if command.downstream else _find_ties(pool, members)
    _credit_live_leaders(pool, members, ties)
    for group in _groups(members, ties):
        own = NO_FLOWS.union(*(each.task.flows for each in group if each.task))
        if command.downstream:
            own = own.union(*(flows_run_in(each.record) for each in group))
        flows = (own or everywhere) if named is None else named
        _trigger_group(pool, group, ties, flows, named is not None, command.wait, reply)


def describe_outcome(pool: Parts, task: Task, reply: ReplyBuilder) -> None:
    job = pool.journal.unsaved_jobs.get(JobId(task.cycle, task.name, task.submit))
    if task.manual and (leftovers := pool.jobs.leftovers(task)):
        earlier = leftovers[0]
        until = f"its job {earlier.id.submit:02d}, which is still {earlier.state}, has ended"
        advice = "" if Mark.KILLED in earlier.marks else "; `weir kill` ends it now"
        reply.changed(task.id, f"will run once {until}{advice}")
    elif task.queued:
        queue = pool.queues.of(task)
        must_wait = queue.full and not task.forced
        full = f'"{queue.name}" is full ({queue.limit}); trigger it again to run it now'
        reply.changed(task.id, f"queued, since {full}" if must_wait else "queued")
    elif task.alloc:
        reply.changed(task.id, "triggered, and waiting for resources")
    elif job and job.request == reply.request:
        reply.changed(task.id, f"triggered as job {task.submit:02d}")
    elif task.departure is Departure.SUICIDE:
        reply.changed(task.id, "triggered, but a suicide trigger has removed it")
    else:
        reply.changed(task.id, f"triggered, but is now {task.departure or task.state}")


def _leave_out_unlisted(pool: Parts, members: dict[Key, Match], reply: ReplyBuilder) -> None:
    """A stand-in may be among the tasks that follow its producer."""
    for key, each in list(members.items()):
        taskdef = pool.graph.get(each.name, each.cycle.point)
        if taskdef is None or taskdef.template is None:
            continue
        parameter = taskdef.template.parameter
        follows = (origin_of(parameter, key[0]), parameter.producer) in members
        reason = why_unlisted(pool.graph, each.cycle, taskdef)
        if reason and not (follows and taskdef.stands_in):
            reply.refused(members.pop(key), reason)


def _view(pool: Parts, link: Link) -> Gate:
    return pool.gates.view(link[0], link[1], NO_FLOWS, item=link[2])


def _find_ties(pool: Parts, members: dict[Key, Match]) -> _Ties:
    ties = _Ties()
    for key, each in members.items():
        point = each.cycle.point
        taskdef = pool.graph.at(*key)
        dependencies = pool.graph.prerequisites(taskdef, each.cycle)
        ties.links[key] = [(one, point, item_key(one, taskdef)) for one in dependencies]
        for link in ties.links[key]:
            if link not in ties.inside:
                inputs = [found for found, _ in _view(pool, link).inputs()]
                ties.inside[link] = [found[:2] for found in inputs if found[:2] in members]
                ties.outside[link] = frozenset(f for f in inputs if f[:2] not in members)
    return ties


def _add_followers(pool: Parts, members: dict[Key, Match]) -> _Ties:
    repeats = following(pool, members.values())
    # One that is named is wanted in spite of the trigger that removed it.
    wanted = {key for key, each in members.items() if _was_suicide(each)}
    first = [each for key, each in members.items() if key not in repeats]
    members |= {key: each for key, each in repeats.items() if key not in members}
    ties = _find_ties(pool, members)
    ties.repeats = repeats.keys() - wanted
    ties.assured = set(following(pool, first, required_only=True))
    return ties


def _was_suicide(each: Match) -> bool:
    return each.record is not None and each.record.departure is Departure.SUICIDE


def _credit_live_leaders(pool: Parts, members: dict[Key, Match], ties: _Ties) -> None:
    """A leader with a live job is not run again, so what it has completed must count as it is."""
    done = {
        (*key, output)
        for key, each in members.items()
        if each.task and each.task.job and not ties.follows(key)
        for output in each.task.outputs.difference(FINAL_STATES)
    }
    for link in ties.inside if done else ():
        if credit := done.intersection(found for found, _ in _view(pool, link).inputs()):
            ties.outside[link] |= credit
            ties.credited.add(link)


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
    pool: Parts,
    group: list[Match],
    ties: _Ties,
    flows: Flows,
    named: bool,
    wait: bool,
    reply: ReplyBuilder,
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
            reply.unchanged(each.id, f"{why}, so --flow=none cannot apply")
            group.remove(each)
    else:
        replaced = [each for each in group if not is_kept(each)]
        for each in replaced:
            if each.task:
                flows |= each.task.flows
                if each.task.held and each.key in ties.repeats:
                    pool.holds.set_future(*each.key, True)
        suicides = {e for e in replaced if _was_suicide(e) and e.key not in ties.repeats}
        erase(pool, replaced, flows, Departure.WITHDRAWN)
        for each in replaced:
            if record := each.record:
                # The outputs that removed a suicide would only remove it again.
                pool.members.ignore_past_outputs(record, each in suicides)
    leaders = []
    for each in group:
        if not ties.follows(each.key):
            leaders.append(each)
            continue
        if each.key in ties.repeats:
            _ready_repeat(pool, each, flows, ties)
        else:
            _ready_follower(pool, each, flows, ties.overrides(each.key))
        reply.changed(each.id, "will run after the triggered tasks that it depends on")
    for each in leaders:
        task = each.task
        if task is None:
            task = pool.spawner.spawn(each.cycle, pool.graph.at(*each.key), flows, flow_wait=wait)
        elif named:
            pool.spawner.add_flows(task, flows)
        _lead(pool, task, reply)


def _ready_follower(pool: Parts, each: Match, flows: Flows, overrides: Overrides) -> None:
    """Satisfy what it needs from outside the group. With no such need, its parents spawn it."""
    taskdef, task = pool.graph.at(*each.key), each.task
    needs = overrides or taskdef.xtriggers or taskdef.external_triggers
    # Before the start point, parents do not spawn tasks.
    if task is None and (needs or each.cycle.point < pool.graph.first_point):
        task = pool.spawner.spawn(each.cycle, taskdef, flows, overrides)
    if task:
        pool.xtriggers.satisfy_all(task)


def _ready_repeat(pool: Parts, each: Match, flows: Flows, ties: _Ties) -> None:
    """Its xtriggers are asked again, but the event of an external trigger will not come twice."""
    taskdef = pool.graph.at(*each.key)
    is_early = each.cycle.point < pool.graph.first_point
    if taskdef.external_triggers or is_early:
        _ready_follower(pool, each, flows, ties.overrides(each.key) if is_early else NO_OVERRIDES)
    elif each.task is None and (
        ties.has_idle_parent(each.key) or _may_be_missed(pool, each.key, flows, ties)
    ):
        pool.spawner.spawn(each.cycle, taskdef, flows)


def _may_be_missed(pool: Parts, key: Key, flows: Flows, ties: _Ties) -> bool:
    """A `|` lets it run as things are, and the branch that led to it may not be taken again."""
    if key in ties.assured:
        return False
    for link in ties.links[key]:
        if (link, flows) not in ties.open:
            ties.open[link, flows] = pool.gates.view(link[0], link[1], flows, item=link[2]).open
    return all(ties.open[link, flows] for link in ties.links[key])


def _lead(pool: Parts, task: Task, reply: ReplyBuilder) -> None:
    if task.job:
        reply.unchanged(task.id, f"already {task.state} as job {task.submit:02d}")
        return
    if task.alloc:
        why = task.blocked.text if task.blocked else "the ledger has yet to answer"
        reply.unchanged(task.id, f"already waiting for resources: {why}")
        return
    task.trigger(reply.request, past_queue=task.queued)
    if task.state in FINAL_STATES:
        pool.task_lifecycle.move(TaskMove.RERUN, task)
    pool.retries.end_delay(task)
    pool.members.set_overrides(task, OVERRIDE_ALL)
    if is_doomed(task):
        # It is wanted in spite of the outputs that would remove it.
        pool.members.ignore_past_outputs(task)
    pool.xtriggers.satisfy_all(task)
    pool.runahead.let_through(task)
    reply.triggered.append(task)
