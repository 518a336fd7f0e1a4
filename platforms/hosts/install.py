"""Put in a run directory what jobs need: Weir's bash, and on other hosts the workflow's files."""

from __future__ import annotations

import asyncio
import base64
import glob
import os
import stat
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from shlex import join, quote

from platforms.hosts import replies
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link, OperationFailed
from platforms.hosts.reading import NoSuchFile, chunks
from platforms.model import Platform, RunInfo
from platforms.proc import boot_id
from platforms.shell import compact_script, script

STANDARD_FOLDERS = ("ana", "app", "bin", "etc", "lib")
NEVER_SENT = {".service", "log", "share", "work"}
SERVICE_FOLDERS = ("bells", "bin", "guard", "lib", "pipes", "relay", "started")
# Only in the scheduler's own run directory.
OWN_FILES = (".service/lib/scheduler.sh", ".service/bin/isodatetime", ".service/bin/weir")
MANIFEST = ".service/manifest"
CYLC_ROOT_NAME = "cylc-run"
# Parents before children.
LINKED_FOLDERS = ("run", "log", "log/job", "share", "share/cycle", "work")
CHUNK_BYTES = 3 * 65_536
BATCH_BYTES = 262_144
# A step starts a process, so even an empty one counts for this much of a batch.
STEP_BYTES = 700
ISODATETIME = "import sys; from metomi.isodatetime.main import main; sys.exit(main())"


class InstallError(HostError):
    pass


def set_up_own_run_dir(run: RunInfo, key: str = "") -> str:
    """Returns the run's key, which tells it from any other run with its ID. Raises OSError."""
    service = Path(run.run_dir, ".service")
    for name in SERVICE_FOLDERS:
        (service / name).mkdir(parents=True, exist_ok=True)
    key = key or read_run_key(run.run_dir) or os.urandom(16).hex()
    files = _service_files(key) | {
        "lib/scheduler.sh": _scheduler_settings(run),
        "bin/weir": _own_program(run.weir_command),
        "bin/isodatetime": _own_program([sys.executable, "-P", "-c", ISODATETIME]),
    }
    for name, text in files.items():
        data = text.encode(errors="surrogateescape")
        with suppress(FileNotFoundError):
            if (service / name).read_bytes() == data:
                continue
        # By renaming, since a running job may be reading the old one.
        draft = service / f"{name}.new"
        draft.write_bytes(data)
        draft.chmod(0o700)
        draft.replace(service / name)
    return key


def restore_own_run_dir(run: RunInfo, key: str) -> None:
    """Put back what has been purged from `.service`. A run that has been removed stays so."""
    service = f"{run.run_dir}/.service"
    names = (*_service_names(key), *OWN_FILES)
    if all(os.access(f"{run.run_dir}/{name}", os.F_OK) for name in names):
        return
    if not os.path.isdir(service):
        raise InstallError(f"{service} has been removed")
    try:
        set_up_own_run_dir(run, key)
    except OSError as error:
        raise InstallError(f"cannot set up {service}: {error.strerror}") from error


def read_run_key(run_dir: str) -> str | None:
    try:
        return Path(run_dir, ".service", "run-key").read_text().strip() or None
    except FileNotFoundError:
        return None


def run_dir_on(platform: Platform, run: RunInfo, home: str) -> str:
    if platform.install_target == "localhost":
        return run.run_dir
    return f"{home}/{run.root_name}/{run.workflow_id}"


async def set_up_run_dir(
    link: Link, platform: Platform, run: RunInfo, run_dir: str, key: str
) -> bool:
    """Returns whether the host turns out to see the scheduler's own run directory."""
    with _failing_as(link, f"cannot set up {run_dir}"):
        if platform.install_target == "localhost":
            restore_own_run_dir(run, key)
        await link.call("use_run", [run_dir], replies.nothing)
        found, own = await link.call("read_key", (), replies.pair)
        if found.strip() == key and own:
            return True
        if platform.install_target == "localhost":
            advice = f"give platform {platform.name} an install target of its own"
            raise InstallError(f"{link.host}: it does not see {run_dir}; {advice}")
        if found.strip() not in ("", key):
            advice = "remove it, or use another run name"
            raise InstallError(f"{link.host}: {run_dir} belongs to another run; {advice}")
        links = [f"{run.root_name}/{run.workflow_id}"]
        for name in LINKED_FOLDERS:
            if base := platform.symlink_dirs.get(name):
                links += ["" if name == "run" else f"/{name}", base]
        if run.root_name == CYLC_ROOT_NAME and not found.strip():
            await _keep_out_of_cylcs_run(link, platform, run, links)
        await link.call("link_folders", links, replies.nothing, aside=True)
        files = {f"{name}/": "" for name in SERVICE_FOLDERS} | _service_files(key)
        await link.call("write_service", chain(*files.items()), replies.nothing, aside=True)
        # The job folders may now be on another file system.
        await link.call("use_run", [run_dir], replies.nothing)
        linked = [suffix[1:] + "/" for suffix in links[1::2] if suffix]
        await link.call("expect", [key, *linked, *_service_names(key)], replies.nothing)
    return False


async def _keep_out_of_cylcs_run(
    link: Link, platform: Platform, run: RunInfo, links: list[str]
) -> None:
    """Files in the run's places are its own, left by a purge, only if it has been there before."""
    visit = Path(run.run_dir, ".service", "targets", platform.install_target.replace("/", "_"))
    taken = await link.call("find_cylc_run", (), replies.names)
    if not taken and not visit.exists():
        filled = await link.call("find_filled", links, replies.names, aside=True)
        # Another host of the target may have begun meanwhile.
        taken = [] if visit.exists() else filled
    if taken:
        advice = "it may be Cylc's, so remove it yourself, or use another run name"
        raise InstallError(f"{link.host}: {taken[0]} holds files of another run; {advice}")
    visit.parent.mkdir(exist_ok=True)
    visit.touch()


async def watch_for_purge(link: Link, names: Iterable[str]) -> None:
    """Have the agent look for these workflow files too, before it takes a job."""
    await link.call("expect_also", names, replies.nothing)


async def send_workflow_files(link: Link, run: RunInfo, run_dir: str) -> list[str]:
    """Send what has changed or gone since the host's manifest was written. Returns all names."""
    with _failing_as(link, f"cannot install the workflow's files in {run_dir}"):
        there = await _manifest_on(link, run_dir)
        here = await asyncio.to_thread(_manifest, run)
        batch: list[str] = []
        size = 0
        async for step in _steps(run, here, there):
            batch += step
            size += len(step[2]) + STEP_BYTES
            if size > BATCH_BYTES:
                await link.call("install", batch, replies.nothing, aside=True)
                batch, size = [], 0
        await link.call("install", batch, replies.nothing, aside=True)
    return list(here)


async def _manifest_on(link: Link, run_dir: str) -> dict[str, str]:
    """Without what has been purged."""
    try:
        listing = b"".join([chunk async for chunk in chunks(link, f"{run_dir}/{MANIFEST}")])
    except NoSuchFile:
        return {}
    words = os.fsdecode(listing).split("\0")
    marks = dict(zip(words[::2], words[1::2], strict=False))
    missing = set(await link.call("list_missing", marks, replies.names, aside=True))
    return {name: mark for name, mark in marks.items() if name not in missing}


async def _steps(
    run: RunInfo, here: dict[str, str], there: dict[str, str]
) -> AsyncIterator[tuple[str, str, str]]:
    """For the agent's `install`. The manifest is last, so a cut leaves the rest to be sent."""
    for name, mark in there.items():
        if mark != "d" and here.get(name, "")[:1] != mark[:1]:
            yield "remove", name, ""
    for name in sorted(there, reverse=True):
        if there[name] == "d" and here.get(name) != "d":
            yield "prune", name, ""
    for name, mark in here.items():
        if there.get(name) == mark:
            continue
        if mark == "d":
            yield "folder", name, ""
        elif mark[0] == "l":
            yield "link", name, mark[1:]
        else:
            yield "begin", name, ""
            with open(Path(run.run_dir, name), "rb") as file:
                while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
                    yield "append", name, base64.b64encode(chunk).decode()
            yield "finish", name, mark.split()[1]
    listing = os.fsencode("".join(f"{name}\0{mark}\0" for name, mark in here.items()))
    yield "begin", MANIFEST, ""
    yield "append", MANIFEST, base64.b64encode(listing).decode()
    yield "finish", MANIFEST, "600"


def _manifest(run: RunInfo) -> dict[str, str]:
    """A mark for each path, parents first: `d`, `l<target>` or `f <mode> <size> <time>`."""
    marks: dict[str, str] = {}

    def visit(name: str, follow: bool = False) -> None:
        path = os.path.join(run.run_dir, name)
        facts = os.stat(path, follow_symlinks=follow and os.path.exists(path))
        if stat.S_ISLNK(facts.st_mode):
            marks[name] = f"l{os.readlink(path)}"
        elif stat.S_ISREG(facts.st_mode):
            marks[name] = f"f {stat.S_IMODE(facts.st_mode):o} {facts.st_size} {facts.st_ctime_ns}"
        elif stat.S_ISDIR(facts.st_mode):
            marks[name] = "d"
            for child in sorted(os.listdir(path)):
                visit(f"{name}/{child}")

    for pattern in (*STANDARD_FOLDERS, *run.install_extras):
        for name in sorted(glob.glob(pattern.strip("/"), root_dir=run.run_dir, recursive=True)):
            parts = Path(name).parts
            if parts and parts[0] not in NEVER_SENT and ".." not in parts:
                marks.update({"/".join(parts[:depth]): "d" for depth in range(1, len(parts))})
                visit("/".join(parts), follow=True)
    return marks


@contextmanager
def _failing_as(link: Link, failure: str) -> Iterator[None]:
    try:
        yield
    except OperationFailed as error:
        raise InstallError(f"{link.host}: {failure}: {error.complaint}") from error
    except OSError as error:
        raise InstallError(f"cannot read {error.filename}: {error.strerror}") from error


@cache
def _service_names(key: str) -> list[str]:
    return [f".service/{name}" for name in (*SERVICE_FOLDERS, *_service_files(key))]


def _service_files(key: str) -> dict[str, str]:
    return {
        "run-key": f"{key}\n",
        "lib/status.sh": script("status.sh", "status_rare.sh"),
        # Before job.sh, which needs it.
        "lib/job_rare.sh": compact_script("job_rare.sh", "status_rare.sh"),
        "lib/job.sh": compact_script("plain.sh", "status.sh", "job.sh"),
        "lib/plain.sh": script("plain.sh"),
        "lib/census.sh": script("census.sh"),
        "lib/grant.sh": script("grant.sh"),
        "lib/rose.sh": compact_script("rose.sh"),
        "guard/rose": script("rose_guard.sh"),
        "bin/cylc": script("cylc.sh"),
    }


def _scheduler_settings(run: RunInfo) -> str:
    """Weir runs as the scheduler does, whatever the job has done to its environment."""
    steps = [_restore(name) for name in ("PYTHONPATH", "PYTHONHOME")]
    root = run.run_dir.removesuffix(f"/{run.workflow_id}")
    steps.append(f"export WEIR_RUN_ROOT={quote(root)}")
    steps.append(f'WEIR_CALLED_AS=cylc exec {join(run.weir_command)} "$@"')
    body = "".join(f"    {step}\n" for step in steps)
    program = f"scheduler_program={join(run.weir_command[:1])}"
    return f"scheduler_boot={boot_id()}\n{program}\nbecome_weir() {{\n{body}}}\n"


def _own_program(command: Iterable[str]) -> str:
    """Without the job's PYTHONPATH, where modules may have the names of Weir's."""
    return f'#!/bin/bash -p\n{_restore("PYTHONPATH")}\nexec {join(command)} "$@"\n'


def _restore(name: str) -> str:
    return f"export {name}={quote(os.environ[name])}" if name in os.environ else f"unset {name}"
