"""Tests wait on conditions. Their patience only ends a wait that would never end."""

import time

PATIENCE_SECONDS = 90


def wait_until(condition, what="the condition", timeout=PATIENCE_SECONDS):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value
