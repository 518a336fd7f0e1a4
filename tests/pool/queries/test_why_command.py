"""`weir why` on real runs. Its advice goes through a real shell."""

import subprocess

from tests.support.live import definition, start
from tests.support.why import chain, root

FAILS_ONCE = r"""
    [[a]]
        script = '''
            ((CYLC_TASK_SUBMIT_NUMBER == 1)) || exit 0
            seq 30 >&2; printf 'disk\033[2J on fire\n' >&2; exit 7
        '''
"""
LAB = """
    [platforms]
        [[lab]]
            install target = localhost
            [[[nodes]]]
                [[[[all]]]]
                    hosts = n[1-2]
                    address = localhost
                    cores = 1
"""
ON_LAB = "[[a, b, c]]\ninherit = GATED\nplatform = lab"


def run_in_shell(weir, command):
    subprocess.run(command, shell=True, check=True, env=weir.env, cwd=weir.home)


def test_a_failure_is_explained_live_in_the_log_and_stopped_and_the_advice_completes_the_run(weir):
    run = start(weir, "a => b => c", FAILS_ONCE)
    run.until_state("stalled")
    said = weir("why", "flow//1/c").stdout
    assert "exit code 7" in said
    assert "| 30\n" in said
    assert "| 3\n" not in said
    assert "| disk\\x1b[2J on fire\n" in said
    assert said.splitlines()[-1] == "  weir set flow//1/a"
    explanation = run.why("1/c")
    assert "disk\x1b[2J on fire" in explanation.reasons[-1].stderr
    assert explanation.advice[0].command == "weir trigger flow//1/a"
    assert "no task" in weir("why", "flow//1/nothing", status=1).stderr
    weir("stop", "flow")
    run.until_stopped()
    logged = weir.run_dir().scheduler_log.read_text().partition("why it stalled:")[2]
    assert "exit code 7" in logged
    assert "weir trigger flow//1/a" in logged

    answer = weir.json("why", "flow")
    assert (answer["task"], answer["state"]) == (None, "stopped")
    assert chain(answer)[-1] == ("failed", "1/a")
    run_in_shell(weir, answer["advice"][0]["command"])
    run.until_stopped()
    assert chain(weir.json("why", "flow//1/c")) == [("finished", "1/c")]


def test_the_ledgers_reason_is_current_and_its_advice_helps(weir):
    weir.site(LAB)
    run = start(weir, "a & b & c\nc => d", ON_LAB, paused=True)
    weir("drain", "n[1-2]", "--reason", "new fans")
    weir("play", "flow")
    weir.wait_until(lambda: run.why("1/d").reasons[-1].kind == "drained")
    answer = weir.json("why", "flow//1/d")
    assert "new fans" in root(answer)
    run_in_shell(weir, answer["advice"][0]["command"])
    run.until("1/b", "start")
    last = run.why("1/d").reasons[-1]
    assert (last.kind, last.task) == ("resources", "1/c")
    assert "flow//1/a" in last.message


def test_the_advice_for_an_external_trigger_survives_the_shell(weir):
    special = '[[special tasks]]\nexternal-trigger = a("-it\'s $HOME; `here`")'
    run = start(weir, "a", scheduling=special)
    run_in_shell(weir, weir("why", "flow//1/a").stdout.splitlines()[-1])
    run.until("1/a", "finish")


def test_a_run_that_was_never_started(weir):
    weir.install("[scheduling]\n[[graph]]\nR1 = a\n[runtime]\n[[a]]")
    for command in ("why", "report"):
        assert "play" in weir(command, "flow", status=1).stderr


def test_a_request_that_cannot_fit_is_explained_after_an_abort_and_an_edit_helps(weir):
    weir.site(LAB)
    runtime = "[[a]]\nplatform = lab\n[[[resources]]]\ncores = {}"
    events = "\n[scheduler]\n[[events]]\nstall timeout = PT0S"
    run = start(weir, "a", runtime.format(64) + events)
    run.until_stopped()
    answer = weir.json("why", "flow//1/a")
    assert chain(answer)[-1] == ("unsatisfiable", "1/a")
    assert "64" in root(answer)
    weir.source(definition("a", runtime.format(1) + events))
    run_in_shell(weir, answer["advice"][0]["command"])
    run.until("1/a", "start")


def test_advice_outruns_a_stall_timeout_of_zero(weir):
    run = start(
        weir, "a => b", FAILS_ONCE + "[scheduler]\n    [[events]]\n    stall timeout = PT0S"
    )
    run.until_stopped()
    run_in_shell(weir, weir.json("why", "flow")["advice"][0]["command"])
    run.until("1/b", "finish")
