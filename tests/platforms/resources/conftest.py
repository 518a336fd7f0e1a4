import pytest

from tests.support.ledger import Scheduler


@pytest.fixture
def start(tmp_path):
    """`start("a", platform)` gives a scheduler on the ledger under `tmp_path`."""
    started = []

    def start(name, *platforms, **options):
        started.append(Scheduler(tmp_path, name, platforms, **options))
        return started[-1]

    yield start
    for scheduler in started:
        scheduler.crash()
