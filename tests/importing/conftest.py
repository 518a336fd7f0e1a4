import pytest

from tests.support.cylc_runs import CylcRun
from tests.support.sshd import SshHost


@pytest.fixture
def far(tmp_path):
    with SshHost(tmp_path / "far") as host:
        yield host


@pytest.fixture
def suite(weir):
    """A Rose suite that Cylc 8.7.0 stopped after its first cycle, with the next one held."""
    return CylcRun(weir)
