"""The cycling of a random definition: its points, and the recurrences and offsets that suit it."""

from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Timeline:
    settings: tuple[str, ...]
    # Every point on the finest recurrence, which is the first.
    points: tuple[str, ...]
    recurrences: tuple[str, ...]
    # One, two and three points apart, with no sign.
    steps: tuple[str, ...]
    # Each with the least number of points that it spans.
    runahead_limits: dict[str, int]


def random_timeline(rng: Random) -> Timeline:
    return rng.choice([_integers, _date_times])(rng, rng.randint(4, 6))


def _integers(rng: Random, length: int) -> Timeline:
    first = rng.choice([1, 1, 0, 8])
    points = tuple(str(first + index) for index in range(length))
    some, other = rng.sample(points, 2)
    recurrences = (
        *("P1", "P2", "P3", "+P1/P2", "+P1/P1", "R1", "R1/$", "R1/+P1", "R2/P1", "R2//P2"),
        *("R3/^/P1", "R2/P2/$", f"R1/{some}", f"{some}/P2"),
        *(f"P1 ! {some}", f"P1 ! ({some}, {other})", "P1 ! P2", "P1 ! +P1/P3", "P1 ! ^", "P1 ! $"),
    )
    settings = (
        "cycling mode = integer",
        f"initial cycle point = {points[0]}",
        f"final cycle point = {points[-1]}",
    )
    limits = {f"P{count}": count for count in range(4)}
    return Timeline(settings, points, recurrences, ("P1", "P2", "P3"), limits)


def _date_times(rng: Random, length: int) -> Timeline:
    calendar, day, next_day = rng.choice(
        [
            ("gregorian", "20000228", "20000229"),
            ("gregorian", "19991231", "20000101"),
            ("360day", "20000229", "20000230"),
            ("365day", "20000228", "20000301"),
        ]
    )
    times = [f"{date}T{hour:02}00Z" for date in (day, next_day) for hour in (0, 6, 12, 18)]
    points = tuple(times[rng.randint(0, 2) :][:length])
    some, other = rng.sample(points, 2)
    recurrences = (
        *("PT6H", "PT12H", "P1D", "T00", "T06, T18", "+PT6H/PT12H", "+PT6H/PT6H", "R1", "R1/$"),
        *("R1/T00", "R1/+PT6H", "R2/PT6H", "R3/^/PT6H", "R2/PT12H/$", f"R1/{some}"),
        *("PT6H ! T00", "PT6H ! (T06, T12)", f"PT6H ! ({some}, {other})", "PT6H ! PT12H"),
        *("PT6H ! ^", "PT6H ! $"),
    )
    settings = (
        f"cycling mode = {calendar}",
        f"initial cycle point = {points[0]}",
        f"final cycle point = {points[-1]}",
    )
    limits = {"P0": 0, "P1": 1, "P2": 2, "PT6H": 1, "PT9H": 1, "PT12H": 2}
    steps = ("PT6H", "PT12H", "PT18H")
    return Timeline(settings, points, recurrences, steps, limits)
