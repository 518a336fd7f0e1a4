"""The indexes that keep a large graph cheap change nothing that happens."""

import random
import sys

import pytest

from tests.support.dimensions import headed
from tests.support.pool import Bench, cycling
from workflow.base.commands import Trigger

LINES = (
    *("a", "b", "a => b", "a[-P1] => a", "a[-P2] & b => c", "b[-P3] | a => d", "a[^] => d"),
    *("a[+P1] => e", "c[-P1] => c", "b => !e", "a[3] => c"),
)
FORMS = ("R1/{}", "R2/{}/P{}", "R/{}/P{}", "R/{}/P{} ! P4")


def events_of(text, monkeypatch, few):
    for name, module in list(sys.modules.items()):
        if name.startswith("workflow.") and hasattr(module, "FEW"):
            monkeypatch.setattr(module, "FEW", few)
    run = Bench(text)
    run.succeed(*run.live)
    run.restart()
    run.reload(text.replace("P1 = a\n", "P1 = a\nP2 = a[-P1] => f\n"))
    run.finish()
    return run.store.events


@pytest.mark.parametrize("seed", range(12))
def test_a_run_is_the_same_with_timetables_and_without(seed, monkeypatch):
    chance = random.Random(seed)
    sections = "\n".join(
        f"{chance.choice(FORMS).format(chance.randint(1, 14), chance.randint(1, 9))}"
        f" = {chance.choice(LINES)}"
        for _ in range(24)
    )
    text = headed(f"P1 = a\nP1 = b & c\n{sections}", 16, "[[special tasks]]\nsequential = b")
    plain = events_of(text, monkeypatch, few=1000)
    assert len(plain) > 50
    assert events_of(text, monkeypatch, few=0) == plain


def test_the_runahead_limit_follows_its_base_both_ways():
    run = Bench(cycling("a", scheduling="runahead limit = P3", final=30))
    for point in range(1, 11):
        run.succeed(f"{point}/a")
    for base in (10, 2):
        run.ask(Trigger((f"{base}/a",)))
        assert run.pool.parts.runahead.limit == base + 3
    run.succeed("2/a")
    assert run.pool.parts.runahead.limit == 13
