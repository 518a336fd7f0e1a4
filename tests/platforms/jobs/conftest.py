import pytest

from tests.support.dispatch import Rig


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def rig(tmp_path):
    """Every test runs below an awkward path."""
    with Rig(tmp_path / 'it\'s "é" $HOME *') as rig:
        yield rig
