"""Play the probe workflow on an engine, in a throwaway home, and gather all that it saw."""

import getpass
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

PROBE = Path(__file__).with_name("probe")
_SECONDS_ALLOWED = 600
_LOOKING_JOB = "log/job/20300101T0000Z/look_m1/01"
# These change from one process, or one moment, to the next.
_PASSING = re.compile(
    r"variable (_|BASH\w*|EPOCH\w+|S?RANDOM|SECONDS|LINENO|PPID|SHLVL|PIPESTATUS|DIRSTACK|OLDPWD)"
)
_VARYING = (
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uuid>"),
    (r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)?|\d{8}T\d{6}[+-]\d{4}", "<time>"),
    (r"(cylc|weir)-run", "<root>"),
)
_HOLDS_A_PROCESS_ID = re.compile(r".*(_PID|JOB_ID|job_id)")

# What was seen, by `observer: item`.
Seen = dict[str, str]


class ProbeFailed(Exception):
    pass


def observe(command: Sequence[str]) -> Seen:
    """`command` ends with the engine's program."""
    program = Path(command[-1])
    with tempfile.TemporaryDirectory(prefix="surroundings-") as folder:
        home = Path(folder)
        _play(program, command, home)
        (run,) = home.glob("*-run/probe/run1")
        items = [*_looks(home), *_files("live run", home / "live"), *_files("ended run", run)]
        items += [*_tables(home / "live.db"), *_contents(home / "live")]
        names = {folder: "~", str(program.parent): "<engine>"}
        return {
            _steady(name, "", names): _steady(value, name, names)
            for name, value in items
            if not _PASSING.fullmatch(name.partition(": ")[2])
        }


def _play(program: Path, command: Sequence[str], home: Path) -> None:
    shutil.copytree(PROBE, home / "source", ignore=shutil.ignore_patterns("__pycache__"))
    (home / "seen").mkdir()
    (home / ".cylc/flow").mkdir(parents=True)
    shutil.copy(PROBE / "etc/global.cylc", home / ".cylc/flow")
    path = f"{program.parent}:/usr/bin:/bin:/usr/sbin"
    (home / ".bash_profile").write_text(f"export PATH='{path}'\n")
    variables = {"HOME": str(home), "PATH": path, "TZ": "UTC", "LANG": "C.UTF-8"}
    variables["USER"] = getpass.getuser()
    # Not `vip`: under Cylc, validating leaves the source's folders in the scheduler's paths.
    for arguments in (
        ["install", "./source", "--workflow-name=probe"],
        ["play", "probe", "--no-detach", "--set=GIVEN='x'"],
    ):
        done = subprocess.run(
            [*command, *arguments],
            env=variables,
            cwd=home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_SECONDS_ALLOWED,
        )
        if done.returncode:
            raise ProbeFailed(f"{program} {arguments[0]} failed:\n{done.stdout}{done.stderr}")


def _looks(home: Path) -> Iterator[tuple[str, str]]:
    for file in (home / "seen").iterdir():
        words = file.read_text().split("\0")
        for name, value in zip(words[::2], words[1::2], strict=False):
            yield f"{file.name}: {name}", value


def _files(observer: str, run: Path) -> Iterator[tuple[str, str]]:
    for folder, folders, files in os.walk(run):
        for path in (Path(folder, name) for name in (*folders, *files)):
            name = str(path.relative_to(run))
            # One job's folder stands for all.
            if "__pycache__" in name or re.match(r"log/job/\w+/(?!look_m1)", name):
                continue
            kind = "folder" if path.is_dir() else "file"
            yield f"{observer}: {name}", f"link {path.readlink()}" if path.is_symlink() else kind


def _tables(database: Path) -> Iterator[tuple[str, str]]:
    with closing(sqlite3.connect(database)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        for (table,) in tables.fetchall():
            columns = connection.execute(f"PRAGMA table_info({table})").fetchall()
            yield f"log/db: table {table}", ", ".join(f"{c[1]} {c[2]} {c[5]}" for c in columns)
            for row in connection.execute(f"SELECT * FROM {table}"):
                # The last column of a job's row is its ID.
                shown = row[:-1] if table == "task_jobs" else row
                if table == "task_outputs":
                    shown = (*row[:-1], json.dumps(json.loads(row[-1]), sort_keys=True))
                yield f"log/db: row {table} {' | '.join(map(str, shown))}", "present"


def _contents(run: Path) -> Iterator[tuple[str, str]]:
    """Of the files that scripts read."""
    for name in (".service/contact", f"{_LOOKING_JOB}/job.status"):
        for line in (run / name).read_text().splitlines():
            key, _, value = line.partition("=")
            yield f"{Path(name).name}: {key}", value
    for record in run.glob("log/config/*-rose-suite.conf"):
        section = ""
        for line in record.read_text().splitlines():
            if line.startswith("["):
                section = line
            elif line and not line.startswith("#"):
                yield f"Rose's record: {section}{line}", "present"
    for name in ("job.out", "job.err"):
        for line in (run / _LOOKING_JOB / name).read_text().splitlines():
            yield f"{name}: {line}", "present"
    log = (run / "log/scheduler/log").read_text()
    for text in ("INFO - Workflow: probe/run1", "INFO - said by the template"):
        yield f"scheduler's log: {text}", "present" if f" {text}\n" in log else "absent"


def _steady(text: str, name: str, names: dict[str, str]) -> str:
    """Without what differs between two runs on one engine."""
    for old, new in names.items():
        text = text.replace(old, new)
    for pattern, new in _VARYING:
        text = re.sub(pattern, new, text)
    hosts = "|".join(map(re.escape, (socket.getfqdn(), socket.gethostname(), "localhost")))
    text = re.sub(rf"\b({hosts})\b", "<host>", text)
    # In a network of its own, anyone is root.
    user = f"(?:{re.escape(getpass.getuser())}|root)"
    text = re.sub(rf"(^|^exported ){user}$|(?<=d=){user}|{user}(?=@)", r"\1<user>", text)
    return re.sub(r"\d+", "<number>", text) if _HOLDS_A_PROCESS_ID.fullmatch(name) else text
