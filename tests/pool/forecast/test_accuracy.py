"""How far out an estimate is when task times vary. As a module, it prints the manual's table."""

import random
from statistics import median

import pytest

from tests.support.deadlines import MINUTE, START, bench, hourly
from tests.support.forecast import forecast, play
from workflow.base.forecasts import Usual
from workflow.store.forecast.habits import SAMPLES

MEMBERS = [f"member{number}" for number in range(10)]
MINUTES = {"fetch": 10, "analysis": 30, **dict.fromkeys(MEMBERS, 40), "products": 15}
SHAPES = {
    "a chain of 4": ("fetch => analysis => member0 => products", ""),
    "an ensemble of 10": (f"fetch => analysis => {' & '.join(MEMBERS)} => products", ""),
    "the same, 4 at a time": (
        f"fetch => analysis => {' & '.join(MEMBERS)} => products",
        "[[queues]]\n[[[default]]]\nlimit = 4",
    ),
}


def error(shape, noise, seed):
    """As a share of the time taken, from the start. It is negative if the estimate was early."""
    chance = random.Random(seed)

    def seconds(name):
        return MINUTES[name] * MINUTE * chance.lognormvariate(0, noise)

    history = {name: sorted(seconds(name) for _ in range(SAMPLES)) for name in MINUTES}
    usual = {name: Usual(0.0, median(past), past, jobs=SAMPLES) for name, past in history.items()}
    lines, queues = SHAPES[shape]
    run = bench(hourly(lines, scheduling=queues, every="R1"))
    expected = forecast(run, usual).of_run().expected
    finish = max(play(run, seconds).values())
    return (expected - finish) / (finish - START)


@pytest.mark.parametrize("shape", SHAPES)
def test_times_that_vary_by_a_twentieth_leave_it_within_a_tenth(shape):
    assert max(abs(error(shape, 0.05, seed)) for seed in range(10)) < 0.1


if __name__ == "__main__":
    for shape in SHAPES:
        cells = []
        for noise in (0.05, 0.1, 0.25, 0.5):
            errors = [error(shape, noise, seed) for seed in range(100)]
            sizes = sorted(map(abs, errors))
            cells.append(f"{median(sizes):.0%}, {sizes[89]:.0%}, {median(errors):+.0%}")
        print(f"| {shape} | {' | '.join(cells)} |")
