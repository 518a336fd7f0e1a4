"""The one way to say "I cannot tell". Doubt never closes a job: it is reported, and tried again."""

from __future__ import annotations

from platforms.model import RemarkKind


class Doubt(Exception):
    """The message is for the user."""

    kind = RemarkKind.DOUBT


def as_doubt(error: Exception) -> Doubt:
    """An error in Weir, or in a site's own runner, says nothing about the job."""
    return error if isinstance(error, Doubt) else Doubt(f"internal error: {error!r}")
