"""What people had told Cylc about the whole run: its points, flows, holds and broadcasts."""

from collections.abc import Callable, Iterator

from workflow.base.errors import WeirError
from workflow.base.ids import TaskId
from workflow.cycling.model import Point
from workflow.definition.errors import DefinitionError
from workflow.definition.overrides import canonical_runtime_path, parse_runtime_setting
from workflow.definition.settings.schema import format_path
from workflow.pool.admission.xtriggers import EVENT_ID, event_id_text
from workflow.pool.imported.state import CylcBroadcast, CylcState
from workflow.pool.parts import Parts
from workflow.pool.run.broadcasts import ALL_POINTS


def set_points(pool: Parts, state: CylcState) -> None:
    """Before there are tasks: one that a person has released must not be held again."""
    given, status, definition = state.parameters, pool.status, pool.graph.definition

    def point(text: str | None) -> Point | None:
        if not text:
            return None
        return definition.cycling.resolve_point(text, definition.initial_point, pool.journal.now)

    pool.graph.begin(point(given.start_point))
    pool.holds.hold_after(point(given.hold_point))
    if (stop := point(given.stop_point)) not in (None, definition.stop_point):
        status.stop_after_point(stop)
    if given.stop_task:
        cycle, _, name = given.stop_task.partition("/")
        status.stop_after_task(TaskId(pool.graph.label(pool.graph.parse_point(cycle)), name))
    if given.stop_time:
        status.stop_at(given.stop_time)


def start_flows(pool: Parts, state: CylcState) -> None:
    used = {number for each in state.passages.values() for run in each for number in run.flows}
    for number in sorted({*state.flows, *used} - {0, 1}):
        pool.flows.start(number, state.flows.get(number, ""))


def hold_future_tasks(pool: Parts, state: CylcState) -> None:
    for task in state.held:
        if task not in state.pool:
            pool.holds.set_future(pool.graph.parse_point(task.cycle), task.name, True)


def put_broadcasts(pool: Parts, state: CylcState, relocate: Callable[[str], str]) -> Iterator[str]:
    """Yields a warning for each that cannot be kept."""
    for each in state.broadcasts:
        try:
            _put(pool, each._replace(text=relocate(each.text)))
        except WeirError as error:
            reason = error.message if isinstance(error, DefinitionError) else error
            setting, where = format_path(each.path), f"{each.cycle}/{each.namespace}"
            yield f"the broadcast of {setting} to {where} does not carry over: {reason}"


def _put(pool: Parts, broadcast: CylcBroadcast) -> None:
    cycle, namespace, path, text = broadcast
    point = None if cycle in ALL_POINTS else pool.graph.parse_point(cycle)
    if pool.graph.namespace(namespace) is None:
        raise WeirError("the definition no longer has that task or family")
    path = canonical_runtime_path(path)
    taskdef = pool.graph.get(namespace)
    prefixes = tuple(f"{each.label}_" for _, each in taskdef.xtriggers) if taskdef else ()
    # What a person typed is stored with its quotes, and what a trigger gave is stored bare.
    is_bare = path == EVENT_ID or (path[:-1] == ("environment",) and path[-1].startswith(prefixes))
    if not is_bare:
        parse_runtime_setting(path, text)
    text = event_id_text(text) if path == EVENT_ID else text
    pool.broadcasts.put(point, namespace, path, text, literal=is_bare)
