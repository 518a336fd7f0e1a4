"""What a task waits for outside the graph, with its templates filled in."""

import re
from collections.abc import Iterator

from workflow.definition.model import TaskDef, XtriggerDef
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.graph import Graph
from workflow.pool.model.messages import CallXtrigger, RunContext
from workflow.pool.model.need import Need

_TEMPLATE = re.compile(r"%\((\w+)\)s|%%")


def needs_of(taskdef: TaskDef, cycle: Cycle, context: RunContext, graph: Graph) -> Iterator[Need]:
    near, cycling = graph.timetables.xtriggers(taskdef, cycle.point), graph.definition.cycling
    for xtrigger in {x.label: x for on, x in near if cycle.is_on(on)}.values():
        if xtrigger.clock_offset is None:
            yield _call(xtrigger, _template_values(taskdef.name, cycle.label, context))
        else:
            due = cycling.wall_time(xtrigger.clock_offset.after(cycle.point))
            signature = f"wall_clock(trigger_time={due:.0f})"
            yield Need(signature, xtrigger.label, xtrigger.sequential, due=due)
    for template in taskdef.external_triggers:
        message = template.replace("$CYLC_TASK_CYCLE_POINT", cycle.label)
        yield Need(external_signature(message), message, message=message)


def external_signature(message: str) -> str:
    return f'external("{message}")'


def _call(xtrigger: XtriggerDef, values: dict[str, str]) -> Need:
    def replace(match: re.Match[str]) -> str:
        return values.get(match[1], match[0]) if match[1] else "%"

    def fill(value: object) -> object:
        return _TEMPLATE.sub(replace, value) if isinstance(value, str) else value

    args = tuple(map(fill, xtrigger.args))
    kwargs = {key: fill(value) for key, value in xtrigger.kwargs.items()}
    arguments = [*map(str, args), *(f"{key}={kwargs[key]}" for key in sorted(kwargs))]
    signature = f"{xtrigger.function}({', '.join(arguments)})"
    call = CallXtrigger(signature, xtrigger.label, xtrigger.function, args, kwargs)
    return Need(signature, xtrigger.label, xtrigger.sequential, call, xtrigger.interval_seconds)


def _template_values(name: str, point: str, context: RunContext) -> dict[str, str]:
    values = {"point": point, "name": name, "id": f"{point}/{name}", "user_name": context.user}
    values |= {"workflow": context.workflow_id, "debug": str(context.debug)}
    for prefix in ("workflow", "suite"):
        values[f"{prefix}_name"] = context.workflow_id
        values[f"{prefix}_run_dir"] = context.run_dir
        values[f"{prefix}_share_dir"] = f"{context.run_dir}/share"
    return values
