"""`[scheduler][[housekeeping]]`, read in the workflow's calendar."""

from typing import NamedTuple

from workflow.cycling.model import Cycling, Interval
from workflow.definition.document import Document
from workflow.definition.errors import DefinitionError, located
from workflow.definition.settings.scheduler import HousekeepingSettings


class Retention(NamedTuple):
    """How far behind the oldest active cycle each is kept. None keeps all."""

    job_logs: Interval | None = None
    work: Interval | None = None
    history: Interval | None = None


def read_retention(
    document: Document, settings: HousekeepingSettings, cycling: Cycling
) -> Retention:
    def interval(name: str, text: str | None) -> Interval | None:
        if not text:
            return None
        with located(document.origin, ("scheduler", "housekeeping", name)):
            found = cycling.parse_interval(text)
            if found.nominal < 0:
                raise DefinitionError(
                    f'"{name} = {text}" is negative',
                    hint="give how far behind the oldest active cycle to keep it, with no sign",
                )
            return found

    return Retention(
        interval("job logs", settings.job_logs),
        interval("work", settings.work),
        interval("history", settings.history),
    )
