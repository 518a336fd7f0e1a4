"""Run seeds of the simulation: `python -m tests.simulation --seeds 10000`."""

import argparse
import re
import sys
import time
from collections import Counter

from tests.simulation.themes import THEMES
from tests.simulation.world import World


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--replay", type=int, help="run this seed, and print all that happens")
    parser.add_argument("--theme", choices=THEMES, help="give every seed this theme")
    options = parser.parse_args(arguments)
    if options.replay is not None:
        World(options.replay, show=print, theme=options.theme).run()
        return 0
    theme = f" THEME={options.theme}" if options.theme else ""
    kinds, done, jobs, faults = Counter(), 0, 0, 0
    try:
        for seed in range(options.first, options.first + options.seeds):
            try:
                world = World(seed, theme=options.theme).run()
                jobs += len(world.promises.rows)
                faults += world.faults.struck.total()
            except Exception as error:
                kind = type(error), re.sub(r"\S*\d\S*|[\[{].*", "", str(error))
                kinds[kind] += 1
                if kinds[kind] <= 3:
                    print(f"seed {seed}: {type(error).__name__}: {error}")
                    print(f"  replay it with: make simulate REPLAY={seed}{theme}", flush=True)
            done += 1
    except KeyboardInterrupt:
        print("interrupted")
    print(
        f"{done:,} seeds from {options.first}: {kinds.total():,} failed; {jobs:,} jobs and"
        f" {faults:,} faults in {time.process_time():.0f} s of CPU"
    )
    return int(bool(kinds) or done < options.seeds)


if __name__ == "__main__":
    sys.exit(main())
