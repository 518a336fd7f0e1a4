"""Which tasks would now do something other than they did."""

import re
from collections import defaultdict
from collections.abc import Iterable

from workflow.definition.model import Definition, TaskDef
from workflow.definition.settings.runtime import TaskSettings

# These decide when a job is sent, watched or spoken of, and not what it does.
_NO_PART_OF_A_JOB = {
    *("meta", "events", "mail", "simulation", "priority", "completion", "inherit"),
    *("execution_polling_intervals", "submission_polling_intervals"),
    *("execution_retry_delays", "submission_retry_delays"),
}
_VARIABLE = re.compile(r"\$\{?\w+\}?")
_PATH = re.compile(r"[\w.+@/-]+")


def stale_names(old: Definition, new: Definition, files: Iterable[str]) -> set[str]:
    """The tasks of both whose jobs' settings differ, or name one of the changed `files`."""
    changed = _Files(files)
    # Tasks share their settings, and both definitions keep those alive.
    known: dict[tuple[int, int], bool] = {}

    def is_stale(before: TaskDef, after: TaskDef) -> bool:
        pair = id(before.settings), id(after.settings)
        if pair not in known:
            differs = _of_a_job(before.settings) != _of_a_job(after.settings)
            known[pair] = differs or changed.named_in(after.settings)
        return known[pair] or before.parameters != after.parameters or changed.has_app_of(after)

    both = old.tasks.keys() & new.tasks.keys()
    return {name for name in both if is_stale(old.tasks[name], new.tasks[name])}


def _of_a_job(settings: TaskSettings) -> object:
    values = {key: v for key, v in vars(settings).items() if key not in _NO_PART_OF_A_JOB}
    # A variable may use those before it.
    return values, list(settings.environment)


class _Files:
    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, list[list[str]]] = defaultdict(list)
        self._apps = set()
        for parts in (path.split("/") for path in paths):
            self._by_name[parts[-1]].append(parts)
            if parts[0] == "app" and len(parts) > 2:
                self._apps.add(parts[1])

    def named_in(self, settings: TaskSettings) -> bool:
        """By its name alone, or after any folders so long as those are its own."""
        if not self._by_name:
            return False
        text = "\n".join([*settings.scripts().values(), *settings.environment.values()])
        for path in _PATH.findall(_VARIABLE.sub(" ", text)):
            written = [part for part in path.split("/") if part.strip(".")]
            for parts in self._by_name.get(written[-1], ()) if written else ():
                if all(a == b for a, b in zip(written[::-1], parts[::-1], strict=False)):
                    return True
        return False

    def has_app_of(self, task: TaskDef) -> bool:
        app = task.settings.environment.get("ROSE_TASK_APP", task.name)
        return app in self._apps and "rose task-run" in task.settings.script
