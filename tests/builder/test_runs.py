"""Runs of a flow.py, and of a Workflow in a script."""

import re
from pathlib import Path

import pytest

from workflow.builder import WeirError, Workflow
from workflow.client import Run

FLOW = """
    import os
    from workflow.builder import Workflow, variable

    with open(os.path.expanduser("~/readings"), "a") as file:
        file.write(".")
    print("building")
    flow = Workflow()
    flow.graph("R1", flow.task("a", script=variable("SAY", "true")) >> flow.task("{last}"))
"""


def write(weir, last):
    return weir.write("cylc-src/flow/flow.py", FLOW.format(last=last)).parent


def test_the_commands_that_read_a_definition(weir):
    source = write(weir, "b")
    viewed = weir("view", source, "-s", "SAY='echo # x'")
    assert viewed.stderr == "building\n"
    plain = weir.source(viewed.stdout, "plain")
    assert "are identical" in weir("diff", source, plain, "-s", "SAY='echo # x'").stdout
    write(weir, "b c")
    assert "flow.py:8" in weir("validate", source, status=1).stderr
    weir.write(plain / "flow.py", "")
    assert "also has a flow.cylc" in weir("install", plain / "flow.py", status=1).stderr


@pytest.mark.long
def test_a_restart_runs_the_python_only_for_a_change(weir):
    def readings():
        count = len((weir.home / "readings").read_text())
        weir.write("readings", "")
        return count

    def restart(*arguments):
        weir("stop", "flow")
        weir.wait_stopped()
        weir("play", "flow", "--pause", *arguments)
        return readings()

    def stored():
        return weir("cat-log", "flow", "-f", "config/flow-processed.cylc").stdout

    write(weir, "b")
    weir("vip", "flow", "--pause", "-s", "SAY='echo first'")
    run = Run("flow")
    assert readings()
    assert restart() == 0

    write(weir, "c")
    assert (list(run.plan().added), list(run.plan().removed)) == (["c"], ["b"])
    run.reinstall()
    run.reload()
    assert readings()
    assert restart() == 0
    assert "a => c" in stored() and "echo first" in stored()

    write(weir, "d")
    run.reinstall()
    assert restart() == 1
    assert "a => d" in stored()
    assert restart("-s", "SAY='echo second'") == 1

    # A reload reads the Python, and is then refused.
    (run.path / "flow.py").write_text((run.path / "flow.py").read_text().replace('"d"', '"e"'))
    weir("reload", "flow", "--check-version", "1", status=1)
    assert readings()
    assert restart() == 0

    (run.path / "flow.py").write_text("raise RuntimeError")
    assert restart() == 0
    run.resume()
    weir.wait_stopped()
    assert [job.id for job in run.jobs()] == ["1/a/01", "1/d/01"]
    assert "second" in weir("cat-log", "flow//1/a").stdout


def test_the_script_of_the_manual_draws_and_runs(weir, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    monkeypatch.chdir(weir.home)
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], names := {})
    assert [job.state for job in names["run"].jobs()] == ["succeeded"] * 2
    assert '"1/hello" -> "1/goodbye"' in (weir.home / "hello.dot").read_text()
    assert str(names["flow"].draw()) == "1/hello => 1/goodbye"
    assert names["flow"].install("hello").id == "hello/run2"


def test_a_script_installs_its_folder_and_only_what_is_valid(weir):
    weir.write("files/lib/python/ready.py", "def ready(): return True, {}")
    theirs = weir.write("theirs", "untouched")
    (weir.home / "files/flow.cylc").symlink_to(theirs)

    def workflow(**options):
        flow = Workflow(**options)
        flow.graph("R1", flow.xtrigger("ready", "ready") >> flow.task("a"))
        return flow

    with pytest.raises(WeirError, match="ready"):
        workflow().install()
    assert not weir.root.exists()
    run = workflow(folder=weir.home / "files").install()
    assert Run.validate(run.id) == []
    assert theirs.read_text() == "untouched"
    run.clean()
    assert not (weir.root / "flow").exists()
