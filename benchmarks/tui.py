"""Times the real `weir tui`, on a pseudo-terminal, over 50,000 tasks while simulated jobs churn.

Usage: python -m benchmarks.tui [--tasks N] [--seconds S]

Each time runs until the text that answers it has been written to the terminal. That of a change
starts when the command is sent, so it includes the scheduler's commit.
"""

from __future__ import annotations

import argparse
import codecs
import fcntl
import json
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import closing
from pathlib import Path

from workflow.client import Run
from workflow.rundir.locate import find_run
from workflow.store.reader import Reader

ROWS, COLUMNS = 40, 120
CHURNING = 200
PATIENCE_SECONDS = 300
# Each churning task fails after a second and is retried, so that the pool keeps its size.
FLOW = """
[task parameters]
    c = 1..{churning}
    i = 1..{idle}
    [[templates]]
        c = %(c)03d
        i = %(i)06d
[scheduling]
    [[queues]]
        [[[default]]]
            limit = 0
        [[[slow]]]
            members = IDLE
            limit = 1
    [[graph]]
        R1 = CHURN & IDLE
[runtime]
    [[CHURN]]
        execution retry delays = 10000*PT0S
        [[[simulation]]]
            default run length = PT1S
            fail cycle points = all
            fail try 1 only = False
    [[IDLE]]
        [[[simulation]]]
            default run length = P1D
    [[churn<c>]]
        inherit = CHURN
    [[idle<i>]]
        inherit = IDLE
"""
_ESCAPES = re.compile(r"\x1b\[[0-9;?<>]*[$ ]?[a-zA-Z]")


class Terminal:
    def __init__(self, *command: str) -> None:
        self._fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            command, stdin=child, stdout=child, stderr=child, start_new_session=True
        )
        os.close(child)

    def until(self, pattern: str, since: float) -> float:
        """Milliseconds from `since` until the pattern is written."""
        written = ""
        while not re.search(pattern, _ESCAPES.sub("", written[-200_000:])):
            if time.monotonic() > since + PATIENCE_SECONDS:
                sys.exit(f"the UI never showed {pattern!r}")
            written += self._read(1.0)
        return (time.monotonic() - since) * 1000

    def press(self, keys: str, answer: str) -> float:
        self.idle(0.1)
        since = time.monotonic()
        os.write(self._fd, keys.encode())
        return self.until(answer, since)

    def idle(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._read(left)

    def megabytes(self) -> float:
        """Of the UI and its worker."""
        pids = [str(self.process.pid)]
        for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            pids += children.read_text().split()
        pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._fd)

    def _read(self, seconds: float) -> str:
        is_ready = select.select([self._fd], [], [], seconds)[0]
        return self._decode(os.read(self._fd, 1 << 16)) if is_ready else ""


def spread(label: str, times: list[float]) -> dict[str, float]:
    return {f"{label}, median, ms": statistics.median(times), f"{label}, worst, ms": max(times)}


def jobs_so_far(run: Run) -> int:
    with Reader(find_run(run.id).database) as reader:
        return int(reader.select("SELECT count(*) FROM jobs")[0][0])


def measure(run: Run, terminal: Terminal, idle: int, seconds: float) -> dict[str, float]:
    figures = {"first screen, s": terminal.until("churn001", terminal.started) / 1000}
    figures["CPU of the UI until then, s"] = terminal.cpu_seconds()
    # The families may come after the first screen.
    terminal.press("/CHURN", "▾ CHURN")
    terminal.press("001\r", "─ 1/churn001 ")
    terminal.press("\x1b", "─ Tasks ─")
    cpu_before = terminal.cpu_seconds()
    moves = [terminal.press("j", f"─ 1/churn{n:03d} ") for n in range(2, 102)]
    figures["CPU of the UI per move, churn included, ms"] = (
        (terminal.cpu_seconds() - cpu_before) / len(moves) * 1000
    )
    word = f"idle{idle:06d}"
    typing = [terminal.press("/", "Enter selects")]
    typing += [terminal.press(word[n], f"/ {word[: n + 1]} ─") for n in range(len(word))]
    terminal.press("\r", f"─ 1/{word} ")
    terminal.press("\x1b", "─ Tasks ─")
    changes = []
    for number in range(idle, idle - 20, -1):
        terminal.idle(0.2)
        since = time.monotonic()
        run.hold(f"1/idle{number:06d}")
        changes.append(terminal.until(f"idle{number:06d} +waiting held", since))
    terminal.press("gjjj", "─ 1/churn001 ")
    terminal.idle(seconds / 4)
    before = terminal.megabytes(), terminal.cpu_seconds(), jobs_so_far(run)
    terminal.idle(seconds)
    return figures | {
        **spread("a key that moves", moves),
        **spread("a key that filters", typing),
        **spread("a change shown", changes),
        "churn, jobs/s": (jobs_so_far(run) - before[2]) / seconds,
        "CPU of the UI, %": (terminal.cpu_seconds() - before[1]) / seconds * 100,
        "memory, MB": before[0],
        f"memory {seconds:g} s later, MB": terminal.megabytes(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tasks", type=int, default=50_000, help="how many are in the pool")
    parser.add_argument("--seconds", type=float, default=60, help="how long to watch the memory")
    options = parser.parse_args()
    if options.tasks < 2 * CHURNING or options.seconds <= 0:
        parser.error(f"give at least {2 * CHURNING} tasks, and some seconds")
    idle = options.tasks - CHURNING
    with tempfile.TemporaryDirectory() as home:
        for name in [name for name in os.environ if name.startswith(("WEIR_", "CYLC_"))]:
            del os.environ[name]
        os.environ.update(HOME=home, TERM="xterm-256color", LINES=str(ROWS), COLUMNS=str(COLUMNS))
        source = Path(home, "big")
        source.mkdir()
        (source / "flow.cylc").write_text(FLOW.format(churning=CHURNING, idle=idle))
        run = Run.install(source)
        run.play(mode="simulation")
        try:
            run.wait("1/churn001", "retry", timeout=PATIENCE_SECONDS)
            with closing(Terminal(sys.executable, "-m", "workflow", "tui", run.id)) as terminal:
                figures = measure(run, terminal, idle, options.seconds)
        finally:
            run.stop("now-now")
            run.wait_stopped(timeout=PATIENCE_SECONDS)
    figures["load average"] = os.getloadavg()[0]
    print(json.dumps({label: round(value, 2) for label, value in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
