"""With a list that stays the same, a run has the jobs that it would have with fixed values."""

import random

import pytest

from tests.support.pool import Bench, cycling
from workflow.definition.errors import DefinitionError

SEEDS, AT_A_TIME = 60, 20
LONG_BLOCKS = [
    pytest.param(first, marks=pytest.mark.long) for first in range(SEEDS, 200, AT_A_TIME)
]
# Within a cycle, lines only lead onwards in this order.
NAMES = ("a", "b", "x<p>", "y<p>", "c", "z<p,m>", "FAM", "KIN<p>", "d")
RUNTIME = """
[[root]]
    execution retry delays = {retries}
    [[[outputs]]]
        half = half way
[[FAM, KIN<p>]]
[[f<p>, g]]
    inherit = FAM
[[k1<p>, k2<p>]]
    inherit = KIN<p>
"""


def invent(chance, source):
    may_fail = {name for name in NAMES[1:] if chance.random() < 0.3}

    def node(name, output="succeed", offset="", shift=""):
        optional = output in ("fail", "half") or (output == "succeed" and name in may_fail)
        scope = chance.choice(("-all", "-any")) if name[0].isupper() else ""
        return f"{name.replace('<p', f'<p{shift}')}{offset}:{output}{scope}{'?' * optional}"

    def alone(name):
        return node(name).replace("-any", "-all")

    def term(target):
        name = chance.choice(names)
        outputs = ["succeed", "succeed", "start", *["fail", "finish"] * (name in may_fail)]
        output = chance.choice(outputs + ["half"] * name[0].islower())
        if name == target and "<p" in name and chance.random() < 0.5:
            return node(name, output, shift=chance.choice(("-1", "-1", "-2")))
        if NAMES.index(name) >= NAMES.index(target):
            return node(name, output, "[-P1]")
        shifts = ("", "", "", "-1", "+1") if "<p" in target else ("",)
        return node(name, output, chance.choice(("", "", "", "[-P1]")), chance.choice(shifts))

    names = ["a", *sorted(chance.sample(NAMES[1:], chance.randint(2, 5)), key=NAMES.index)]
    lines, followers = list(map(alone, names)), []
    for name in names[1:]:
        if "<p" in name or name == "FAM" or chance.random() < 0.4:
            parent = chance.choice([source, *followers])
            lines.append(f"{parent} => {alone(name)}")
            followers.append(alone(name))
    for target in chance.choices(names, k=chance.randint(1, 4)):
        terms = [term(target) for _ in range(chance.choice((1, 1, 2)))]
        lines.append(f"{chance.choice((' & ', ' | ')).join(terms)} => {alone(target)}")
    runtime = RUNTIME.format(retries=chance.choice(("", "PT0S")))
    runahead = f"runahead limit = P{chance.choice((0, 1, 4))}"
    return cycling("\n".join(lines), runtime, runahead) + "[task parameters]\nm = 1..2\n"


def rounds(text, keys, seed, restarts=False):
    """In each round all live jobs end, as their IDs and the seed decide. Yields what happened."""
    run, upsets = Bench(text), random.Random(seed)
    while live := run.live:
        ends = {}
        for job in live:
            luck = random.Random(f"{seed} {job}")
            run.start(job)
            if luck.random() < 0.7:
                run.say(job, "half way")
            ends[job] = "failed" if luck.random() < 0.08 else "succeeded"
            if ends[job] == "failed":
                run.fail(job)
            else:
                run.produce(job, p=" ".join(keys))
            if restarts and not run.pool.ending and upsets.random() < 0.05:
                run.restart()
        run.wait(1)
        yield ends


@pytest.mark.parametrize("first", [*range(0, SEEDS, AT_A_TIME), *LONG_BLOCKS])
def test_the_same_jobs_run_in_the_same_rounds_with_the_same_outcomes(first):
    compared = 0
    for seed in range(first, first + AT_A_TIME):
        chance = random.Random(seed)
        source = chance.choice(("a", "a", "a[^]"))
        text = invent(chance, source)
        keys = chance.sample(("alma", "bert", "cleo", "dora"), chance.randint(1, 4))
        try:
            fixed = list(rounds(f"{text}p = {', '.join(keys)}\n", keys, seed))
            found = list(rounds(f"{text}[[p]]\nfrom = {source}\n", keys, seed, restarts=True))
        except DefinitionError:
            continue
        assert found == fixed, f"seed {seed}, keys {keys}:\n{text}"
        compared += 1
    assert compared > AT_A_TIME / 2
