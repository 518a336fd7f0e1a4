"""Reload, poll and kill, on jobs that go over SSH, to Slurm, or both."""

import pytest

from tests.support.engine import flow, lines, wait_for_event
from tests.support.system import far_run, ssh_platform, states, until_completed, until_events
from workflow.client import Run

pytestmark = pytest.mark.long

RETRIES = "platform = far\nsubmission retry delays = PT0S\nexecution retry delays = PT0S\n"


class Site:
    """A platform `far`, whose jobs can be kept in `preparing`."""

    def __init__(self, weir, host, slurm, gate):
        self._host, self._slurm, self._gate = host, slurm, gate
        settings = slurm.settings if slurm else ""
        local = f"[platforms]\n[[far]]\nhosts = localhost\ninstall target = localhost\n{settings}"
        weir.site(ssh_platform(host, settings) if host else local)
        self._record = (far_run(host) if host else weir.root / "flow") / "share/ran"

    def ran(self):
        return sorted(lines(self._record))

    def block(self):
        if self._slurm:
            self._slurm.wrap("sbatch", self._gate.wait)
        else:
            self._host.link.partition()

    def until_blocked(self):
        if self._slurm:
            self._gate.until_reached()

    def unblock(self):
        if self._slurm:
            self._gate.open()
        else:
            self._host.link.heal()


@pytest.fixture(params=["far", "slurm", "far+slurm"])
def site(request, weir, gate):
    parts = {name: request.getfixturevalue(name) for name in request.param.split("+")}
    return Site(weir, parts.get("far"), parts.get("slurm"), gate("sbatch"))


def polled(weir):
    return {each["job"]: each["state"] for each in weir.json("poll", "flow")["data"]["polled"]}


def test_running_jobs(weir, site, gate):
    running = gate()
    script = f"script = [[ $CYLC_TASK_SUBMIT_NUMBER != 1 ]] || {{ {running.wait}; }}; version"

    def files(number):
        return {"bin/version": f"#!/bin/sh\necho version {number}"}

    definition = flow("kept & killed", RETRIES + script)
    (weir.source(definition, files=files(1)) / "bin/version").chmod(0o755)
    run = weir.start(definition)
    until_events(run, "start", 2)
    running.until_reached(2)
    weir.source(definition.replace("; version", "; version; echo edited"), files=files(22))
    weir("vr", "--yes", "flow")
    assert polled(weir) == {"1/kept/01": "running", "1/killed/01": "running"}
    assert weir.json("kill", "flow//1/killed")["changed"] == ["1/killed"]
    assert states(run) == {"1/kept/01": "running", "1/killed/01": "failed"}
    running.open()
    weir("release", "flow//1/killed")
    until_completed(weir, run)
    assert site.ran() == ["1/kept/01", "1/killed/01", "1/killed/02"]
    assert "edited" not in weir("cat-log", "flow//1/kept").stdout
    assert "version 22\nedited\n" in weir("cat-log", "flow//1/killed").stdout


def test_preparing_jobs(weir, site, gate):
    running = gate()
    site.block()
    run = weir.start(flow("kept & killed", f"{RETRIES}script = {running.wait}"))
    until_events(run, "prepare", 2)
    site.until_blocked()
    for version in (2, 3, 4):
        assert Run(run).reload().data["version"] == version
        assert list(Run(run).trigger("1/kept").unchanged) == ["1/kept"]
    assert polled(weir) == {"1/kept/01": "preparing", "1/killed/01": "preparing"}
    # A job that is with `sbatch` can be killed only once that has answered.
    kill = weir.spawn("kill", "flow//1/killed")
    wait_for_event(run, "1/killed", "exception")
    site.unblock()
    assert kill.wait() == 0
    (killed,) = [task for task in Run(run).status().tasks if task.id == "1/killed"]
    assert (killed.state, killed.held, killed.submit) == ("waiting", True, 1)
    running.open()
    weir("release", "flow//1/killed")
    until_completed(weir, run)
    found = states(run)
    first_try = found.pop("1/killed/01")
    assert found == {"1/kept/01": "succeeded", "1/killed/02": "succeeded"}
    # Slurm may have started it before `scancel` came, and then its record must say so.
    started = ["1/killed/01"] if "1/killed/01" in site.ran() else []
    assert first_try == "failed" if started else first_try in ("submit-failed", "failed")
    assert site.ran() == ["1/kept/01", *started, "1/killed/02"]
