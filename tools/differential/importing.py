"""Import a run that Cylc stopped, and play it to its end on Weir."""

import json
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from tools.differential.engines import PLAY, Outcome, environment, play_to_end


def finish_on_weir(program: str, stopped: Path) -> tuple[Outcome, list[str]]:
    """The outcome of both engines' parts together, and what else went wrong.

    The jobs are those of the reference log, which each engine adds to as it starts a job. So
    neither part is taken on the word of the import.
    """
    with tempfile.TemporaryDirectory(prefix="differential-") as home:

        def weir(*arguments: str) -> subprocess.CompletedProcess[str]:
            command = [program, *arguments]
            return subprocess.run(command, env=environment(home), capture_output=True, text=True)

        old = Path(shutil.copytree(stopped, Path(home, "cylc-run", "case"), symlinks=True))
        if (done := weir("import", "case")).returncode:
            return Outcome("failed", {}, done.stderr), ["the import failed"]
        outcome = play_to_end([program, *PLAY], home, Path(home, "weir-run", "case", "run1"))
        rows = json.loads(weir("jobs", "case", "--json").stdout)
        listed = Counter(row["id"].rpartition("/")[0] for row in rows)
        faults = [] if _contents(old) == _contents(stopped) else ["Cylc's run was changed"]
    if listed != {task: len(jobs) for task, jobs in outcome.jobs.items()}:
        faults.append("`weir jobs` does not list the jobs that ran")
    return outcome, faults


def _contents(run: Path) -> dict[Path, bytes | None]:
    paths = run.rglob("*")
    return {path.relative_to(run): path.read_bytes() if path.is_file() else None for path in paths}
