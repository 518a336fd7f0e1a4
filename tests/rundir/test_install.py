"""`weir install` and `weir reinstall`."""

import json
import os
import subprocess

import pytest

from tests.support.needs import require
from workflow.rundir.ignore import Ignored
from workflow.rundir.install import uninstalled_edits

FLOW = """
    [scheduling]
        [[graph]]
            R1 = a
    [runtime]
        [[a]]
"""


def test_runs_are_numbered_and_the_latest_is_linked(weir):
    source = weir.source(FLOW, "ops/daily")
    assert weir("install", "ops/daily").stdout == f"INSTALLED ops/daily/run1 from {source}\n"
    weir("install", "-n", "ops/daily", cwd=source)
    assert weir.run_dir("ops/daily").id == "ops/daily/run2"
    assert weir.run_dir("ops/daily/run1").source == source


def test_simultaneous_installs_each_get_a_number(weir):
    weir.source(FLOW)
    installs = [weir.spawn("install", "flow") for _ in range(4)]
    said = sorted(child.communicate()[0].split()[1] for child in installs)
    assert said == [f"flow/run{number}" for number in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["-n", "../out"], "invalid name"),
        (["-n", "a/log"], '"log" is reserved'),
        (["-n", "a b"], "use only letters"),
        (["-n", "a/b/c/d"], "folders deep"),
        (["-r", "x", "--no-run-name"], "not both"),
        (["--symlink-dirs", "logs=/x"], "PART=FOLDER"),
        (["--symlink-dirs", "log=$NOT_SET"], "not set"),
        (["-O", "site"], "rose-suite.conf"),
    ],
)
def test_a_refused_install_leaves_nothing(weir, flags, complaint):
    assert complaint in weir("install", weir.source(FLOW), *flags, status=1).stderr
    assert list(weir.root.glob("*")) == []


def test_installations_neither_nest_nor_mix(weir):
    source = weir.source(FLOW)
    weir("install", source)
    assert "leave out --run-name" in weir("install", source, "-r", "x", status=1).stderr
    assert "inside the workflow" in weir("install", source, "-n", "flow/in", status=1).stderr
    other = weir.source(FLOW, "other")
    assert "was installed from" in weir("install", other, "-n", "flow", status=1).stderr
    assert 'did you mean "other"' in weir("install", "othr", status=1).stderr


def test_private_files_are_closed_to_others_whatever_the_umask(weir):
    weir.source(FLOW)
    assert weir.spawn("install", "flow", umask=0).wait() == 0
    assert weir.run_dir().service.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("lines", "path", "is_folder", "ignored"),
    [
        ("*.csv", "deep/er/a.csv", False, True),
        ("/a.csv", "deep/a.csv", False, False),
        ("data/", "data", False, False),
        ("data/", "etc/data", True, True),
        ("etc/*.nc", "etc/sub/a.nc", False, False),
        ("etc/**.nc", "etc/sub/a.nc", False, True),
        ("+ keep.csv\n*.csv", "keep.csv", False, False),
        ("\ufeffa[!0-9]  \r\n", "ab", False, True),
        ("", ".git", True, True),
        ("", "app/log", True, False),
    ],
)
def test_cylcignore_speaks_rsync(tmp_path, lines, path, is_folder, ignored):
    (tmp_path / ".cylcignore").write_text(lines)
    assert Ignored(tmp_path)(path, is_folder) is ignored


def test_reinstall_mirrors_the_source_and_spares_what_the_run_made(weir):
    files = {"bin/old": "1", "etc/same": "1", "big.csv": "1", ".cylcignore": "*.csv"}
    run = weir.install(FLOW, files=files)
    assert not (run.path / "big.csv").exists()
    made = [weir.write(run.path / name, "mine") for name in ("share/x", "work/x", "bin/out.csv")]
    (run.source / "bin/old").unlink()
    (run.source / "bin").rmdir()
    weir.write(run.source / "etc/same", "2")
    assert weir("reinstall", "flow", "--dry-run").stdout == "del. bin/old\nsend etc/same\n"
    assert (run.path / "bin/old").exists()
    weir("reinstall", "flow")
    assert not (run.path / "bin/old").exists()
    assert (run.path / "etc/same").read_text() == "2"
    assert [path.read_text() for path in made] == ["mine"] * 3
    assert sorted(os.listdir(run.install_logs)) == ["01-install.log", "02-reinstall.log"]


def test_edits_to_the_source_are_told_from_edits_to_the_run(weir):
    run = weir.install(FLOW, files={"etc/a": "1"})
    weir.write(run.definition, FLOW + "# edited in place")
    assert uninstalled_edits(run) == []
    weir.write(run.source / "etc/a", "22")
    assert [change.path for change in uninstalled_edits(run)] == ["etc/a"]


def test_symlink_dirs_come_from_the_site_unless_given(weir):
    weir.site("[install]\n[[symlink dirs]]\n[[[localhost]]]\nwork = $HOME/scratch\nrun = ~/big\n")
    weir.source(FLOW)
    weir("install", "flow")
    run = weir.run_dir()
    assert run.work.resolve() == weir.home / "scratch/weir-run/flow/run1/work"
    assert run.definition.resolve() == weir.home / "big/weir-run/flow/run1/flow.cylc"
    weir("install", "flow", "--symlink-dirs", "")
    assert weir.run_dir().work.resolve() == weir.root / "flow/run2/work"


def test_the_commit_is_recorded(weir):
    source = weir.source(FLOW)
    git = [require("git"), "-C", source, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for step in (["init", "-b", "trunk"], ["add", "."], ["commit", "-m", "First"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    weir.write(source / "flow.cylc", FLOW + "    # uncommitted")
    weir("install", "flow")
    assert json.loads(weir("cat-log", "flow", "-f", "v").stdout)["branch"] == "trunk"
    assert "+# uncommitted" in weir("cat-log", "flow", "-f", "version/uncommitted.diff").stdout
    assert not (weir.run_dir().path / ".git").exists()


def test_a_run_that_cylc_made_is_never_changed(weir):
    source = weir.source(FLOW)
    weir.write(weir.root / "flow/run1/flow.cylc", "old")
    weir.write(weir.root / "flow/run1/log/install/01-install.log", "by Cylc")
    (weir.root / "flow/_cylc-install").mkdir()
    (weir.root / "flow/_cylc-install/source").symlink_to(source)
    before = sorted(weir.root.rglob("*"))
    for command in (["install", "flow"], ["reinstall", "flow/run1"], ["clean", "flow/run1"]):
        assert "made by Cylc" in weir(*command, status=1).stderr
    assert sorted(weir.root.rglob("*")) == before
    assert (weir.root / "flow/run1/flow.cylc").read_text() == "old"


@pytest.mark.parametrize(
    ("folder", "name"), [('Zoë\'s "flow" (2)', "Zoë-s-flow-2"), ("2030 trial", "flow-2030-trial")]
)
def test_any_folder_gives_a_valid_name(weir, folder, name):
    assert weir("install", weir.source(FLOW, folder)).stdout.startswith(f"INSTALLED {name}/run1 ")
