"""The base of every error that is the user's to fix."""

# In the warning about settings that Weir accepts and ignores, which `--quiet` hides.
NO_EFFECT = "have no effect in Weir:"


class WeirError(Exception):
    """Shown as `error: <message>` with exit status 1, never as a traceback."""
