"""The templates of `[meta]URL`: `%(workflow)s`, and for a task `%(task)s`."""

import re

from workflow.definition.errors import DefinitionError, suggestion

_TEMPLATE = re.compile(r"%\((\w*)\)s|\$\{?(CYLC_WORKFLOW_ID|CYLC_TASK_NAME)\b\}?")


def has_templates(url: str | None) -> bool:
    return bool(url and _TEMPLATE.search(url))


def fill_url(url: str, workflow: str, task: str | None = None) -> str:
    """Any other `%`, as in `%20`, stays."""
    values = dict.fromkeys(("workflow", "suite_name", "CYLC_WORKFLOW_ID"), workflow)
    if task is not None:
        values |= dict.fromkeys(("task", "task_name", "CYLC_TASK_NAME"), task)

    def value(match: re.Match[str]) -> str:
        if match[2]:
            return values.get(match[2], match[0])
        if match[1] not in values:
            raise DefinitionError(
                f'"{match[0]}" is not a template that this URL has',
                hint=suggestion(match[1], values) or "use %(workflow)s, or for a task %(task)s",
            )
        return values[match[1]]

    return _TEMPLATE.sub(value, url)
