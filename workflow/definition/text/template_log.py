"""Keep what a workflow's Python logs while it is read, for the scheduler's log."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from workflow.definition.text.cylc_names import LOGGER_NAME

# A level and a text.
Logged = tuple[int, str]


class _Keeper(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.kept: list[Logged] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.kept.append((record.levelno, self.format(record)))


@contextmanager
def keeping_log() -> Iterator[list[Logged]]:
    """If the reading fails, the messages go to stderr, since they may say why."""
    keeper = _Keeper()
    try:
        with ExitStack() as stack:
            # The second is that of a Cylc which is installed beside Weir.
            for logger in map(logging.getLogger, (LOGGER_NAME, "cylc")):
                stack.callback(setattr, logger, "handlers", logger.handlers)
                stack.callback(logger.setLevel, logger.level)
                logger.handlers = [keeper]
                logger.setLevel(logging.DEBUG)
            yield keeper.kept
    except Exception:
        for level, text in keeper.kept:
            if level >= logging.INFO:
                print(f"{logging.getLevelName(level)} - {text}", file=sys.stderr)
        raise
