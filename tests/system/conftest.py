"""One sshd and one Slurm serve all of these tests. Each test leaves them as it found them."""

import shutil

import pytest

from tests.support.cli import TAG, Weir
from tests.support.slurm import SlurmCluster
from tests.support.sshd import SshHost
from tests.support.system import Gate, SlurmCommands


@pytest.fixture
def gate(tmp_path):
    """`gate("name")` makes a closed gate."""
    made = []

    def make(name="gate"):
        made.append(Gate(tmp_path / name))
        return made[-1]

    yield make
    for each in made:
        each.open()


@pytest.fixture(scope="session")
def shared_host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("far")
    with SshHost(folder, noisy=True, shell="tcsh", environment={TAG: folder / "home"}) as host:
        yield host


@pytest.fixture
def far(shared_host, weir):
    """A host with its own home folder, a noisy tcsh login and no Python."""
    yield shared_host
    weir.close()
    Weir(shared_host.folder).close()
    shared_host.link.heal()
    shutil.rmtree(shared_host.home / "weir-run", ignore_errors=True)


@pytest.fixture(scope="session")
def shared_cluster():
    with SlurmCluster(cores=16, MessageTimeout=4) as cluster:
        yield cluster


@pytest.fixture
def slurm(shared_cluster, tmp_path, weir):
    """Three nodes of 16 cores."""
    yield SlurmCommands(tmp_path / "commands", shared_cluster)
    weir.close()
    shared_cluster.clear()
