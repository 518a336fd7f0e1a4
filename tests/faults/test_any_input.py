"""Seeded mutations of sound input, for each parser and for what lies behind it."""

import random
import re

import pytest

from tests.support.fuzz_targets import TARGETS

MUTANTS = 150


def mutant(chance, target):
    pieces = re.findall(r"\w+|\W", chance.choice(target.seeds))
    for _ in range(chance.randint(1, 2)):
        start = chance.randrange(len(pieces) + 1)
        words = target.words if chance.random() < 0.7 else pieces
        pieces[start : start + chance.randint(0, 1)] = chance.choices(words, k=chance.randint(0, 2))
    return "".join(pieces).encode()


@pytest.mark.parametrize("name", TARGETS)
def test_any_input_is_taken_or_refused_with_a_reason(name):
    chance, target = random.Random(name), TARGETS[name]
    assert all(target(seed.encode()) for seed in target.seeds)
    taken = [target(mutant(chance, target)) for _ in range(MUTANTS)]
    assert any(taken), "some must get past the first check"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("site", "[platforms]\n[[a{" + "9" * 5000 + "}]]"),
        ("settings", TARGETS["settings"].seeds[0].replace("limit = P1", "limit = P" + "9" * 18)),
    ],
    ids=["a repeat too long for an integer", "a runahead limit that takes for ever to count"],
)
def test_what_once_crashed_or_hung_is_refused(name, text):
    assert not TARGETS[name](text.encode())
