"""Seeded properties of the graph parser."""

import itertools
import random
import re

import pytest

from tests.support.graphs import arrows, load, load_text, text_of
from workflow.definition.changes import compare
from workflow.definition.errors import DefinitionError
from workflow.definition.model import AllOf, TaskTrigger

SEEDS = range(25)
VALUES = {"i": (1, 2, 3), "k": (1, 2)}
PARAMETERS = "i = 1..3\nk = 1..2"
TOKENS = [
    *("a", "b", "FAM", "m1", "root", "@x", "@wall_clock", "é", "1", "_cylc"),
    *("=>", "=>", "&", "|", "(", ")", "!", "?", " ", "\n", "#", "\t", "-", "=", "%", "\0", "²"),
    *("<i>", "<i-1>", "<i+9>", "<j=p>", "<i,j>", "<", ">", ",", "<w::t>", "<w::t:fail>"),
    *("[-P1]", "[^]", "[$]", "[+P1]", "[2]", "[", "]", "[-P0]", "[P]", "[²]"),
    *(":fail", ":x", ":finish", ":succeed-all", ":fail-any", ":finish-any", ":expire", ":"),
]


def expression(chance, names, depth=3):
    if not depth or chance.random() < 0.3:
        return chance.choice(names)
    text = chance.choice("&|").join(expression(chance, names, depth - 1) for _ in range(2))
    return f"({text})" if chance.random() < 0.5 else text


def holds(condition, done):
    if isinstance(condition, TaskTrigger):
        return condition.task in done
    combine = all if isinstance(condition, AllOf) else any
    return combine(holds(term, done) for term in condition.terms)


def is_ready(task, done):
    return all(holds(dependency.condition, done) for dependency in task.dependencies)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_expression_means_what_it_does_in_python(seed):
    text = expression(random.Random(seed), "abcd")
    task = load(f"{text} => z").tasks["z"]
    for truths in itertools.product((False, True), repeat=4):
        values = dict(zip("abcd", truths, strict=True))
        assert is_ready(task, {name for name in values if values[name]}) == eval(text, {}, values)


@pytest.mark.parametrize("seed", SEEDS)
def test_spaces_comments_and_breaks_at_operators_change_nothing(seed):
    chance = random.Random(seed)
    plain = f"{expression(chance, ['a:x', 'b[-P1]', 'FAM:start-any', 'c<i>'])}=>b&d=>e"

    def decorate(match):
        gaps = ["", " ", "\t"], ["\n", " # => z\n", "\n\n"]
        sides = [chance.choice(gaps[0]), chance.choice(gaps[chance.random() < 0.5])]
        chance.shuffle(sides)
        return match[0].join(sides)

    assert not compare(load(plain), load(re.sub(r"=>|[&|]", decorate, plain)))


@pytest.mark.parametrize("seed", SEEDS)
def test_parameters_mean_one_line_for_each_combination(seed):
    chance = random.Random(seed)

    def names(stem):
        return [f"{stem}{suffix}" for suffix in ("", "<i>", "<k>", "<i><k>", "<k><i>")]

    middle, right = ("&".join(chance.sample(names(stem), 2)) for stem in "yz")
    line = f"{expression(chance, names('u') + names('v'), 2)} => {middle} => {right}"
    by_hand = ";".join(
        line.replace("<i>", f"_i{i}").replace("<k>", f"_k{k}")
        for i, k in itertools.product(*VALUES.values())
    )
    short, long = load(line, parameters=PARAMETERS), load(by_hand)
    assert arrows(short) == arrows(long)
    for _ in range(20):
        done = {name for name in long.tasks if chance.random() < 0.8}
        for name, task in long.tasks.items():
            assert is_ready(short.tasks[name], done) == is_ready(task, done)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_text_loads_or_is_refused_with_a_line(seed):
    chance = random.Random(seed)
    scheduling = "[[xtriggers]]\nx = echo(succeed=True)"
    for _ in range(60):
        tokens = ["a", "<i>", "&", "FAM", ":fail-any", "=>", "b", "=>", "c"]
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(tokens) + 1)
            tokens[start : start + chance.randint(0, 2)] = chance.choices(TOKENS, k=2)
        try:
            definition = load("".join(tokens), scheduling=scheduling)
        except DefinitionError as error:
            assert error.origin is not None, text_of("".join(tokens))
        else:
            assert not compare(definition, load_text(definition.text))
