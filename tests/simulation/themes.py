"""What a seed leans towards. A fault that needs several rare things at once has a theme."""

from dataclasses import dataclass

from tests.simulation import calendars
from tests.simulation.faults import FREEZES


@dataclass(frozen=True)
class Theme:
    weight: int
    calendars: tuple = (*[calendars.INTEGERS] * 8, *[calendars.MINUTES] * 3, calendars.MONTHS)
    # The share of tasks in skip mode, which costs little and still tries the graph.
    skipped: float = 0.08
    # The share of seeds whose operator leaves alone which tasks run.
    gentle: float = 0.3
    # If given, the only kinds of command.
    commands: tuple[str, ...] = ()
    runaheads: tuple[int, ...] = (0, 1, 2)
    platforms: tuple[str, ...] = (
        "localhost",
        "far",
        "hpc",
        "hpc",
        "near",
        "either",
        "lab",
        "bench",
    )
    # Faults that strike at four times their usual rate.
    faults: tuple[str, ...] = ()
    housekeeping: bool = False
    # Whether the workflow has items. Its calendar must then be that of integers.
    items: bool = False


def _of_the_graph(weight, *which):
    return Theme(weight, which, skipped=0.85, gentle=0.7, runaheads=(0, 1, 2, 99))


THEMES = {
    "mixed": Theme(30),
    "months": _of_the_graph(9, calendars.MONTHS),
    "years": _of_the_graph(5, calendars.YEARS),
    "truncated": _of_the_graph(8, calendars.TRUNCATED),
    "gaps": _of_the_graph(4, *[calendars.GAP] * 5, calendars.LONG_GAP),
    "moves": Theme(
        8,
        platforms=("localhost", "near", "bench", "far"),
        faults=("crash at any moment", "crash during a launch", "runner is changed"),
    ),
    "disks": Theme(
        8, faults=("cached lookup", "folder is lost", "crash at any moment", "cut during a batch")
    ),
    "batch": Theme(
        6, platforms=("hpc", "near"), faults=("batch system loses its state", "script hangs")
    ),
    "processes": Theme(
        6,
        platforms=("localhost", "far", "lab", "bench"),
        faults=("script leaves a child", "script says it has failed", "error inside Weir"),
    ),
    "caches": Theme(4, gentle=0.6, platforms=("near",), faults=("cached lookup",)),
    "backups": Theme(6, faults=("database is lost", "database is lost in a commit")),
    "housekeeping": Theme(
        8,
        (*[calendars.INTEGERS] * 4, calendars.MINUTES, calendars.MONTHS, calendars.TRUNCATED),
        skipped=0.3,
        gentle=0.5,
        faults=("database is lost",),
        housekeeping=True,
    ),
    "deadlines": Theme(4, (calendars.MINUTES,), gentle=0.6),
    "takeovers": Theme(6, faults=tuple(FREEZES)),
    "takeovers-while-pruning": Theme(2, faults=tuple(FREEZES), housekeeping=True),
    "allocations": Theme(8, platforms=("packed", "packed", "packed", "hpc")),
    "takeovers-of-allocations": Theme(2, platforms=("packed",), faults=tuple(FREEZES)),
    "items": Theme(12, (calendars.INTEGERS,), gentle=0.5, items=True),
    "items-while-pruning": Theme(3, (calendars.INTEGERS,), gentle=0, housekeeping=True, items=True),
    "edits": Theme(
        6,
        (calendars.INTEGERS, calendars.MONTHS, calendars.TRUNCATED),
        skipped=0.6,
        gentle=0,
        commands=("edit",),
        runaheads=(99,),
    ),
}


def choose(chance):
    return chance.choices(list(THEMES), [theme.weight for theme in THEMES.values()])[0]
