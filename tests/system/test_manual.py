"""The manual's examples and commands are run as they are written."""

import doctest
import re
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.login_nodes import FIRST, LoginNodes
from tests.support.system import jobs

DOCS = Path(__file__).parents[2] / "docs"
# What differs from one run to the next: an event's number and time, a process and a request.
VARYING = re.compile(r"\d+  \d{4}-\d\d-\d\d \d\d:\d\d:\d\d|PID=\d+|request [0-9a-f]{12}")


def blocks(page, language):
    text = (DOCS / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def type_in(weir, commands):
    """Return what a terminal would show."""
    done = subprocess.run(
        ["bash", "-ec", commands],
        env=weir.env,
        cwd=weir.home,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    assert done.returncode == 0, f"{commands}\n{done.stdout}"
    return done.stdout


def assert_prints_what_it_shows(weir, session):
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        printed = type_in(weir, command).replace(str(weir.home), "/home/ada")
        printed = printed.replace(f" on {socket.gethostname()} PID", " on login1 PID")
        assert doctest.OutputChecker().check_output(
            VARYING.sub("~", shown),
            VARYING.sub("~", printed),
            doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE,
        ), f"$ {command}\n{printed}"


def test_the_front_pages_workflow_runs(weir):
    weir("run", weir.source(blocks("index.md", "ini")[0], "first"))
    assert "Tomorrow: 17 degrees" in weir("cat-log", "first//1/publish").stdout


def test_the_tutorials_commands_print_what_it_shows(weir):
    weir.write("weather/flow.cylc", blocks("tutorial.md", "ini")[0])
    assert_prints_what_it_shows(weir, "".join(blocks("tutorial.md", "console")))
    assert (weir.home / "weather.html").exists()
    assert not (weir.root / "weather").exists()


def test_the_guide_to_running_again_prints_what_it_shows(weir):
    weir.write("forecast/flow.cylc", blocks("rerunning.md", "ini")[0])
    type_in(weir, blocks("rerunning.md", "sh")[0])
    assert_prints_what_it_shows(weir, blocks("rerunning.md", "console")[0])
    weir("wait", "forecast//3/model/02", "finish")
    assert "17 degrees" in weir("cat-log", "forecast//3/model").stdout


@pytest.mark.long
class TestTheClusterGuide:
    """Each of its site files gets the tests' own hosts, and the way to reach them."""

    flow, one_host, remote_slurm, resources, login_nodes, _ = blocks("cluster.md", "ini")
    in_the_foreground, in_the_background = blocks("cluster.md", "sh")

    def follow(self, weir, commands, addition=""):
        weir.write("squares/flow.cylc", self.flow + addition)
        assert "The total is 333833500" in type_in(weir, commands)
        return [job.runner for job in jobs(weir.run_dir("squares")).values()]

    def test_one_host(self, weir, far):
        weir.site(f"{self.one_host.replace('bigbox', far.name)}ssh command = {far.ssh_command}")
        assert self.follow(weir, self.in_the_foreground) == ["background"] * 5
        assert len(list(far.home.glob("weir-run/squares/run1/share/part*"))) == 4

    def test_slurm_over_ssh(self, weir, far, slurm):
        weir.site(
            f"{self.remote_slurm.replace('login1, login2', far.name)}[[compute]]\n"
            f"ssh command = {far.ssh_command}\njob submission executable paths = {slurm.folder}"
        )
        assert self.follow(weir, self.in_the_foreground, self.resources) == ["slurm"] * 5
        script = (far.home / "weir-run/squares/run1/log/job/1/add_part0/01/job").read_text()
        assert "--account=forecast" in script and "--cpus-per-task=2" in script

    def test_the_scheduler_on_a_login_node(self, weir, slurm, tmp_path):
        with LoginNodes(weir, tmp_path / "nodes") as nodes:
            nodes.site(
                more=f"{self.login_nodes.replace('login1', FIRST)}[[compute]]\n"
                f"job submission executable paths = {slurm.folder}"
            )
            assert self.follow(weir, self.in_the_background) == ["slurm"] * 5
