"""Which other run an xtrigger asks about. The client finds that run, since the pool cannot."""

from workflow.base.views import WhyUpstream
from workflow.pool.model.messages import CallXtrigger

# Where the run root comes among the arguments, in the form with one ID and in the older form.
_ROOT_POSITIONS = {True: 5, False: 6}


def upstream_of(call: CallXtrigger | None) -> WhyUpstream | None:
    if call is None or call.function not in ("workflow_state", "suite_state"):
        return None
    names = (call.kwargs.get(key) for key in ("workflow_task_id", "workflow", "suite"))
    workflow, has_id, _ = str(next(filter(None, (*call.args[:1], *names)), "")).partition("//")
    position = _ROOT_POSITIONS[bool(has_id)]
    roots = (call.kwargs.get(key) for key in ("alt_cylc_run_dir", "cylc_run_dir"))
    root = next(filter(None, (*call.args[position : position + 1], *roots)), None)
    return WhyUpstream(workflow=workflow, run_root=str(root) if root else None)
