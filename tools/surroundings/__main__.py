"""`python -m tools.surroundings --cylc PATH`: see docs/beside-cylc.md."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from tools.differential.engines import alone
from tools.surroundings.compare import differences, reason_for
from tools.surroundings.observe import ProbeFailed, Seen, observe


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m tools.surroundings",
        description="Compare all that a probe workflow can see on Weir and on Cylc.",
    )
    parser.add_argument("--cylc", type=Path, help="Cylc's command, with cylc-rose installed")
    parser.add_argument("--weir", type=Path, default=Path(sys.executable).with_name("weir"))
    parser.add_argument(
        "--record", type=Path, help="with --cylc, keep what it saw here; without, read it from here"
    )
    parser.add_argument("--all", action="store_true", help="list the intended differences too")
    options = parser.parse_args()
    if not (options.cylc or options.record):
        parser.error("give --cylc or --record")
    try:
        on_cylc = _on_cylc(options.cylc, options.record)
        on_weir = observe([str(options.weir.absolute())])
    except (ProbeFailed, OSError, ValueError, subprocess.TimeoutExpired) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    found = differences(on_cylc, on_weir)
    unintended = [each for each in found if not reason_for(each)]
    for each in found if options.all else unintended:
        print(f"{each}\n    {reason_for(each) or 'NOT INTENDED'}")
    alike = sum(on_weir.get(name) == value for name, value in on_cylc.items())
    print(f"{alike} items alike, {len(found) - len(unintended)} differ on purpose, ", end="")
    print(f"{len(unintended)} differ otherwise")
    return 1 if unintended else 0


def _on_cylc(program: Path | None, record: Path | None) -> Seen:
    if program is None:
        assert record
        recorded: Seen = json.loads(record.read_text())
        return recorded
    seen = observe(alone(str(program.absolute())))
    if record:
        record.write_text(json.dumps(seen, indent=0, sort_keys=True) + "\n")
    return seen


if __name__ == "__main__":
    sys.exit(main())
