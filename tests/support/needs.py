"""System programs that some tests need. Missing ones skip loudly, and fail in CI."""

import os
import shutil

import pytest

SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/sbin"])


def _unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(program):
    """Return the program's path."""
    path = shutil.which(program, path=SEARCH_PATH)
    if path is None:
        _unavailable(f"{program} is not installed; `make test` names the packages")
    return path


def require_root():
    if os.geteuid() != 0:
        _unavailable("this test starts daemons or makes namespaces, which needs root")
