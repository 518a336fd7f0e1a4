"""Ten times the size costs at most twelve times the work, whatever it is that grows.

Work is counted in calls and in rows written. What hides inside one built-in call shows only in
CPU time, which `python -m benchmarks.growth` measures for the same cases.
"""

from collections import Counter

import pytest

from tests.support.dimensions import DIMENSIONS
from tests.support.growth import Tally, live_through

# Just too many recurrences to do without a timetable, so that both sizes take the same path.
SIZE = 9
MOST_GROWTH = 12
# A cheap scan of everything for each thing hides in the total at this size, but not among the
# calls of its own function. Those may exceed a proportional share by a third of the size squared.
MOST_EXCESS = (10 * SIZE) ** 2 // 3


def work_of(name, size):
    tally = Tally()
    run = live_through(DIMENSIONS[name](size), tally)
    return tally.phases, run.store.rows_written


@pytest.mark.parametrize("name", DIMENSIONS)
def test_work_grows_with_the_size_and_no_faster(name):
    # Imports and caches would make the small run look dear.
    work_of(name, 3)
    (small, small_rows), (large, large_rows) = work_of(name, SIZE), work_of(name, 10 * SIZE)
    faults = []
    for phase, calls in large.items():
        before = small[phase]
        excess = calls - Counter({key: MOST_GROWTH * count for key, count in before.items()})
        growth = calls.total() / before.total()
        if growth > MOST_GROWTH or max(excess.values(), default=0) > MOST_EXCESS:
            faults.append(f"{phase} grows {growth:.1f} times, most in {excess.most_common(4)}")
    assert not faults, "\n".join(faults)
    assert large_rows <= MOST_GROWTH * small_rows
