"""A runner, above all a site's own, can raise anything at a reply that it did not expect.

That says nothing of the job, which may well be running, so it counts as no answer.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TypeVar

from platforms.runners.base import Unknown

LOG = logging.getLogger(__name__)

Reading = TypeVar("Reading")


def or_unknown(read: Callable[[], Reading]) -> Reading | Unknown:
    try:
        return read()
    except Exception as error:
        LOG.debug("a job runner has raised", exc_info=error)
        return Unknown(f"the job runner cannot read the reply: {error!r}")
