"""What this machine has to offer as the node of `localhost`."""

from __future__ import annotations

import os
from pathlib import Path

from platforms.model import Resources


def is_confined() -> bool:
    """Whether this process belongs to a placed job, and so sees only that job's share."""
    return "WEIR_CORES" in os.environ


def capacity() -> Resources:
    return Resources(cores=len(cores()), gpus=len(gpus()), memory_bytes=memory_bytes())


def cores() -> tuple[int, ...]:
    """The ids that this process may run on, which a container or `taskset` narrows."""
    return tuple(sorted(os.sched_getaffinity(0)))


def memory_bytes(limit_file: Path = Path("/sys/fs/cgroup/memory.max")) -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    try:
        return min(physical, int(limit_file.read_text()))
    except (OSError, ValueError):
        return physical


def gpus(devices: Path = Path("/dev")) -> tuple[int, ...]:
    """NVIDIA devices as CUDA numbers them: from 0, whatever their device files are called."""
    found = range(sum(path.name[6:].isdigit() for path in devices.glob("nvidia*")))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    # UUIDs cannot be matched with numbers without the driver's library.
    if visible is None or "GPU-" in visible:
        return tuple(found)
    allowed = visible.replace(" ", "").split(",")
    return tuple(gpu for gpu in found if str(gpu) in allowed)
