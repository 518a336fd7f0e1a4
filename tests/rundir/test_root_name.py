"""`[install]run root name = cylc-run`: Cylc's paths everywhere, and Cylc's runs left alone."""

import os

import pytest

from tests.support.sshd import SshHost
from workflow.base.errors import WeirError
from workflow.rundir import clean
from workflow.rundir.claim import make_folders
from workflow.rundir.install import install
from workflow.rundir.locate import find_run
from workflow.rundir.paths import RunDir, run_root

SETTING = "[install]\nrun root name = cylc-run\n"
FLOW = """
    [scheduler]
        [[events]]
            stall timeout = PT0S
    [scheduling]
        [[graph]]
            R1 = a
    [runtime]
        [[a]]
            platform = far
            script = echo made > "$HOME/disk/cylc-run/$CYLC_WORKFLOW_ID/share/result"
"""


def tree(folder):
    return {path: path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_job_hosts_use_the_name_and_keep_out_of_cylcs_folders(weir, tmp_path):
    with SshHost(tmp_path / "far") as far:
        links = "[[symlink dirs]]\n[[[far, localhost]]]\nshare = $HOME/disk\n"
        platforms = f"[platforms]\n[[far]]\nssh command = {far.ssh_command}\n"
        weir.site(SETTING + links + platforms)
        source = weir.source(FLOW)
        theirs = {
            "installed": "cylc-run/installed/run1/bin/model",
            "linked": "disk/cylc-run/linked/run1/share/data",
            "around": "cylc-run/around/.service/etc/job.sh",
        }
        for path in theirs.values():
            weir.write(far.home / path, "Cylc's")
        before = tree(far.home / "cylc-run"), tree(far.home / "disk")
        for name in theirs:
            weir("run", source, "--workflow-name", name, status=1)
            assert "it may be Cylc's" in weir.run_dir(name).scheduler_log.read_text()
        assert (tree(far.home / "cylc-run"), tree(far.home / "disk")) == before

        weir("run", source)
        assert (far.home / "cylc-run/flow/run1/share/result").read_text() == "made\n"
        here = weir.home / "cylc-run/flow/run1"
        assert (here / "share").readlink() == weir.home / "disk/cylc-run/flow/run1/share"
        assert not [*weir.home.rglob("weir-run"), *far.home.rglob("weir-run")]

        # The run remembers the name that it was made under.
        weir.site("[install]\n" + links + platforms)
        weir("clean", "flow/run1", env={"WEIR_RUN_ROOT": str(weir.home / "cylc-run")})
        assert (tree(far.home / "cylc-run"), tree(far.home / "disk")) == before
        assert "flow" not in os.listdir(weir.home / "disk/cylc-run")


def test_a_run_of_cylcs_in_the_same_root_is_never_changed(weir):
    weir.site(SETTING)
    source, root = weir.source(FLOW), weir.home / "cylc-run"
    weir.write(root / "flow/run1/flow.cylc", FLOW)
    weir.write(root / "flow/run1/log/install/01-install.log", "")
    (root / "flow/run1/work").symlink_to(weir.home / "purged/cylc-run/flow/run1/work")
    weir.write(root / "sent-here/.service/etc/job.sh", "")
    (root / "unmounted").symlink_to(weir.home / "away/cylc-run/unmounted")
    before = tree(weir.home)
    for attempt in (
        lambda: install(source, "flow"),
        lambda: make_folders(RunDir.of("flow/run1")),
        *(lambda n=n: clean.hold_stopped(RunDir.of(n)) for n in ("sent-here", "unmounted")),
    ):
        with pytest.raises(WeirError, match="Cylc"):
            attempt()
    assert tree(weir.home) == before


def test_a_run_from_before_the_change_keeps_its_folders(weir, monkeypatch):
    run = install(weir.source(FLOW), "flow", symlink_dirs={"work": str(weir.home / "disk")})
    weir.site(SETTING)
    with pytest.raises(WeirError, match="set WEIR_RUN_ROOT"):
        find_run("flow")
    monkeypatch.setenv("WEIR_RUN_ROOT", str(weir.root))
    assert find_run("flow").root_name == "weir-run"
    clean.remove_run(run)
    assert os.listdir(weir.home / "disk/weir-run") == []


def test_the_setting_is_checked_and_other_faults_do_not_hide_runs(weir):
    weir.site("[install]\nrun root name = runs\n")
    with pytest.raises(WeirError, match="cylc-run"):
        run_root()
    weir.site("[no such section]\n")
    assert run_root() == weir.root
    weir.write(".weir/more.cylc", SETTING)
    weir.site("%include more.cylc\n")
    with pytest.raises(WeirError, match="included file"):
        install(weir.source(FLOW), "flow")
