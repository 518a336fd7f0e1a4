"""Nothing in a login profile disturbs the agent or the job wrapper."""

import os
import shlex
import sys

import pytest

from platforms.hosts.background import Process
from platforms.model import Killed, Message
from tests.support.dispatch import FarRig

NAMES = "base64 cat cd chmod dd echo head kill ln mkdir mkfifo mv rm sleep stat sync tail wc"
NAMES += " exec export local printf read source trap true wait"
PROFILES = {
    "options": "set -aCefhkmu -o pipefail; export SHELLOPTS",
    "posix": "export POSIXLY_CORRECT=1",
    "tracing": "set -vx; export SHELLOPTS; trap 'exit 9' ERR",
    "shopts": "shopt -s failglob nullglob nocasematch extglob xpg_echo; export BASHOPTS",
    "variables": "export IFS=1: CDPATH=/ GLOBIGNORE='*' TMOUT=1 HOSTNAME='my host' reply=x text=y",
    "arguments": "set -- a b",
    "start-up file": "echo 'set -Cu; echo noise' >~/env.sh; export BASH_ENV=~/env.sh",
    "aliases": f'shopt -s expand_aliases; for n in {NAMES}; do alias "$n=false"; done',
    "functions": f'for n in {NAMES}; do eval "$n() {{ false; }}"; builtin export -f "$n"; done',
}


@pytest.fixture
def profile(far, home):
    """Adds to the profile of both machines."""
    file = far.home / ".bash_profile"
    before = file.read_bytes()

    def add(text):
        file.write_bytes(before + f"{text}\n".encode())
        (home / ".bash_profile").write_text(f"{text}\n")

    yield add
    file.write_bytes(before)


@pytest.mark.parametrize("text", PROFILES.values(), ids=PROFILES)
def test_jobs_run_report_fail_and_are_killed(tmp_path, far, profile, text):
    profile(text)
    logins = far.logins
    with FarRig(tmp_path, far, weir_command=(sys.executable, "-c", "exit(7)")) as rig:
        (rig.run_dir / "bin").mkdir()
        (rig.run_dir / "bin/tool").touch()
        good = rig.submit("cylc message hello; cylc ping $CYLC_WORKFLOW_ID || (($? == 7))")
        bad = rig.submit("/bin/sleep 300 & cylc message $!; exit 3")
        killed = rig.submit("cylc message ready; /usr/bin/timeout 300 /bin/sleep 300")
        here = rig.submit("cylc message hello", "localhost")
        assert [rig.end(job).exit_code for job in (good, bad, here)] == [0, 3, 0]
        assert [rig.first(job, Message).text for job in (good, here)] == ["hello"] * 2
        assert "WEIR_JOB_CLEARED" in (rig.folder(bad) / "job.status").read_text()
        rig.first(killed, Message)
        rig.kill(killed)
        assert (rig.first(killed, Killed).error, rig.end(killed).cause) == ("", "TERM")
        for name in ("owner", "receipt"):
            process = Process.parse((rig.folder(good) / name).read_text())
            assert process.machine == os.uname().nodename
        assert (rig.there / "bin/tool").exists()
    assert far.logins == logins + 1


def test_scripts_keep_the_profiles_functions_aliases_and_variables(site, profile):
    profile("module() { echo $1; }; alias greet='module hi'; shopt -s expand_aliases; export A=b")
    job = site.submit('cylc message "$(greet) $A"')
    assert site.first(job, Message).text == "hi b"


def test_the_wrappers_options_do_not_reach_the_scripts_programs(site, profile):
    profile("export SHELLOPTS")
    assert site.end(site.submit(shlex.join(["bash", "-c", "false; echo $UNSET"]))).exit_code == 0
