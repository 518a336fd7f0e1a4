"""Fixtures for all tests."""

import os
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.cli import TAG, Weir  # noqa: E402

# Property tests are the same on every run, and no machine is too slow for them.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_environment():
    """A scheduler that runs in this process exports its run's variables."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def weir(tmp_path, monkeypatch):
    """The real command in a throwaway home folder, which this process also takes as its own."""
    sandbox = Weir(tmp_path)
    for name in os.environ.keys() - sandbox.env.keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(sandbox.home))
    # Schedulers that the Python API starts must be ended with the test too.
    monkeypatch.setenv(TAG, str(sandbox.home))
    yield sandbox
    sandbox.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Some tests log bytes that are not text, which xdist cannot send between processes."""
    report = yield
    report.sections = [
        (title, text.encode(errors="backslashreplace").decode()) for title, text in report.sections
    ]
    return report


def pytest_terminal_summary(terminalreporter):
    if skipped := terminalreporter.stats.get("skipped"):
        terminalreporter.section(f"{len(skipped)} tests DID NOT RUN", yellow=True, bold=True)
        for reason in sorted({report.longrepr[2] for report in skipped}):
            terminalreporter.line(reason)


def pytest_sessionfinish(session):
    """In CI, a test that did not run is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
