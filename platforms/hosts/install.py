"""Put in a run directory what jobs need: Weir's bash, and on other hosts the workflow's files."""

from __future__ import annotations

import asyncio
import base64
import glob
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from shlex import join, quote

from platforms.hosts.background import boot_id
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link
from platforms.model import Platform, RunInfo
from platforms.shell import script

STANDARD_FOLDERS = ("ana", "app", "bin", "etc", "lib")
NEVER_SENT = {".service", "log", "share", "work"}
SERVICE_FOLDERS = ("bells", "bin", "guard", "lib", "pipes", "relay")
# Parents before children.
LINKED_FOLDERS = ("run", "log", "log/job", "share", "share/cycle", "work")
CHUNK_BYTES = 3 * 65_536
BATCH_BYTES = 262_144
ISODATETIME = "import sys; from metomi.isodatetime.main import main; sys.exit(main())"


class InstallError(HostError):
    pass


def set_up_own_run_dir(run: RunInfo) -> str:
    """Returns the run's key, which tells it from any other run with its ID. Raises OSError."""
    service = Path(run.run_dir, ".service")
    for name in SERVICE_FOLDERS:
        (service / name).mkdir(parents=True, exist_ok=True)
    python = join([sys.executable, "-P", "-c", ISODATETIME])
    key = read_run_key(run.run_dir) or os.urandom(16).hex()
    files = _service_files(key) | {
        "lib/scheduler.sh": _scheduler_settings(run),
        "bin/isodatetime": f'#!/bin/bash\n{_restore("PYTHONPATH")}\nexec {python} "$@"\n',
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


def read_run_key(run_dir: str) -> str | None:
    try:
        return Path(run_dir, ".service", "run-key").read_text().strip() or None
    except FileNotFoundError:
        return None


def run_dir_on(platform: Platform, run: RunInfo, home: str) -> str:
    if platform.install_target == "localhost":
        return run.run_dir
    return f"{home}/weir-run/{run.workflow_id}"


async def set_up_run_dir(
    link: Link, platform: Platform, run: RunInfo, run_dir: str, key: str
) -> bool:
    """Returns whether the host turns out to see the scheduler's own run directory."""
    service = f"{run_dir}/.service"
    found, own = await link.ask(
        f'slurp {quote(service)}/run-key; field "$text"\n'
        f'slurp {quote(service)}/lib/scheduler.sh; field "$text"'
    )
    found = found.strip()
    if found == key.encode() and own:
        return True
    if platform.install_target == "localhost":
        raise InstallError(
            f"it does not see {run_dir}; give platform {platform.name} an install target of its own"
        )
    if found and found != key.encode():
        raise InstallError(f"{run_dir} belongs to another run; remove it, or use another run name")
    steps = ["set -eu"]
    for name in LINKED_FOLDERS:
        if root := platform.symlink_dirs.get(name):
            suffix = "" if name == "run" else f"/{name}"
            root = root.replace("~", "$HOME", 1) if root.startswith("~/") else root
            steps += [
                f'link={quote(run_dir + suffix)} root="{root}"',
                f"target=$root/{quote(f'weir-run/{run.workflow_id}{suffix}')}",
                'if [[ ! -e $link ]]; then mkdir -p "$target" "${link%/*}"; fi',
                '[[ -e $link ]] || ln -sn "$target" "$link"',
            ]
    steps += [
        join(["mkdir", "-p", *(f"{service}/{name}" for name in SERVICE_FOLDERS)]),
        join(["chmod", "700", service]),
        join(["cd", service]),
    ]
    for name, text in _service_files(key).items():
        steps.append(
            f"printf %s {quote(text)} >{name}.$$; chmod 700 {name}.$$; mv {name}.$$ {name}"
        )
    await _must(link, steps, f"cannot set up {run_dir}")
    return False


async def send_workflow_files(link: Link, run: RunInfo, run_dir: str) -> None:
    """Send what has changed since the manifest on the host was written; delete what has gone."""
    start = ["set -e", join(["cd", run_dir])]
    failure = f"cannot install the workflow's files in {run_dir}"
    listing = await link.run(f"base64 <{quote(run_dir)}/.service/manifest")
    words = os.fsdecode(base64.b64decode(listing.stdout)).split("\0")
    there = dict(zip(words[::2], words[1::2], strict=False))
    try:
        here = await asyncio.to_thread(_manifest, run)
        steps = [
            join(["rm", "-rf", f"./{name}"])
            for name in there
            if name not in here or here[name][0] != there[name][0]
            if there[name] != "d"
        ]
        steps += [
            f"rmdir ./{quote(name)} 2>/dev/null || true"
            for name in sorted(there, reverse=True)
            if there[name] == "d" and here.get(name) != "d"
        ]
        size = 0
        for name, mark in here.items():
            if there.get(name) == mark:
                continue
            if mark == "d":
                steps.append(join(["mkdir", "-p", f"./{name}"]))
                continue
            if mark[0] == "l":
                steps.append(join(["ln", "-sfn", "--", mark[1:], f"./{name}"]))
                continue
            draft = quote(f"./{name}.weir-new")
            steps.append(f": >{draft}")
            with open(Path(run.run_dir, name), "rb") as file:
                while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
                    steps.append(f"{decoding(chunk)} >>{draft}")
                    size += len(chunk) + 2_000
                    if size > BATCH_BYTES:
                        await _must(link, start + steps, failure)
                        steps, size = [], 0
            steps.append(f"chmod {mark.split()[1]} {draft}; mv -f {draft} ./{quote(name)}")
    except OSError as error:
        raise InstallError(f"cannot read {error.filename}: {error.strerror}") from error
    manifest = os.fsencode("".join(f"{name}\0{mark}\0" for name, mark in here.items()))
    steps.append(f"{decoding(manifest)} >.service/manifest.new")
    await _must(link, [*start, *steps, "mv .service/manifest.new .service/manifest"], failure)


def decoding(data: bytes) -> str:
    """Bash that prints the bytes."""
    return f"printf %s '{base64.b64encode(data).decode()}' | base64 -d"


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


async def _must(link: Link, steps: list[str], failure: str) -> None:
    reply = await link.run("\n".join(steps))
    if reply.status:
        raise InstallError(f"{failure}: {reply.complaint}")


def _service_files(key: str) -> dict[str, str]:
    return {
        "run-key": f"{key}\n",
        "lib/status.sh": script("status.sh"),
        "lib/job.sh": _without_comments(script("status.sh", "job.sh")),
        "lib/grant.sh": script("grant.sh"),
        "lib/rose.sh": _without_comments(script("rose.sh")),
        "guard/rose": script("rose_guard.sh"),
        "bin/cylc": script("cylc.sh"),
    }


def _without_comments(text: str) -> str:
    """Every job parses this text."""
    lines = (line.lstrip() for line in text.splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))


def _scheduler_settings(run: RunInfo) -> str:
    """Weir runs as the scheduler does, whatever the job has done to its environment."""
    steps = [_restore(name) for name in ("PYTHONPATH", "PYTHONHOME", "WEIR_RUN_ROOT")]
    steps.append(f'WEIR_CALLED_AS=cylc exec {join(run.weir_command)} "$@"')
    body = "".join(f"    {step}\n" for step in steps)
    return f"scheduler_boot={boot_id()}\nbecome_weir() {{\n{body}}}\n"


def _restore(name: str) -> str:
    return f"export {name}={quote(os.environ[name])}" if name in os.environ else f"unset {name}"
