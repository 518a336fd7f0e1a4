"""`set`: complete outputs, or satisfy prerequisites, by hand."""

from collections.abc import Iterable

from workflow.cycling.model import CyclingError
from workflow.definition.errors import suggestion
from workflow.definition.graph.qualifiers import SHORT
from workflow.definition.model import STANDARD_OUTPUTS, TaskDef
from workflow.errors import WeirError
from workflow.pool import notices, outputs, pretending, xtriggers
from workflow.pool.answers import Answer
from workflow.pool.commands import Set
from workflow.pool.interventions import flows as flow_options
from workflow.pool.lifecycle import FINAL, move
from workflow.pool.matching import Match, match, parse_point
from workflow.pool.membership import resubscribe
from workflow.pool.readiness import consider, set_future_hold
from workflow.pool.spawning import add_flows, new_task, spawn, spawn_parentless
from workflow.pool.state import State
from workflow.pool.task import EVERYTHING, SET, Flows, Prerequisite, Record, Task, describe_flows

_IMPLIED = {
    "started": ("submitted",),
    "succeeded": ("submitted", "started"),
    "failed": ("submitted", "started"),
}
_XTRIGGER = "xtrigger/"


def set_tasks(state: State, command: Set, answer: Answer) -> None:
    flow_options.check(command.flows, command.wait)
    if command.outputs and command.prerequisites:
        raise WeirError("set outputs or prerequisites, not both at once")
    given = _split(command.prerequisites)
    wanted = {_parse_prerequisite(state, t): t for t in given if _names_task_output(t)}
    labels = [_xtrigger_label(text) for text in given if text.startswith(_XTRIGGER)]
    matches = match(state, command.tasks, answer.unmatched)
    if not matches:
        return
    named = flow_options.choose(state, command.flows, command.flow_description, answer)
    flows = state.active_flows() if named is None else named
    # Of the outputs or prerequisites that were named, those that some task has.
    used: set[str] = set()
    known: set[str] = set()
    for each in matches:
        task = each.task
        if task:
            if not flows and task.flows:
                answer.left(each.id, "it is active in a flow, so --flow=none cannot apply")
                continue
            if not flows <= task.flows:
                add_flows(state, task, flows)
                consider(state, task)
                answer.did(each.id, f"now in {describe_flows(task.flows)}")
        if not task and each.name not in state.definition.tasks:
            answer.left(each.id, "it is no longer in the graph")
        elif given:
            choice = _Choice(wanted, labels, "all" in given, used, known)
            _set_prerequisites(state, each, flows, command.wait, choice, answer)
        else:
            taskdef = task.taskdef if task else state.definition.tasks[each.name]
            chosen = _choose_outputs(state, each, taskdef, _split(command.outputs), used)
            known.update(STANDARD_OUTPUTS, taskdef.outputs)
            _set_outputs(state, each, taskdef, chosen, flows, command.wait, answer)
    what = "prerequisite" if given else "output"
    for text in given or _split(command.outputs):
        if known and text not in used and text.removesuffix(":succeeded") not in used:
            hint = suggestion(text, known) or f"there is: {', '.join(sorted(known)[:10])}"
            answer.unmatched.append((text, f"no such {what}; {hint}"))


def _split(texts: Iterable[str]) -> list[str]:
    return [part.strip() for text in texts for part in text.split(",") if part.strip()]


def _choose_outputs(
    state: State, each: Match, taskdef: TaskDef, given: list[str], used: set[str]
) -> list[str]:
    """With those that they imply, in the order in which a job would complete them."""
    chosen: set[str] = set()
    for text in given or ["required"]:
        if text == "required":
            found = list(taskdef.required_outputs)
        elif text == "skip":
            runtime = state.broadcasts.runtime(taskdef, each.cycle.point)
            custom, outcome = pretending.skip_outputs(taskdef, runtime)
            found = [*custom, outcome]
        elif (name := SHORT.get(text, text)) in STANDARD_OUTPUTS or name in taskdef.outputs:
            found = [name]
        else:
            continue
        used.add(text)
        chosen.update(found, *(_IMPLIED.get(output, ()) for output in found))
    order = ("submitted", "started", *taskdef.outputs, *reversed(FINAL))
    return [output for output in order if output in chosen]


def _set_outputs(
    state: State,
    each: Match,
    taskdef: TaskDef,
    chosen: list[str],
    flows: Flows,
    wait: bool,
    answer: Answer,
) -> None:
    if not chosen:
        return
    task = each.task
    record = task or _record_for(each, flows, wait)
    ending = next((output for output in reversed(chosen) if output in FINAL), None)
    fresh = [output for output in chosen if output not in record.outputs]
    if not fresh and ending in (None, record.state):
        answer.left(each.id, f"it already has: {', '.join(chosen)}")
        return
    what = f"completed {', '.join(fresh or chosen)}"
    if task and task.job and ending:
        what += f"; its job {task.submit:02d} runs on until it ends or is killed"
    if task is None:
        state.history.put(each.cycle, record)
    state.journal.task_event("set", record, {"outputs": fresh or [ending]})
    for output in fresh:
        if output in taskdef.outputs:
            context = {"output": output, "message": taskdef.outputs[output]}
            state.journal.task_event("output", record, context)
        if output != ending or task is None:
            outputs.complete(state, record, taskdef, output)
        if task:
            event = "submission failed" if output == "submit-failed" else output
            notices.of_task(state, task, event, f"{output} by request", task.job)
    if ending:
        move(record, f"set-{ending}")
    if task is None:
        if not record.ending and record.state in FINAL:
            _conclude_outside_pool(state, each, taskdef, record)
    elif ending:
        outputs.conclude(state, task)
    else:
        outputs.leave_if_complete(state, task)
    answer.did(each.id, what)


def _conclude_outside_pool(state: State, each: Match, taskdef: TaskDef, record: Record) -> None:
    if outputs.is_complete(record, taskdef):
        record.ending = SET
        set_future_hold(state, record.point, record.name, False)
        if record.flows:
            spawn_parentless(state, taskdef, record.point + 1, record.flows)
    elif record.flows:
        # Like any incomplete task, it stays in the pool until somebody deals with it.
        task = new_task(each.cycle, taskdef, record.flows)
        spawn(state, each.cycle, task)
        outputs.report_incomplete(state, task)


def _record_for(each: Match, flows: Flows, wait: bool) -> Record:
    """A record of a task outside the pool whose latest run is the one in these flows."""
    record = Record(each.cycle.point, each.cycle.label, each.name, flows)
    run = None
    if known := each.cycle.records.get(each.name):
        run = known.run_in(flows)
        record.follow(known, run)
    if run is None:
        record.flow_wait = wait
    else:
        record.flows, record.ending = run.flows, run.ending
    return record


class _Choice:
    """The prerequisites that were named, and which of them have been found."""

    def __init__(
        self,
        wanted: dict[Prerequisite, str],
        labels: list[str],
        everything: bool,
        used: set[str],
        known: set[str],
    ) -> None:
        self._wanted, self._labels, self.everything = wanted, labels, everything
        self._used, self._known = used, known
        used.add("all")

    def inputs_of(self, state: State, task: Task) -> set[Prerequisite]:
        self._known.add("all")
        found = set()
        cycle = state.history.cycle(task.point)
        for dependency in task.taskdef.dependencies if self._wanted else ():
            if not cycle.is_on(dependency.sequence):
                continue
            shape = state.gates.shape(dependency)
            for offset in shape.offsets:
                point = task.point if offset is None else offset.upstream(task.point)
                for wanted, text in self._wanted.items():
                    if wanted[0] == point and (*wanted[1:], offset) in shape.leaves:
                        found.add(wanted)
                        self._used.add(text)
            name, output, offset = next(iter(shape.leaves))
            point = task.point if offset is None else offset.upstream(task.point)
            if point is not None:
                self._known.add(f"{state.label(point)}/{name}:{output}")
        return found

    def signatures_of(self, state: State, task: Task) -> list[str]:
        found = []
        for need in xtriggers.needs_of(state, task) if self._labels else ():
            self._known.add(_XTRIGGER + need.label)
            for label in {need.label, "all"}.intersection(self._labels):
                found.append(need.signature)
                self._used.add(_XTRIGGER + label)
        if task.retry_at is not None and "all" in self._labels:
            self._used.add(_XTRIGGER + "all")
        return found

    @property
    def ends_retry_delay(self) -> bool:
        return "all" in self._labels


def _set_prerequisites(
    state: State, each: Match, flows: Flows, wait: bool, choice: _Choice, answer: Answer
) -> None:
    task = each.task or new_task(each.cycle, state.definition.tasks[each.name], flows)
    inputs, signatures = choice.inputs_of(state, task), choice.signatures_of(state, task)
    delayed = choice.ends_retry_delay and task.retry_at is not None
    if not (inputs or signatures or delayed or choice.everything):
        answer.left(each.id, "it has none of those prerequisites")
        return
    known = each.cycle.records.get(each.name)
    if each.task is None and known and (run := known.run_in(flows)) and run.ending:
        answer.left(
            each.id, f"it has finished in {describe_flows(run.flows)}; trigger runs it again"
        )
        return
    before = (each.task, task.overrides, task.satisfied)
    if choice.everything:
        task.overrides = EVERYTHING
    elif inputs and task.overrides is not EVERYTHING:
        task.overrides |= inputs
    if each.task is None:
        task.flow_wait = wait
        spawn(state, each.cycle, task)
    else:
        resubscribe(state, task)
    for signature in signatures:
        if signature in task.unsatisfied:
            xtriggers.satisfy(state, task, signature)
    if delayed:
        state.timers.cancel("retry", task)
        task.retry_at = None
    consider(state, task)
    if not delayed and before == (each.task, task.overrides, task.satisfied):
        answer.left(each.id, "those prerequisites are already satisfied")
    else:
        more = task.closed_gates or task.unsatisfied
        answer.did(each.id, "satisfied, but it has more" if more else "prerequisites satisfied")


def _names_task_output(text: str) -> bool:
    return text != "all" and not text.startswith(_XTRIGGER)


def _xtrigger_label(text: str) -> str:
    return text.removeprefix(_XTRIGGER).removesuffix(":succeeded")


def _parse_prerequisite(state: State, text: str) -> Prerequisite:
    cycle, slash, rest = text.strip("/").partition("/")
    name, _, output = rest.partition(":")
    if not (slash and name):
        raise WeirError(f'"{text}" is not a prerequisite: write CYCLE/TASK[:OUTPUT], or "all"')
    try:
        return parse_point(state, cycle), name, SHORT.get(output, output or "succeeded")
    except CyclingError as error:
        raise WeirError(f'in the prerequisite "{text}": {error}') from None
