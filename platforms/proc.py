"""What /proc says of this machine and its processes.

psutil gives a start as a time of day, which moves when the clock is set, so it is not used.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

MOUNTS = Path("/proc/self/mounts")
READ_BYTES = 65_536
UNKNOWN_BOOT = "unknown"


class Stat(NamedTuple):
    alive: bool
    parent: int
    group: int
    session: int
    threads: int
    # Since the boot. With the process ID, it names one process.
    start_ticks: str


def boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return UNKNOWN_BOOT


def memory_kills() -> int:
    """How many processes the kernel has ended for lack of memory, since the boot."""
    try:
        return int(Path("/proc/vmstat").read_text().partition("oom_kill ")[2].split()[0])
    except (OSError, IndexError, ValueError):
        return 0


def all_pids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdecimal()}


def stat(pid: int) -> Stat | None:
    fields = _read(pid, "stat").rpartition(b") ")[2].split()
    if not fields:
        return None
    threads = int(fields[17])
    # A process whose first thread has ended shows as a zombie while its others run.
    alive = fields[0] not in b"ZX" or threads > 1
    return Stat(alive, int(fields[1]), int(fields[2]), int(fields[3]), threads, fields[19].decode())


def start_ticks(pid: int) -> str:
    found = stat(pid)
    return found.start_ticks if found else "0"


def open_children(pid: int) -> int:
    """The list of those of its first thread, which is the one that adopts. Raises OSError."""
    return os.open(f"/proc/{pid}/task/{pid}/children", os.O_RDONLY)


def user(pid: int) -> int | None:
    try:
        return os.stat(f"/proc/{pid}").st_uid
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None


def arguments(pid: int) -> list[str]:
    return os.fsdecode(_read(pid, "cmdline")).split("\0")[:-1]


def variable(pid: int, name: str) -> str:
    """Its value when the process began its program; empty if that cannot be read."""
    found = (b"\0" + _read(pid, "environ")).partition(f"\0{name}=".encode())[2]
    return os.fsdecode(found.partition(b"\0")[0])


def lock_limit(pid: int) -> int:
    """Its soft limit on file locks, or 0 for none. `prlimit` is refused for a setuid program."""
    words = _read(pid, "limits").partition(b"Max file locks")[2].split(maxsplit=1)
    return int(words[0]) if words and words[0].isdigit() else 0


def own_descriptors() -> list[int]:
    return [int(name) for name in os.listdir("/proc/self/fd")]


@contextmanager
def short_path(path: str | os.PathLike[str]) -> Iterator[str]:
    """Another name for a file, which fits the 107 bytes of a socket's address."""
    folder, name = os.path.split(path)
    descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{name}"
    finally:
        os.close(descriptor)


def spare_threads() -> int:
    """How many more the kernel allows. Raises OSError or ValueError."""
    in_use = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    limits = (Path("/proc/sys/kernel", name).read_text() for name in ("pid_max", "threads-max"))
    return min(map(int, limits)) - in_use


def control_groups() -> Iterator[Path]:
    """The folders of those that may limit this process's children."""
    for line in os.fsdecode(_read(os.getpid(), "cgroup")).splitlines():
        _, controller, path = line.split(":", 2)
        if controller in ("", "pids"):
            for group in (Path(path), *Path(path).parents):
                yield Path(f"/sys/fs/cgroup/{controller}{group}")


def _read(pid: int, name: str) -> bytes:
    try:
        # A file object would make three more system calls, and a census reads thousands.
        descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
        try:
            return b"".join(iter(lambda: os.read(descriptor, READ_BYTES), b""))
        finally:
            os.close(descriptor)
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""
