"""Play a case on an engine, in a throwaway home, and say what happened."""

import hashlib
import json
import os
import re
import subprocess
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from tools.differential.generate import Case

SECONDS_ALLOWED = 900
PLAY = ("play", "case", "--no-detach", "--reference-log")
_TRIGGERED = re.compile(r"(\S+) -triggered off \[(.*)\]")


@dataclass(frozen=True)
class Outcome:
    # `finished`, `stalled`, `failed` (refused the definition, or crashed) or `hung`.
    ending: str
    # For each task, what each of its jobs triggered off.
    jobs: dict[str, list[list[str]]]
    log: str


def play_weir(program: str, case: Case) -> Outcome:
    return _play([program], "weir-run", case)


def play_cylc(program: str, case: Case, kept_at: Path) -> Outcome:
    """Cylc takes a second for each step of the graph, so its outcomes are kept."""
    digest = hashlib.sha256(repr((program, case)).encode()).hexdigest()
    if kept_at.exists() and (kept := json.loads(kept_at.read_text())).pop("digest") == digest:
        return Outcome(**kept)
    outcome = _play(alone(program), "cylc-run", case)
    if outcome.ending != "hung":
        unfinished = kept_at.with_suffix(".part")
        unfinished.write_text(json.dumps({"digest": digest, **asdict(outcome)}))
        unfinished.replace(kept_at)
    return outcome


def alone(cylc: str) -> list[str]:
    """Cylc's scheduler listens on every address, so it gets a network of its own."""
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    return ["nice", "-n", "19", *unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", cylc]


def environment(home: str | Path) -> dict[str, str]:
    return {"HOME": str(home), "PATH": os.environ["PATH"], "TZ": "UTC"}


def place(case: Case, run: Path) -> list[str]:
    """Write the case as a run. Returns the arguments that play it."""
    run.mkdir(parents=True)
    (run / "flow.cylc").write_text(case.text)
    return [*PLAY, "--mode=simulation", *case.play_arguments]


def _play(command: list[str], run_root: str, case: Case) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="differential-") as home:
        run = Path(home, run_root, "case")
        return play_to_end([*command, *place(case, run)], home, run)


def play_to_end(command: list[str], home: str, run: Path) -> Outcome:
    try:
        done = subprocess.run(
            command,
            env=environment(home),
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=SECONDS_ALLOWED,
        )
    except subprocess.TimeoutExpired as expired:
        return Outcome("hung", jobs_of(run), (expired.stdout or b"").decode(errors="replace"))
    failure = "stalled" if "stall timeout" in done.stdout else "failed"
    return Outcome(failure if done.returncode else "finished", jobs_of(run), done.stdout)


def job_count(jobs: dict[str, list[list[str]]]) -> int:
    return sum(map(len, jobs.values()))


def jobs_of(run: Path) -> dict[str, list[list[str]]]:
    jobs: dict[str, list[list[str]]] = {}
    log = run / "reference.log"
    for task, parents in _TRIGGERED.findall(log.read_text() if log.exists() else ""):
        jobs.setdefault(task, []).append(re.findall(r"'([^']+)'", parents))
    return jobs
