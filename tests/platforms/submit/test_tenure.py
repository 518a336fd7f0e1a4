"""Work that was under way when the run was lost goes no further."""

from dataclasses import replace

import pytest

from platforms.model import Started
from platforms.tenure import Tenure
from tests.support.dispatch import AWAIT_GO, COUNT_RUN


class Hold:
    def __init__(self):
        self.is_lost = self.has_refused = False

    def __call__(self):
        self.has_refused |= self.is_lost
        return not self.is_lost


@pytest.fixture
def hold(site):
    hold = Hold()
    site.stop()
    site.run = replace(site.run, tenure=Tenure(hold))
    site.start()
    return hold


def lose_run_then(site, hold, act):
    """Ends with a successor, which has adopted what was accepted."""
    hold.is_lost = True
    act()
    site.wait(lambda: hold.has_refused)
    site.stop()
    hold.is_lost = False
    site.start()


def test_no_job_is_sent(site, hold):
    first = site.submit(COUNT_RUN)
    site.end(first)
    lose_run_then(site, hold, lambda: site.submit(COUNT_RUN))
    assert [path.parent for path in site.there.glob("log/job/*/*/01/claim")] == [site.folder(first)]
    assert site.runs() == [str(first)]


def test_no_job_is_killed(site, hold):
    job = site.submit(AWAIT_GO)
    site.first(job, Started)
    lose_run_then(site, hold, lambda: site.kill(job))
    site.adopt(site.known(job))
    site.go()
    assert site.end(job).exit_code == 0
