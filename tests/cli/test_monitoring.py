"""What a site's monitoring sees: `weir scan --check` and `weir metrics`."""

import os
import signal

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import live
from tests.support.engine import flow
from workflow.client import metrics

LONG_AGO = "initial cycle point = 20000101T00Z\nfinal cycle point = 20000101T00Z"


def figures(text, name, run):
    """The samples that are not zero, by the value of their other label."""
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    found = (s for s in samples if s.name == name and s.labels.pop("run") == run and s.value)
    return {next(iter(sample.labels.values()), ""): sample.value for sample in found}


def problems(weir, *flags, status=1):
    listed = weir.json("scan", "--check", *flags, status=status)
    return {each["name"]: each["problems"] for each in listed}


@pytest.mark.long
def test_a_healthy_run_passes_and_a_stalled_frozen_or_dead_one_does_not(weir):
    weir.install(flow("a"), "idle")
    run = live.start(weir, "a => b", "[[a]]\ninherit = GATED")
    run.until("1/a", "start")
    run.broadcast({"run mode": "skip"}, namespaces="b")
    assert problems(weir, status=0) == {"flow": []}
    text = weir("metrics").stdout
    assert figures(text, "weir_run_state", "idle") == {"stopped": 1}
    assert figures(text, "weir_scheduler_up", "flow") == {"": 1}
    assert figures(text, "weir_tasks", "flow") == {"running": 1}
    assert figures(text, "weir_attention", "flow") == {"broadcast": 1}
    assert 'weir_run_problem{problem="stalled",run="flow"} 0.0' in text

    run.finish("a", 1)
    run.until_state("stalled")
    assert weir("scan", "--check", status=1).stderr == "error: flow: stalled\n"
    assert figures(metrics("flow"), "weir_attention", "flow") == {"failed": 1, "broadcast": 1}

    os.kill(weir.scheduler_pid(), signal.SIGSTOP)
    assert problems(weir, "--comms-timeout=0.2") == {"flow": ["disconnected"]}
    assert figures(metrics(timeout=0.2), "weir_scheduler_up", "flow") == {}

    weir.crash()
    assert problems(weir) == {"flow": ["disconnected", "awaits-revival"]}
    text = weir("metrics", "f*").stdout
    assert figures(text, "weir_run_state", "flow") == {"disconnected": 1}
    assert figures(text, "weir_scheduler_up", "flow") == {}
    assert figures(text, "weir_run_problem", "flow") == {"disconnected": 1, "awaits-revival": 1}
    assert figures(text, "weir_attention", "flow") == {"failed": 1, "broadcast": 1}
    assert "idle" not in text
    assert problems(weir, "--name=idle", status=0) == {}


def test_an_overdue_run_fails_the_check_until_it_is_stopped_on_purpose(weir):
    runtime = "[[b]]\n[[[events]]]\ndeadline offset = PT1H"
    run = live.start(weir, "a => b", runtime, LONG_AGO, paused=True)
    weir.wait_until(lambda: run.deadlines().overdue)
    assert problems(weir) == {"flow": ["overdue"]}
    assert figures(metrics(), "weir_attention", "flow") == {"overdue": 1}

    os.kill(weir.scheduler_pid(), signal.SIGTERM)
    run.until_stopped()
    assert problems(weir) == {"flow": ["awaits-revival", "overdue"]}
    run.play()
    run.stop()
    run.until_stopped()
    assert problems(weir, status=0) == {}
    ending = {"name": "weir_run_ending", "labels": {"run": "flow", "ending": "stopped"}, "value": 1}
    assert ending in weir.json("metrics")


def test_a_run_that_aborts_with_a_task_overdue_still_fails_the_check(weir):
    runtime = "[[a]]\nscript = false\n[[b]]\n[[[events]]]\ndeadline offset = PT1H"
    weir.install(flow("a => b", runtime, "[[events]]\nstall timeout = PT0S", LONG_AGO))
    assert "aborted" in weir("play", "flow", "--no-detach", status=1).stderr
    assert problems(weir) == {"flow": ["overdue"]}


def test_a_damaged_run_is_a_problem_and_hides_no_other(weir):
    weir.start(flow("a"), "-N", name="good")
    bad = weir.start(flow("a"), "-N", name="bad")
    bad.database.write_bytes(b"not a database" * 1000)
    text = weir("metrics").stdout
    assert "unreadable" in figures(text, "weir_run_problem", "bad")
    assert figures(text, "weir_run_ending", "good") == {"completed": 1}
    assert "without tasks" in weir("metrics", "good//1/a", status=1).stderr
    assert "nonesuch" in weir("metrics", "nonesuch", status=1).stderr
