"""Seeded mutations of sound input, for each parser and for what lies behind it."""

import random
import re

import pytest

from tests.support.fuzz_targets import JSON_VALUES, TARGETS

MUTANTS = 150
SLOW_MUTANTS = 30
# A number, a word or a text that is no key, or a list of those.
JSON_VALUE = re.compile(r'(?<=[:,\[]) ?("[^"]*"(?!:)|[\w.]+|\[[^\[\]{}]*\])(?=[,\]}])')
OF_JSON = [name for name, target in TARGETS.items() if target.is_json]


def mutant(chance, target):
    pieces = re.findall(r"\w+|\W", chance.choice(target.seeds))
    for _ in range(chance.randint(1, 2)):
        start = chance.randrange(len(pieces) + 1)
        words = target.words if chance.random() < 0.7 else pieces
        pieces[start : start + chance.randint(0, 1)] = chance.choices(words, k=chance.randint(0, 2))
    return "".join(pieces).encode()


def with_other_values(target):
    for seed in target.seeds:
        for start in range(len(seed)):
            if found := JSON_VALUE.match(seed, start):
                for value in JSON_VALUES:
                    yield f"{seed[:start]}{value}{seed[found.end() :]}".encode()


def how_many(target):
    return SLOW_MUTANTS if target.is_slow else MUTANTS


@pytest.mark.parametrize("name", TARGETS)
def test_any_input_is_taken_or_refused_with_a_reason(name):
    chance, target = random.Random(name), TARGETS[name]
    assert all(target(seed.encode()) for seed in target.seeds)
    taken = [target(mutant(chance, target)) for _ in range(how_many(target))]
    assert any(taken), "some must get past the first check"


@pytest.mark.parametrize("name", OF_JSON)
def test_any_value_in_json_is_taken_or_refused_with_a_reason(name):
    chance, target = random.Random(name), TARGETS[name]
    inputs = list(with_other_values(target))
    taken = list(map(target, chance.sample(inputs, min(how_many(target), len(inputs)))))
    assert any(taken), "some must get past the first check"


@pytest.mark.parametrize(
    ("name", "stdout"),
    [
        ("slurm", "CLUSTER: \n"),
        ("slurm", "MaxArraySize = " + "9" * 5000),
        ("sge", "<job_info><job_list><JB_name>a.1</JB_name></job_list></job_info>"),
    ],
    ids=["a cluster with no name", "a limit too long for an integer", "a job with no number"],
)
def test_a_reply_that_was_once_misread_is_read(name, stdout):
    assert TARGETS[name](f"0\f{stdout}".encode())


def test_a_query_that_is_not_utf_8_still_gets_its_next_page():
    assert TARGETS["web-query"](b"jobs?id=\xff&limit=1")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("site", "[platforms]\n[[a{" + "9" * 5000 + "}]]"),
        ("settings", TARGETS["settings"].seeds[0].replace("limit = P1", "limit = P" + "9" * 18)),
        ("marker", '{"format": 2, "symlink dirs": {"log": "\\u0000"}}'),
        ("route", '1 refused [null, "hpc"]\t.\n'),
    ],
    ids=[
        *("a repeat too long for an integer", "a runahead limit that takes for ever to count"),
        *("a path with a zero byte", "a refusal with no reason"),
    ],
)
def test_what_once_crashed_or_hung_is_refused(name, text):
    assert not TARGETS[name](text.encode())
