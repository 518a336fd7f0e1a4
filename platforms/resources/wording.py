"""Amounts as people read them."""

from __future__ import annotations

from platforms.model import Resources
from platforms.wording import counted


def size(amount_bytes: int) -> str:
    for power, unit in ((4, "T"), (3, "G"), (2, "M"), (1, "K")):
        if amount_bytes >= 1024**power:
            return f"{round(amount_bytes / 1024**power, 2):g}{unit}"
    return f"{amount_bytes}B"


def needs(resources: Resources) -> str:
    return f"needs {amounts(resources)}"


def amounts(resources: Resources) -> str:
    parts = [counted(resources.cores, "core")]
    if resources.gpus:
        parts.append(counted(resources.gpus, "GPU"))
    if resources.memory_bytes:
        parts.append(f"{size(resources.memory_bytes)} of memory")
    nodes = counted(resources.nodes, "exclusive node" if resources.exclusive else "node")
    return f"{nodes} with {', '.join(parts)}"
