"""A command that follows something must end with its reader, though it has nothing to write."""

import sys


def check_for_reader() -> None:
    """Fail as a write would, if `| head` or `| grep -m1` has gone."""
    import select

    if sys.stdout is None:
        return
    poller = select.poll()
    poller.register(sys.stdout, select.POLLERR | select.POLLHUP)
    if poller.poll(0):
        raise BrokenPipeError
