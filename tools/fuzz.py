"""Fuzz Weir's parsers with atheris. It exits 1 if any input ends in a traceback or a hang.

    pip install atheris
    python -m tools.fuzz                       # each target for two minutes of CPU
    python -m tools.fuzz graph ids --seconds 600
    python -m tools.fuzz graph --replay FILE   # one input, with its traceback

The targets are in tests/support/fuzz_targets.py. One input of each kind of fault is kept.
"""

import argparse
import importlib.util
import itertools
import multiprocessing
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
# Of CPU time, so a busy machine makes no hang. Instrumented code is ten times slower.
HANG_SECONDS = 10
LONGEST_INPUT_BYTES = 2048


class Hang(BaseException):
    """Not an Exception, so that no handler in the target takes it for bad input."""


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("targets", nargs="*", help="default: all")
    parser.add_argument("--seconds", type=int, default=120, help="of CPU time, for each target")
    parser.add_argument("--folder", type=Path, help="for corpora and faults; default: a new one")
    parser.add_argument("--replay", type=Path, metavar="FILE")
    options = parser.parse_args()
    sys.path.insert(0, str(ROOT))
    if options.replay:
        if len(options.targets) != 1 or not options.replay.is_file():
            parser.error("--replay takes one target and one file")
        (target,) = _targets(parser, options.targets).values()
        print("accepted" if target(options.replay.read_bytes()) else "refused")
        return 0
    if not importlib.util.find_spec("atheris"):
        parser.error("this needs atheris: pip install atheris")
    with importlib.import_module("atheris").instrument_imports(include=["workflow", "platforms"]):
        targets = _targets(parser, options.targets)
        # What is imported late must be instrumented too.
        for target in targets.values():
            for seed in target.seeds:
                assert target(seed.encode()), f"a seed is refused: {seed}"
    folder = (options.folder or Path(tempfile.mkdtemp(prefix="weir-fuzz-"))).absolute()
    results = [_supervise(each, folder / name, options.seconds) for name, each in targets.items()]
    return 0 if all(results) else 1


def _targets(parser: argparse.ArgumentParser, names: list[str]) -> dict[str, Any]:
    known = importlib.import_module("tests.support.fuzz_targets").TARGETS
    if unknown := set(names) - set(known):
        parser.error(f"no target {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    return {name: known[name] for name in names or known}


def _supervise(target: Any, folder: Path, seconds: int) -> bool:
    """libFuzzer ends its process, so each target gets one. A fork need not instrument again."""
    (folder / "faults").mkdir(parents=True, exist_ok=True)
    for old in (folder / "faults").iterdir():
        old.unlink()
    child = multiprocessing.get_context("fork").Process(
        target=_fuzz, args=(target, folder, seconds)
    )
    child.start()
    child.join()
    faults = sorted((folder / "faults").iterdir())
    last = (folder / "log").read_text(errors="replace").strip().rpartition("\n")[2]
    outcome = f"the fuzzer failed; see {folder / 'log'}" if child.exitcode else last
    print(f"{folder.name}: {outcome}; {len(faults)} faults", *faults, sep="\n  ", flush=True)
    return not child.exitcode and not faults


def _fuzz(target: Any, folder: Path, seconds: int) -> None:
    atheris = importlib.import_module("atheris")
    with open(folder / "log", "wb") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    corpus = folder / "corpus"
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed.encode())
    escaped = ("".join(f"\\x{byte:02x}" for byte in word[:60].encode()) for word in target.words)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    flags = [f"-max_len={LONGEST_INPUT_BYTES}", "-rss_limit_mb=2048"]
    # By the clock, a busy machine would make any input slow.
    flags += ["-report_slow_units=1200"]
    flags += [f"-dict={folder}/words", f"-artifact_prefix={folder}/faults/"]
    attempt = _keeping_faults(target, folder / "faults")
    atheris.Setup([folder.name, *flags, str(corpus)], _ending_after(seconds, attempt))
    atheris.Fuzz()


def _ending_after(seconds: int, attempt: Callable[[bytes], None]) -> Callable[[bytes], None]:
    """libFuzzer's own limit is by the clock, so a busy machine would try fewer inputs."""
    end, count = time.process_time() + seconds, itertools.count(1)

    def counted(data: bytes) -> None:
        attempt(data)
        tried = next(count)
        if time.process_time() > end:
            print(f"{tried:,} inputs in {seconds} s of CPU", file=sys.stderr, flush=True)
            # libFuzzer takes any other exit for a crash.
            os._exit(0)

    return counted


def _keeping_faults(target: Callable[[bytes], bool], faults: Path) -> Callable[[bytes], None]:
    """Go on after a fault, so that one run finds every kind."""

    def hang(*_: object) -> None:
        raise Hang

    def attempt(data: bytes) -> None:
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            target(data)
        except (Exception, Hang) as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames[1:] if frame.filename.startswith(str(ROOT))]
            place = [frame for frame in place if frame.name != "hang"]
            kind = f"{type(error).__name__}-{Path(place[-1].filename).stem}-{place[-1].lineno}"
            file = faults / kind
            if not file.exists() or len(data) < file.stat().st_size:
                file.write_bytes(data)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    signal.signal(signal.SIGPROF, hang)
    return attempt


if __name__ == "__main__":
    sys.exit(main())
