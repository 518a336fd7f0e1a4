"""File systems with no sockets, no hard links or no locks, and symlink dirs that were removed."""

import errno
import fcntl
import shutil

import pytest

from tests.support.cached_mount import cached_mount
from tests.support.engine import flow, ran
from workflow.base.errors import WeirError
from workflow.protocol.launch import PlayOptions
from workflow.rundir.contact import live_contact
from workflow.scheduler.lifetime.main import serve
from workflow.store.backup import backup_of


def test_a_run_is_steered_where_there_are_no_sockets(weir, tmp_path):
    with cached_mount(tmp_path / "served", weir.root):
        run = weir.start(flow("a"), "--pause")
        assert live_contact(run).socket.startswith("@")
        assert weir.json("status", "flow")["state"] == "paused"
        weir("play", "flow")
        weir.wait_stopped()
        assert ran(run) == ["1/a/01"]


def test_no_hard_links_is_named_with_its_cure(weir, tmp_path):
    with cached_mount(tmp_path / "served", weir.root, "disable_hardlink"):
        weir.install(flow("a"))
        said = weir("play", "flow", status=1).stderr
    assert "no hard links" in said and "WEIR_RUN_ROOT" in said


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_no_locks_is_named_with_its_cure(weir, monkeypatch, code):
    def no_locks(*_):
        raise OSError(code, "no")

    run = weir.install(flow("a"))
    monkeypatch.setattr(fcntl, "lockf", no_locks)
    with pytest.raises(WeirError, match=r"(?s)no file locks.*flock.*WEIR_RUN_ROOT"):
        serve(run, PlayOptions())
    assert not run.database.exists() and not run.contact.exists()


@pytest.mark.parametrize("loss", ["clean", "clean a run of 0.1.0", "link removed", "purge"])
def test_symlink_dirs_go_back_on_their_own_disks(weir, loss):
    big, fast = weir.home / "big", weir.home / "fast"
    links = f"--symlink-dirs=share={big},share/cycle={fast}"
    weir("install", weir.source(flow("a")), "--no-run-name", links)
    run = weir.run_dir()
    if "0.1.0" in loss:
        (run.path / ".weir").write_text("")
    if loss.startswith("clean"):
        weir("clean", "flow", "--rm", "share:.service", "--yes")
    elif loss == "purge":
        shutil.rmtree(big)
        shutil.rmtree(fast)
    else:
        run.share.unlink()
    weir("play", "flow", "-N", "--mode=simulation")
    assert run.share.resolve(strict=True) == big / "weir-run/flow/share"
    assert (run.share / "cycle").resolve(strict=True) == fast / "weir-run/flow/share/cycle"


def test_a_machine_that_has_cached_no_database_restarts_the_run_and_does_not_begin_it(weir):
    served, mount = weir.root, weir.home / "mount"
    run = weir.install(flow("a"))
    with cached_mount(served, mount):
        for path in (run.database, backup_of(run.database)):
            assert not (mount / path.relative_to(served)).exists()
        weir("play", "flow", "-N", "--mode=simulation")
        said = weir("play", "flow", "-N", env={"WEIR_RUN_ROOT": str(mount)}).stderr
    assert "restarted flow in simulation mode" in said
