"""The command itself, in a real terminal."""

import os
import re
import shlex
import signal
import subprocess

import pytest

from tests.support import live
from tests.support.needs import require


class Tmux:
    """A shell in an 80x24 window, on a server of this test's own."""

    def __init__(self, weir):
        self._weir = weir
        self("-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", "bash --norc")

    def __call__(self, *arguments):
        # The socket's path is relative, since an absolute one may be too long.
        command = [require("tmux"), "-u", "-S", "tmux", *arguments]
        env = self._weir.env | {"LANG": "C.UTF-8", "TMUX": "", "PS1": "$ "}
        return subprocess.check_output(command, env=env, cwd=self._weir.home, encoding="utf-8")

    def send(self, *keys):
        self("send-keys", *keys)

    def weir(self, arguments, before=""):
        self.send(f"{before} {shlex.join(self._weir.command)} {arguments}", "Enter")

    def see(self, pattern):
        try:
            self._weir.wait_until(lambda: re.search(pattern, self("capture-pane", "-p")))
        except AssertionError:
            pytest.fail(f"no {pattern!r} in:\n{self('capture-pane', '-p')}")

    def until_restored(self):
        modes = "#{alternate_on} #{mouse_any_flag} #{cursor_flag}"
        self._weir.wait_until(lambda: self("display", "-p", modes).split() == ["0", "0", "1"])


def test_find_poll_kill_reload_suspend_and_quit(weir):
    runtime = "[[model, other]]\ninherit = GATED"
    run = live.start(weir, "model & other", runtime)
    tmux = Tmux(weir)
    tmux.weir("tui flow")
    tmux.see("● model +running")
    # In one burst, as over a slow link.
    tmux.send("/model", "Enter", "p")
    tmux.see("poll 1/model .*running")
    tmux.send("K")
    tmux.see(r"Kill 1/model\?")
    tmux.send("y")
    tmux.see("job 01 was killed")
    assert run.job_states()["1/model/01"] == "failed"

    weir.source(live.definition("model & other & extra", runtime))
    tmux.send("R")
    tmux.see(r"\+ extra")
    tmux.send("y")
    tmux.see("now at version 2")

    tmux.send("C-z")
    tmux.see("Stopped")
    tmux.until_restored()
    tmux.send("fg", "Enter")
    tmux.see("✗ model +failed")
    tmux.send("q")
    tmux.until_restored()
    tmux.send("echo status $?", "Enter")
    tmux.see("status 0")
    assert (run.status().version, run.task("1/other").state) == (2, "running")


def test_without_colour_and_leaving_a_frozen_scheduler(weir):
    run = live.start(weir, "a", "[[a]]\nscript = false")
    run.until("1/a", "finish")
    tmux = Tmux(weir)
    tmux.weir("tui flow; echo status $?", before="NO_COLOR=1")
    tmux.see("✗ a +failed")
    styles = ";".join(re.findall(r"\x1b\[([\d;]*)m", tmux("capture-pane", "-p", "-e"))).split(";")
    assert "7" in styles
    assert set(styles) <= {"", "0", "1", "2", "7", "22", "27", "39", "49"}
    os.kill(weir.scheduler_pid(), signal.SIGSTOP)
    tmux.send("p")
    tmux.see("poll .*waiting for the answer")
    tmux.send("Sy")
    tmux.see("stop +waiting for the answer")
    tmux.send("q")
    tmux.see("poll .*: no answer yet.*\nstop: no answer yet.*\nstatus 0")


def test_an_action_is_not_lost_by_leaving_at_once(weir):
    run = live.start(weir, "a", paused=True)
    tmux = Tmux(weir)
    tmux.weir("tui flow; echo status $?")
    tmux.see("○ a")
    tmux.send("Ghq")
    tmux.see("status 0")
    weir.wait_until(lambda: run.task("1/a").held)


def test_bad_input_is_refused_plainly(weir):
    weir.install(live.definition("a"))
    assert "needs a terminal" in weir("tui", "flow", status=1).stderr
    assert '"flow"' in weir("tui", "flwo", status=1).stderr
    assert "without tasks" in weir("tui", "flow//1/a", status=2).stderr
