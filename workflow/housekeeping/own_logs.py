"""The scheduler's own logs and copies of definitions, which go with the history of their time."""

import re
from collections.abc import Collection
from contextlib import suppress

from workflow.rundir.paths import RunDir

_DEFINITION = re.compile(r"(\d+)-(?:start|restart|reload)-01\.cylc")
_LOG = re.compile(r"\d+-(?:re)?start-\d+\.log")


def remove_old_logs(run: RunDir, until: float, versions: Collection[int]) -> None:
    """Logs that were last written before `until`, and the definitions that were dropped."""
    current = run.scheduler_log.resolve()
    for path in run.scheduler_logs.glob("*.log"):
        with suppress(FileNotFoundError):
            if (
                _LOG.fullmatch(path.name)
                and path.stat().st_mtime < until
                and path.resolve() != current
            ):
                path.unlink()
    for path in run.config_logs.glob("*.cylc") if versions else ():
        if (found := _DEFINITION.fullmatch(path.name)) and int(found[1]) <= max(versions):
            path.unlink(missing_ok=True)
