"""No value that is accepted, from a file or a broadcast, may stop the pool."""

import json

import pytest

from tests.support.pool import Bench, cycling, define, graph
from workflow.base.commands import SetBroadcast
from workflow.base.errors import WeirError
from workflow.definition.settings.runtime import NAMESPACE
from workflow.definition.settings.schema import Section
from workflow.pool.model.messages import TriggeredOff


def test_an_empty_broadcast_means_the_default():
    run = Bench(graph("a => b & c", "[[b]]\npriority = 1", "[[queues]]\n[[[default]]]\nlimit = 1"))
    assert not run.ask(SetBroadcast((("priority", ""),), namespaces=("b",))).error
    run.restart()
    run.succeed("1/a")
    assert run.live == ["1/b/01"]


def setting_paths(section=NAMESPACE, above=()):
    for child in filter(None, (*section.children.values(), section.others)):
        if isinstance(child, Section):
            yield from setting_paths(child, (*above, child.name))
        elif child.name.startswith("<"):
            yield from ((*above, name) for name in ("x", "a b"))
        elif not child.name.endswith(" handlers") or child.name == "failed handlers":
            yield (*above, child.name)


def one_cycle(path=("script",), value=""):
    headings = "".join(f"[[[{name}]]]\n" for name in path[:-1])
    return f"""
        [scheduling]
        initial cycle point = 1970
        [[graph]]
        R1 = a => b?
        [runtime]
        [[root]]
        execution time limit = PT1H
        [[b]]
        {headings}{path[-1]} = {value}
    """


def play_on(run):
    run.restart()
    run.wait(10)
    if run.specs:
        run.succeed("19700101T0000Z/a")
    run.restart()
    for job in set(run.live) & set(map(str, run.specs)):
        run.accept(job)
        run.start(job)
        run.fail(job)
    run.wait(60)
    assert "spawn" in run.events("19700101T0000Z/b")


@pytest.mark.parametrize("path", list(setting_paths()), ids="/".join)
def test_a_file_and_a_broadcast_accept_the_same_values_and_the_run_goes_on(path):
    mode = "simulation" if path[0] == "simulation" else "live"
    for value in ("", "0", "-1", "1e-320", "-PT1M", "P999999999999999999Y", "%(x)s", "`x`"):
        run = Bench(one_cycle(), mode=mode)
        refusal = run.ask(SetBroadcast(((*path, value),), namespaces=("b",))).error
        play_on(run)
        if refusal:
            with pytest.raises(WeirError):
                define(one_cycle(path, value))
        else:
            play_on(Bench(one_cycle(path, value), mode=mode))


@pytest.mark.parametrize("text", ["a\0b", "\udc80"])
def test_a_broadcast_of_what_is_not_text_is_refused(text):
    assert "is not text" in Bench(graph("a")).ask(SetBroadcast((("script", text),))).error


def test_a_broadcast_to_a_family_is_checked_for_each_member():
    run = Bench(graph("a", "[[a]]\nplatform = localhost"))
    assert '"a" has both' in run.ask(SetBroadcast((("remote", "host", "far"),))).error


@pytest.mark.parametrize(
    ("path", "text"),
    [(("priority",), ""), (("resources", "cores"), "1"), (("run mode",), ""), (("script",), "\0")],
)
def test_a_run_plays_with_whatever_an_earlier_release_stored_as_a_broadcast(path, text):
    run = Bench(graph("a => b"))
    key = json.dumps([None, "b", *path], separators=(",", ":"))
    run.store.facts["broadcast", key] = json.dumps([1, text, False])
    run.restart()
    run.succeed("1/a")
    assert "depend" in run.events("1/b")


def test_an_offset_may_lead_to_a_year_that_has_no_task():
    text = "[scheduling]\ninitial cycle point = {}\n[[graph]]\nP1Y = a & x\nR1 = a[{}] & x => b"
    run = Bench(text.format("0000", "-P1Y"), reference_log=True)
    run.succeed("00000101T0000Z/x")
    assert "-00010101T0000Z/a" in run.of_kind(TriggeredOff)[-1].line
    run = Bench(text.format("9998", "+P1Y").replace("R1", "P1Y"))
    run.finish()
    assert run.states == {"99990101T0000Z/b": "waiting"}


def test_integer_points_stay_within_what_the_database_holds():
    text = cycling("a", scheduling="runahead limit = P20", final="")
    run = Bench(text.replace("P1 =", f"P{4 * 10**17} ="))
    assert len(run.live) == 3


def test_a_broadcast_that_can_have_no_effect_says_so():
    reply = Bench(graph("a")).ask(SetBroadcast((("outputs", "x", "done"),)))
    assert "[outputs]x has no effect" in reply.notes[0]


@pytest.mark.parametrize("value", [f"%(m){10**18}d", f"%(m).{10**9}d", "%(m)c"])
def test_a_parameter_template_that_cannot_be_filled_in_is_left_as_written(value):
    run = Bench(
        "[task parameters]\nm = 9999999\n[scheduling]\n[[graph]]\nR1 = a => b<m>\n"
        "[runtime]\n[[a, b<m>]]"
    )
    settings = (("environment", "X", value), ("events", "failed handlers", f": %(id){10**18}s"))
    assert not run.ask(SetBroadcast(settings, namespaces=("root",))).error
    run.succeed("1/a")
    (job,) = run.pool.jobs()
    assert job.spec.environment["X"] == value
