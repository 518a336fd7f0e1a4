"""What `install` does with `rose-suite.conf`."""

import os

import pytest

FLOW = """
    #!jinja2
    [meta]
        title = {{ SITE }} {{ SIZE }}
    [scheduling]
        [[graph]]
            R1 = a
    [runtime]
        [[a]]
"""
VARIABLES = "[template variables]\nSITE='home'\nSIZE=1\n"


def title(weir):
    return weir("config", "flow", "-i", "[meta]title").stdout.strip()


def test_options_are_remembered_until_cleared(weir):
    lab = "[template variables]\nSITE='lab'\n"
    weir.source(FLOW, files={"rose-suite.conf": VARIABLES, "opt/rose-suite-lab.conf": lab})
    weir("install", "flow", "-O", "lab", "-S", "SIZE=2")
    assert title(weir) == "lab 2"
    weir("reinstall", "flow", "-D", "[template variables]SIZE=3")
    assert title(weir) == "lab 3"
    weir("reinstall", "flow", "--clear-rose-install-options")
    assert title(weir) == "home 1"


def test_a_refused_reinstall_changes_nothing(weir):
    run = weir.install(FLOW, files={"rose-suite.conf": VARIABLES, "etc/a": "old"})
    weir.write(run.source / "etc/a", "new")
    assert "lba" in weir("reinstall", "flow", "-O", "lba", status=1).stderr
    weir.write(run.source / "rose-suite.conf", "[file:x]\nsource=git:repo::x::main\n")
    assert "not a local file" in weir("reinstall", "flow", status=1).stderr
    assert ((run.path / "etc/a").read_text(), title(weir)) == ("old", "home 1")


def test_local_sources_are_installed_and_go_with_their_sections(weir):
    weir.write("data/one.txt", "1\n")
    weir.write("data/two.txt", "2\n")
    sections = """
[file:etc/all]
source=$HOME/data/*.txt (missing.txt)
[file:copy]
source=$HOME/data
[file:link]
mode=symlink
source=$HOME/data
[file:made]
mode=mkdir
[file:a.nl]
source=namelist:one (namelist:many(:)) (namelist:none)
[namelist:one]
b=1,2
!c=3
[namelist:many(10)]
x=10
[namelist:many(2)]
x=2
"""
    run = weir.install(FLOW, files={"rose-suite.conf": VARIABLES + sections})
    weir("reinstall", "flow")
    assert (run.path / "etc/all").read_text() == "1\n2\n"
    assert sorted(os.listdir(run.path / "copy")) == ["one.txt", "two.txt"]
    assert (run.path / "link").readlink() == weir.home / "data"
    assert (run.path / "made").is_dir()
    assert (run.path / "a.nl").read_text() == "&one\nb=1,2,\n/\n&many\nx=2,\n/\n&many\nx=10,\n/\n"
    weir.write(run.source / "rose-suite.conf", VARIABLES)
    weir("reinstall", "flow")
    assert not any(os.path.lexists(run.path / name) for name in ("etc", "copy", "link", "a.nl"))
    assert (weir.home / "data/one.txt").exists()


@pytest.mark.parametrize(
    ("section", "complaint"),
    [
        ("[file:x]\nsource=fcm:um.x_tr/src", "not a local file"),
        ("[file:x]\nsource=(hpc.invalid:/data)", "not a local file"),
        ("[file:x]\nsource=nowhere", "does not exist"),
        ("[file:../x]\nsource=flow.cylc", "inside the run directory"),
        ("[file:x]\nmode=hardlink", "unknown mode"),
    ],
)
def test_other_sections_are_refused_by_name(weir, section, complaint):
    weir.source(FLOW, files={"rose-suite.conf": VARIABLES + section})
    said = weir("install", "flow", status=1).stderr
    assert complaint in said
    assert section.partition("\n")[0] in said
    assert list(weir.root.glob("*")) == []


def test_a_reinstall_keeps_what_jobs_have_put_in_a_folder_of_the_run(weir):
    files = {"rose-suite.conf": VARIABLES + "[file:share]\nsource=seed\n", "seed/input": "old"}
    run = weir.install(FLOW, files=files)
    (run.share / "result").write_text("a night's work")
    weir.write(run.source / "seed/input", "new")
    weir("reinstall", "flow")
    assert [(run.share / name).read_text() for name in ("input", "result")] == [
        "new",
        "a night's work",
    ]
    for section in ("source=seed/input", "mode=symlink\nsource=seed"):
        weir.write(run.source / "rose-suite.conf", f"{VARIABLES}[file:share]\n{section}\n")
        assert "holds the run's files" in weir("reinstall", "flow", status=1).stderr
        assert (run.share / "result").exists()
    weir.write(run.source / "rose-suite.conf", VARIABLES)
    weir("reinstall", "flow")
    assert (run.share / "result").exists()
