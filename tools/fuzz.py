"""Fuzz Weir's parsers with atheris. It exits 1 if any input ends in a traceback or a hang.

    pip install atheris
    python -m tools.fuzz                       # each target for two minutes
    python -m tools.fuzz graph ids --seconds 600
    python -m tools.fuzz graph --replay FILE   # one input, with its traceback

The targets are in tests/support/fuzz_targets.py. One input of each kind of fault is kept.
"""

import argparse
import importlib.util
import signal
import subprocess
import sys
import tempfile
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
    parser.add_argument("--seconds", type=int, default=120, help="for each target")
    parser.add_argument("--folder", type=Path, help="for corpora and faults; default: a new one")
    parser.add_argument("--replay", type=Path, metavar="FILE")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    sys.path.insert(0, str(ROOT))
    if options.child:
        _fuzz(options.targets[0], options.folder, options.seconds)
    targets = _targets()
    if unknown := set(options.targets) - set(targets):
        parser.error(f"no target {', '.join(sorted(unknown))}; there are {', '.join(targets)}")
    if options.replay:
        if len(options.targets) != 1 or not options.replay.is_file():
            parser.error("--replay takes one target and one file")
        accepted = targets[options.targets[0]](options.replay.read_bytes())
        print("accepted" if accepted else "refused")
        return 0
    if not importlib.util.find_spec("atheris"):
        parser.error("this needs atheris: pip install atheris")
    folder = (options.folder or Path(tempfile.mkdtemp(prefix="weir-fuzz-"))).absolute()
    results = [
        _supervise(name, folder / name, options.seconds) for name in options.targets or targets
    ]
    return 0 if all(results) else 1


def _targets() -> dict[str, Any]:
    return dict(importlib.import_module("tests.support.fuzz_targets").TARGETS)


def _supervise(name: str, folder: Path, seconds: int) -> bool:
    """libFuzzer ends its process, so each target gets one."""
    (folder / "faults").mkdir(parents=True, exist_ok=True)
    for old in (folder / "faults").iterdir():
        old.unlink()
    command = [sys.executable, "-m", "tools.fuzz", name, "--child"]
    command += [f"--folder={folder}", f"--seconds={seconds}"]
    with open(folder / "log", "wb") as log:
        status = subprocess.run(command, cwd=ROOT, stdout=log, stderr=log).returncode
    faults = sorted((folder / "faults").iterdir())
    last = (folder / "log").read_text(errors="replace").strip().rpartition("\n")[2]
    outcome = f"the fuzzer failed; see {folder / 'log'}" if status else last
    print(f"{name}: {outcome}; {len(faults)} faults", *faults, sep="\n  ", flush=True)
    return not status and not faults


def _fuzz(name: str, folder: Path, seconds: int) -> None:
    atheris = importlib.import_module("atheris")
    with atheris.instrument_imports(include=["workflow", "platforms"]):
        target = _targets()[name]
        # What is imported late must be instrumented too.
        for seed in target.seeds:
            assert target(seed.encode()), f"a seed is refused: {seed}"
    corpus = folder / "corpus"
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed.encode())
    escaped = ("".join(f"\\x{byte:02x}" for byte in word[:60].encode()) for word in target.words)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    flags = [f"-max_total_time={seconds}", f"-max_len={LONGEST_INPUT_BYTES}", "-rss_limit_mb=2048"]
    flags += [f"-dict={folder}/words", f"-artifact_prefix={folder}/faults/"]
    atheris.Setup([name, *flags, str(corpus)], _keeping_faults(target, folder / "faults"))
    atheris.Fuzz()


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
