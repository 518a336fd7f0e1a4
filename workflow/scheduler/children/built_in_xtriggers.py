"""Cylc's own xtrigger functions. `wall_clock` is a timer of the pool, and is never called."""

import random
import time
from collections.abc import Callable
from typing import Any

Returned = tuple[bool, dict[str, Any]]

_COLORS = ("red", "orange", "yellow", "green", "blue", "indigo", "violet")
_SIZES = ("tiny", "small", "medium", "large", "huge", "humongous")


def echo(*args: object, **kwargs: Any) -> Returned:
    print("echo: ARGS:", args)
    print("echo: KWARGS:", kwargs)
    return kwargs["succeed"] is True, kwargs


def xrandom(percent: float, secs: int = 0, _: object = None) -> Returned:
    time.sleep(float(secs))
    if random.random() * 100 >= float(percent):
        return False, {}
    return True, {"COLOR": random.choice(_COLORS), "SIZE": random.choice(_SIZES)}


def workflow_state(*args: Any, **kwargs: Any) -> Returned:
    has_id = "workflow_task_id" in kwargs or (args and "//" in str(args[0]))
    form: Callable[..., Returned] = _by_id if has_id else _by_parts
    return form(*args, **kwargs)


def suite_state(
    suite: str,
    task: str,
    point: str,
    offset: str | None = None,
    status: str = "succeeded",
    message: str | None = None,
    cylc_run_dir: str | None = None,
    debug: bool = False,
) -> Returned:
    return _by_parts(suite, task, point, offset, status, message, cylc_run_dir)


def _by_id(
    workflow_task_id: str,
    offset: str | None = None,
    flow_num: int | None = None,
    is_trigger: bool = False,
    is_message: bool = False,
    alt_cylc_run_dir: str | None = None,
) -> Returned:
    from workflow.store.state_query import StateQuery, find_states

    by = "message" if is_message else "trigger" if is_trigger else "status"
    query = StateQuery.from_id(workflow_task_id, offset, flow_num, by, alt_cylc_run_dir)
    query = query._replace(selector=query.selector or "succeeded")
    if not (found := find_states(query)):
        return False, {}
    results = {"workflow": query.workflow, "task": query.task, "point": found[0].cycle}
    given = {"offset": offset, "flow_num": flow_num, "cylc_run_dir": alt_cylc_run_dir}
    given = {name: value for name, value in given.items() if value is not None}
    return True, {**results, by: query.selector, **given}


def _by_parts(
    workflow: str,
    task: str,
    point: str,
    offset: str | None = None,
    status: str | None = "succeeded",
    message: str | None = None,
    cylc_run_dir: str | None = None,
) -> Returned:
    """The form of before Cylc 8.3."""
    target = f"{workflow}//{point}/{task}:{message or status or 'succeeded'}"
    satisfied, results = _by_id(target, offset, None, False, bool(message), cylc_run_dir)
    given = {"offset": offset, "status": status, "message": message, "cylc_run_dir": cylc_run_dir}
    return satisfied, {**results, **given}


BUILT_IN: dict[str, Callable[..., Returned]] = {
    function.__name__: function for function in (echo, xrandom, workflow_state, suite_state)
}
