"""Record which commit a run was installed from, in `log/version/`."""

from __future__ import annotations

import json
import shutil
import subprocess
from pathlib import Path

from workflow.rundir.paths import RunDir


def record_version(run: RunDir, source: Path) -> None:
    """Does nothing unless the source is in a git repository with a commit."""
    in_repository = any((folder / ".git").exists() for folder in (source, *source.parents))
    if not in_repository or not shutil.which("git"):
        return

    def git(*arguments: str) -> bytes:
        command = ["git", "--no-optional-locks", "-C", str(source), *arguments]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout

    def lines(*arguments: str) -> list[str]:
        return git(*arguments).decode(errors="replace").splitlines()

    head = lines("rev-parse", "HEAD", "--abbrev-ref", "HEAD")
    if len(head) != 2:
        return
    facts = {
        "version control system": "git",
        "commit": head[0],
        "working copy root path": "".join(lines("rev-parse", "--show-toplevel")),
        "branch": head[1],
        "status": lines("status", "--short", "."),
    }
    folder = run.log / "version"
    folder.mkdir(exist_ok=True)
    (folder / "vcs.json").write_text(json.dumps(facts, indent=4) + "\n")
    (folder / "uncommitted.diff").write_bytes(git("diff", "--no-ext-diff", "HEAD", "--", "."))
