"""What a workflow's Python gets from `cylc.flow` where Cylc is not installed."""

import logging

from workflow import CYLC_VERSION
from workflow.definition.text.user_python import LOGGER_NAME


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


BY_MODULE: dict[str, dict[str, object]] = {
    "cylc.flow": {"LOG": _logger(), "__version__": CYLC_VERSION},
    "cylc.flow.exceptions": {
        error.__name__: error for error in (CylcError, InputError, WorkflowConfigError)
    },
}
