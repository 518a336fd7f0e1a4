"""The seeds that CI runs, and that they are worth running."""

import os
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from typing import get_args

import pytest

from tests.simulation import deadlines
from tests.simulation.__main__ import main
from tests.simulation.faults import ALLOCATION_RATES, FREEZES, RATES
from tests.simulation.world import World
from workflow.base.commands import Command
from workflow.pool.model.messages import Reload

SEEDS, AT_A_TIME = 300, 25
BLOCKS = range(0, SEEDS, AT_A_TIME)
LONG_BLOCKS = [
    pytest.param(first, marks=pytest.mark.long) for first in range(SEEDS, 400, AT_A_TIME)
]


@cache
def run_block(first):
    """Counts the faults, commands and ends of jobs that these seeds had."""
    seen = Counter()
    for seed in range(first, first + AT_A_TIME):
        try:
            world = World(seed).run()
        except Exception as error:
            error.add_note(f"replay it with: make simulate REPLAY={seed}")
            raise
        seen += world.faults.struck + world.commands + world.housekeeper.done
        seen.update(world.deadlines.seen)
        seen.update(row.cause or row.state for row in world.promises.rows.values())
    return seen


@pytest.mark.parametrize("first", [*BLOCKS, *LONG_BLOCKS])
def test_promises_hold_and_the_run_finishes(first):
    assert run_block(first)["succeeded"]


def test_the_seeds_meet_every_fault_every_command_and_every_end():
    seen = sum(map(run_block, BLOCKS), Counter())
    ends = ("succeeded", "ERR", "submit", "voided", "cancel", "lost", "evicted", "prolog")
    wanted = (
        *filter(RATES.get, RATES),
        *FREEZES,
        *(command.__name__ for command in get_args(Command | Reload)),
        *ends,
        *("folder is pruned", "history is dropped"),
        *deadlines.KINDS,
    )
    assert [name for name in wanted if not seen[name]] == []


def test_jobs_end_with_their_allocations_in_every_way():
    unseen = {*ALLOCATION_RATES, "cancel", "preempted", "node-failure"}
    for seed in range(SEEDS):
        world = World(seed, theme="allocations").run()
        displaced = (r for r in world.promises.rows.values() if "its allocation" in (r.note or ""))
        unseen -= {*world.faults.struck, *(row.cause for row in displaced)}
        if not unseen:
            break
    assert not unseen


def test_a_seed_replays_the_same_in_any_process():
    def replay(hash_seed):
        return subprocess.run(
            [sys.executable, "-m", "tests.simulation", "--replay", "3"],
            cwd=Path(__file__).parents[2],
            env={**os.environ, "PYTHONHASHSEED": hash_seed},
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    first = replay("1")
    assert '"kind":"completed"' in first
    assert replay("2") == first


def test_several_processes_run_the_same_seeds_as_one(capsys):
    assert main(["--seeds", "3"]) == main(["--seeds", "3", "--processes", "2"]) == 0
    alone, shared = (line.split(" in ")[0] for line in capsys.readouterr().out.splitlines())
    assert alone == shared
