"""The base of every error that is the user's to fix."""


class WeirError(Exception):
    """Shown as `error: <message>` with exit status 1, never as a traceback."""
