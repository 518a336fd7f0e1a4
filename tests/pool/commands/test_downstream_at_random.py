"""`trigger --downstream` at any moment of a random run, against a brute-force reading of it."""

import random
from dataclasses import replace

import pytest

from tests.support.pool import Bench, cycling
from workflow.base.commands import Hold, Release, Resume, Trigger
from workflow.pool.model.messages import StartOptions

SEEDS, AT_A_TIME, FINAL = 120, 40, 4
NAMES = ("a", "b", "x<p>", "FAM", "y<p>", "c")
RUNTIME = "[[FAM]]\n[[m1, m2]]\ninherit = FAM\n"


def invent(chance):
    """The text, the keys of its list, and the parents of each task at each point."""
    names = ["a", *sorted(chance.sample(NAMES[1:], chance.randint(2, 5)), key=NAMES.index)]
    keys, source = ("k1", "k2", "k3")[: chance.randint(1, 3)], chance.choice(("", "", "[^]"))
    edges = [("a", source, name) for name in names if "<p>" in name]
    for child in chance.choices(names, k=chance.randint(2, 6)):
        parent = chance.choice(names)
        is_earlier = names.index(parent) < names.index(child)
        onwards = ["", "", "", *["[^]"] * ("<p>" not in parent)] * is_earlier
        edges.append((parent, chance.choice(["[-P1]", "[-P2]", *onwards]), child))
    outputs = {name: ":succeed-all" if name == "FAM" else "" for name in names}
    lines = [*names, *(f"{a}{offset}{outputs[a]} => {b}" for a, offset, b in edges)]
    stop = chance.choice((FINAL, FINAL, FINAL - 1))
    limits = f"runahead limit = P{chance.choice((0, 1, 4))}"
    text = cycling("\n".join(lines), RUNTIME, limits, FINAL)
    if any("<p>" in name for name in names):
        text += f"[task parameters]\n[[p]]\nfrom = a{source}\n"

    def tasks(name, only=None):
        if "<p>" in name:
            return {name.replace("<p>", f"_{key}"): key for key in ([only] if only else keys)}
        return dict.fromkeys(("m1", "m2") if name == "FAM" else (name,))

    points = range(1, stop + 1)
    parents = {f"{at}/{task}": set() for at in points for name in names for task in tasks(name)}
    for parent, offset, child in edges:
        for point in points:
            at = {"": point, "[^]": 1, "[-P1]": point - 1, "[-P2]": point - 2}[offset]
            for task, key in tasks(child).items() if at >= 1 else ():
                parents[f"{point}/{task}"] |= {f"{at}/{each}" for each in tasks(parent, key)}
    return text, keys, parents


def check(seed):
    chance = random.Random(seed)
    text, keys, parents = invent(chance)
    options = StartOptions(stop_point=max(parents).partition("/")[0])
    run, done, seen = Bench(text, options=options), set(), set()

    def advance(jobs):
        """No job is launched before its parents are done, or for a task that is."""
        for _ in range(jobs):
            for job in set(run.live) - seen:
                task = job.rpartition("/")[0]
                assert parents[task] <= done and task not in done, f"{job} after {sorted(done)}"
                seen.add(job)
            if not run.live:
                return
            job = chance.choice(run.live)
            run.produce(job, p=" ".join(keys))
            done.add(job.rpartition("/")[0])
            if chance.random() < 0.05 and not run.pool.ending:
                run.restart(options=options)

    for _ in range(2):
        advance(chance.choice((chance.randint(1, len(parents)), 1000)))
        seen.update(run.live)
        if run.pool.ending:
            run.restart(options=replace(options, paused=True))
        named = chance.sample(sorted(done), min(len(done), chance.choice((1, 1, 2, 3))))
        outdated = set(named)
        while more := {task for task in parents if parents[task] & outdated} - outdated:
            outdated |= more
        doomed = [job for job in run.live if job.rpartition("/")[0] in outdated]
        held = (chance.choice(sorted(parents)),)
        run.ask(Hold(held))
        reply = run.ask(Trigger(tuple(named), downstream=True))
        assert not reply.error and not reply.unmatched, reply
        done -= outdated
        for job in doomed:
            run.fail(job, 143, "TERM")
        run.ask(Release(held))
        run.ask(Resume())
    advance(1000)
    assert done == parents.keys()
    assert run.pool.ending


@pytest.mark.parametrize("first", range(0, SEEDS, AT_A_TIME))
def test_all_that_follows_runs_once_more_in_order_and_nothing_else_does(first):
    for seed in range(first, first + AT_A_TIME):
        try:
            check(seed)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}:\n{invent(random.Random(seed))[0]}") from error
