import pytest

from tests.support.sshd import SshHost


@pytest.fixture(params=["paramiko", "openssh"])
def transport(request):
    return request.param


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    with SshHost(tmp_path / "far") as host:
        yield host
