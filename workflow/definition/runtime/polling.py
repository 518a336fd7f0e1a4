"""Tasks written `name<workflow::task:status>`, whose script waits on another workflow."""

import shlex

from workflow.definition.settings.runtime import StatePolling
from workflow.definition.text.qualifiers import SHORT


def polling_script(target: str, settings: StatePolling) -> str:
    workflow, _, rest = target.partition("::")
    task, _, status = rest.partition(":")
    selector = settings.message or SHORT.get(status, status) or "succeeded"
    before, after = shlex.quote(f"{workflow}//"), shlex.quote(f"/{task}:{selector}")
    words = ["cylc workflow-state", f'{before}"$CYLC_TASK_CYCLE_POINT"{after}']
    if settings.message:
        words.append("--messages")
    if settings.interval:
        words.append(f"--interval={max(1, round(settings.interval))}")
    if settings.max_polls:
        words.append(f"--max-polls={settings.max_polls}")
    if settings.alt_cylc_run_dir:
        # Left open to the job's shell, which expands `~` and variables in it.
        words.append(f"--alt-cylc-run-dir={settings.alt_cylc_run_dir}")
    if settings.verbose_mode:
        words.append("--verbose")
    return " ".join(words)
