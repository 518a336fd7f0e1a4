"""What a workflow's Python gets from `cylc.flow` where Cylc is not installed."""

import logging

from workflow import CYLC_VERSION

# Where `LOG` writes.
LOGGER_NAME = "workflow.user"


class CylcError(Exception):
    pass


class InputError(CylcError):
    pass


class WorkflowConfigError(CylcError):
    pass


def _logger() -> logging.Logger:
    """A scheduler has a log already. Any other command shows the messages on stderr."""
    log = logging.getLogger(LOGGER_NAME)
    if not log.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(levelname)s - %(message)s"))
        log.addHandler(handler)
        log.setLevel(log.level or logging.INFO)
    return log


def names_of(module: str) -> dict[str, object]:
    if module == "cylc.flow":
        return {"LOG": _logger(), "__version__": CYLC_VERSION}
    if module == "cylc.flow.exceptions":
        return {error.__name__: error for error in (CylcError, InputError, WorkflowConfigError)}
    return {}
