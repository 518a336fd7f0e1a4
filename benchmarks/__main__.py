"""Measure Weir beside its peers and the floor. Exits 1 if a row fails or misses its "must"."""

from __future__ import annotations

import argparse
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import page, peers
from benchmarks.bench import Bench, Figure
from benchmarks.ecflow import EcFlow
from benchmarks.engines import Engine
from benchmarks.rows import ONLY_BY_NAME, ROWS
from benchmarks.timing import Failure, cores

DOCS = Path(__file__).parents[1] / "docs"
_ALONE = "WEIR_BENCHMARKS_ALONE"
_OTHERS = ("cylc", "ecflow", *peers.NAMES)


def main() -> int:
    options = _options()
    if any(getattr(options, name) for name in _OTHERS) and not os.environ.get(_ALONE):
        _start_again_alone()
        print("Only Weir is measured: `unshare --net` is refused here", file=sys.stderr)
        vars(options).update(dict.fromkeys(_OTHERS))
    if options.write and os.getloadavg()[0] > cores():
        print("The machine is busy: measure again before you publish the page", file=sys.stderr)
    # So that servers, jobs and folders are cleared away then too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    measured: dict[str, list[Figure]] = {}
    names = options.rows or [name for name in ROWS if name not in ONLY_BY_NAME]
    with tempfile.TemporaryDirectory(prefix="bench", dir=options.folder) as scratch:
        folder = Path(scratch).absolute()
        bench = Bench(
            Engine("weir", str(Path(sys.executable).with_name("weir")), folder / "weir"),
            Engine("cylc", options.cylc, folder / "cylc") if options.cylc else None,
            EcFlow(options.ecflow, folder) if options.ecflow else None,
            tuple(
                peers.Peer(package, python, folder)
                for package in peers.NAMES
                if (python := getattr(options, package))
            ),
            options.repeats,
            options.scale,
        )
        conditions = _conditions(bench)
        print(conditions, flush=True)
        for name in names:
            try:
                measured[name] = list(ROWS[name](bench))
            except Failure as failure:
                print(f"{name} failed: {failure}", file=sys.stderr)
            else:
                print("\n".join(map(page.line, measured[name])), flush=True)
                if options.write:
                    page.write(DOCS, ROWS, measured, conditions)
    missed = any(figure.falls_short for row in measured.values() for figure in row)
    return int(missed or measured.keys() != set(names))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help=f"of {', '.join(ROWS)}; by default all but {ONLY_BY_NAME[0]}")
    add("--cylc", default="cylc", metavar="PROGRAM", help="Cylc 8.7; '' leaves it out")
    add("--ecflow", default="ecflow_server", metavar="PROGRAM", help="its server; '' leaves it out")
    for package, name in peers.NAMES.items():
        add(f"--{package}", metavar="PYTHON", help=f"the Python of a venv that has {name}")
    add("--repeats", type=int, default=3, help="how many runs a median is taken of")
    add("--scale", type=float, default=1.0, help="multiply the sizes by this, for a quick look")
    add("--folder", help="where to put the runs; by default the temporary folder")
    add("--write", action="store_true", help="put the figures in docs/performance.md")
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    if options.repeats < 1 or options.scale <= 0:
        parser.error("--repeats and --scale must be above 0")
    if options.write and options.scale != 1:
        parser.error("the page takes only figures at full size")
    for name in _OTHERS:
        given = getattr(options, name)
        found = shutil.which(given) if given else None
        if given and not found and given != parser.get_default(name):
            parser.error(f"--{name}: there is no program {given}")
        setattr(options, name, found and os.path.abspath(found))
    return options


def _start_again_alone() -> None:
    """Peers listen on every address, so they get a network with only loopback. Returns if not."""
    user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    # With no other address than 127.0.0.1, Slurm can resolve no name.
    ip = "PATH=$PATH:/usr/sbin:/sbin ip"
    script = f'{ip} link set lo up && {ip} address add 192.0.2.1/32 dev lo && exec "$@"'
    alone = ["unshare", "--net", *user, "sh", "-c", script, "sh"]
    if shutil.which("unshare") and subprocess.run([*alone, "true"]).returncode == 0:
        command = [*alone, sys.executable, "-m", "benchmarks", *sys.argv[1:]]
        os.execvpe("unshare", command, {**os.environ, _ALONE: "1"})


def _conditions(bench: Bench) -> str:
    models = [row for row in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in row]
    processor = models[0].partition(": ")[2] if models else platform.machine()
    programs = [f"Weir {bench.weir.version()} on Python {platform.python_version()}"]
    programs += [f"Cylc {bench.cylc.version()}"] if bench.cylc else []
    programs += [f"ecFlow {bench.ecflow.version()}"] if bench.ecflow else []
    programs += [f"{peer.name} {peer.version()}" for peer in bench.peers]
    return (
        f"Measured on {time.strftime('%Y-%m-%d')} with `--repeats {bench.repeats}`"
        f" on {cores()} cores of {processor}, at a load"
        f" average of {os.getloadavg()[0]:.1f} beforehand: {', '.join(programs)}."
    )


if __name__ == "__main__":
    sys.exit(main())
