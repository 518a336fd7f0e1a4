"""The run that the manual's pictures show: one cycle done, one failed and one under way."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.browser import install
from workflow.client import Run

PATIENCE_SECONDS = 300
HOUR = 3600
FLOW = """
[scheduler]
    UTC mode = True
[task parameters]
    m = 1..6
[scheduling]
    initial cycle point = {first}
    final cycle point = {last}
    [[queues]]
        [[[ensemble]]]
            members = ENSEMBLE
            limit = 3
    [[graph]]
        PT6H = '''
            assimilate[-PT6H] => fetch_obs => assimilate => ENSEMBLE
            ENSEMBLE:succeed-all => blend => publish
        '''
[runtime]
    [[root]]
        script = sleep 1
    [[fetch_obs, assimilate, blend]]
    [[publish]]
        [[[events]]]
            deadline offset = PT14H
    [[ENSEMBLE]]
        script = '''
            case $CYLC_TASK_CYCLE_POINT/$CYLC_TASK_PARAM_m in
                {failing}/4)
                    echo "step 1440: max wind 212 m/s at level 38" >&2
                    echo "step 1441: CFL number 1.7 exceeds 1.0" >&2
                    echo "FATAL: the model has become unstable" >&2
                    exit 3 ;;
                {last}/[234]) sleep 3600 ;;
                *) sleep $((1 + RANDOM % 3)) ;;
            esac
        '''
    [[member<m>]]
        inherit = ENSEMBLE
"""


def cycle(back: int) -> str:
    """So many cycles before the latest, so that deadlines lie ahead."""
    moment = (time.time() // (6 * HOUR) - back) * 6 * HOUR
    return time.strftime("%Y%m%dT%H%MZ", time.gmtime(moment))


@contextmanager
def forecast(home: Path) -> Iterator[tuple[Run, str]]:
    """The run, and the task of it that has failed."""
    first, failing, last = cycle(2), cycle(1), cycle(0)
    run = install(home, "forecast", FLOW.format(first=first, failing=failing, last=last))
    run.play()
    try:
        run.wait(f"{first}/publish", "finish", timeout=PATIENCE_SECONDS)
        run.wait(f"{last}/member_m4", "start", timeout=PATIENCE_SECONDS)
        yield run, f"{failing}/member_m4"
    finally:
        run.stop("kill")
        run.wait_stopped(timeout=PATIENCE_SECONDS)
