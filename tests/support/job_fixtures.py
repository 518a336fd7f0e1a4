"""Fixtures for tests that run real jobs. A folder's conftest.py imports them all."""

import pytest

from platforms.follow import watcher
from tests.support.dispatch import FarRig, Rig
from tests.support.sshd import SshHost


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "user"
    folder.mkdir(exist_ok=True)
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def rig(tmp_path):
    """Every test runs below an awkward path."""
    with Rig(tmp_path / 'it\'s "é" $HOME *') as rig:
        yield rig


@pytest.fixture(scope="session")
def shared_host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("far")
    with SshHost(folder, noisy=True, shell="tcsh", home=folder / "far h'é") as host:
        yield host


@pytest.fixture
def far(shared_host):
    """A host with its own home folder, a noisy tcsh login and no Python."""
    yield shared_host
    shared_host.link.heal()


@pytest.fixture
def far_rig(tmp_path, far):
    with FarRig(tmp_path, far) as rig:
        yield rig


@pytest.fixture(params=["rig", "far_rig"], ids=["local", "ssh"])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def quick_sweeps(monkeypatch):
    monkeypatch.setattr(watcher, "SWEEP_SECONDS", 0.2)
