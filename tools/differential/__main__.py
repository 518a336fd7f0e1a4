"""The command: `python -m tools.differential --help`."""

import os
import shutil
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import click

from tools.differential.compare import differences, fault_of_cylc
from tools.differential.engines import job_count, jobs_of, play_cylc, play_weir
from tools.differential.generate import generate
from tools.differential.importing import finish_on_weir
from tools.differential.interrupt import stop_part_way

_LINES_SHOWN = 6
_PROGRAM = click.Path(exists=True, dir_okay=False, executable=True)


def _compare(seed: int, weir: str, cylc: str, folder: Path, imports: bool) -> tuple[str, list[str]]:
    """The verdict, and what there is to say. A case that is not the same is left in the folder."""
    case = generate(seed)
    theirs = play_cylc(cylc, case, folder / f"{seed}.json")
    notes: list[str] = []
    found: list[str] = []
    if not imports:
        ours = play_weir(weir, case)
    elif stopped := stop_part_way(cylc, case, theirs, Random(seed), folder / "stopped"):
        ours, found = finish_on_weir(weir, stopped)
        notes = [f"stopped after {job_count(jobs_of(stopped))} of {job_count(theirs.jobs)} jobs"]
    else:
        return "set aside", ["Cylc crashed" if theirs.ending == "failed" else "too short to stop"]
    faults_of_import = bool(found)
    found += differences(case, ours, theirs)
    if not found and ours.ending in ("finished", "stalled"):
        return "same", notes
    kept = folder / str(seed)
    kept.mkdir(exist_ok=True)
    (kept / "flow.cylc").write_text(f"# play {' '.join(case.play_arguments)}\n{case.text}")
    (kept / "weir.log").write_text(ours.log)
    (kept / "cylc.log").write_text(theirs.log)
    may_be_cylcs = ours.ending in ("finished", "stalled") and not faults_of_import
    if may_be_cylcs and (fault := fault_of_cylc(case, ours, theirs)):
        return "set aside", [fault]
    return "different", [*(found[:_LINES_SHOWN] or [f"both {ours.ending}"]), f"see {kept}"]


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--cylc", type=_PROGRAM, required=True, help="Cylc's own `cylc` command.")
@click.option(
    "--weir",
    type=_PROGRAM,
    default=Path(sys.executable).with_name("weir"),
    help="By default, the one beside this Python.",
)
@click.option("--first", default=0, help="The first seed.", show_default=True)
@click.option("--count", type=click.IntRange(1), default=300, show_default=True)
@click.option("-j", "--jobs", type=click.IntRange(1), default=4, help="How many cases at once.")
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/differential",
    show_default=True,
    help="For Cylc's outcomes, and for the cases that differ.",
)
@click.option(
    "--import",
    "imports",
    is_flag=True,
    help="Stop each case on Cylc at a random point, then import and finish it on Weir.",
)
def main(
    cylc: str, weir: str, first: int, count: int, jobs: int, folder: Path, imports: bool
) -> None:
    """Run random definitions on Weir and on Cylc, and exit 1 if any outcome differs."""
    for program in ("unshare", "nsenter", "ip"):
        if not shutil.which(program):
            raise click.ClickException(f"`{program}` is needed to keep Cylc off the network")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.ClickException(f"{folder}: {error.strerror}") from None
    programs = os.path.abspath(weir), os.path.abspath(cylc)
    seeds = range(first, first + count)
    verdicts: Counter[str] = Counter()
    with ThreadPoolExecutor(jobs) as threads:
        results = threads.map(lambda seed: _compare(seed, *programs, folder, imports), seeds)
        for seed, (verdict, lines) in zip(seeds, results, strict=True):
            verdicts[verdict] += 1
            print(f"seed {seed}: {verdict}", *lines, sep="\n  ", flush=True)
    print(", ".join(f"{verdicts[each]} {each}" for each in ("same", "set aside", "different")))
    sys.exit(1 if verdicts["different"] else 0)


if __name__ == "__main__":
    main()
