"""Why a request waits, read from the same masks that placement decides by."""

from __future__ import annotations

import math

from platforms.model import BlockKind
from platforms.resources import hostlist
from platforms.resources.bits import members
from platforms.resources.inventory import Policy
from platforms.resources.placement.placer import WHOLE_PLATFORM, Placer
from platforms.resources.placement.requests import ResourceRequest
from platforms.resources.placement.supply import demand
from platforms.resources.wording import needs
from platforms.wording import counted

_SHORTAGES = ("full (cores)", "full (GPUs)", "full (memory)", "not idle")
_MOST_NAMES = 5


def explain(placer: Placer, request: ResourceRequest, now: float) -> tuple[BlockKind, str]:
    """The kind and text of the reason, once placement has nothing more to start."""
    resources, inventory = request.alloc.resources, placer.inventory
    if never := inventory.why_never(resources):
        return BlockKind.UNSATISFIABLE, never
    suitable = inventory.suitable(resources)
    stopped = suitable & placer.stopped(resources)
    if (suitable & ~stopped).bit_count() < resources.nodes:
        return BlockKind.PARTITION_STOPPED, _describe_stop(placer, request, stopped)

    counts = inventory.describe_unsuitable(resources)
    if stopped:
        counts.append(f"{stopped.bit_count()} in stopped partitions")
    if drained := suitable & ~stopped & placer.drained:
        counts.append(f"{drained.bit_count()} drained")
    free = in_service = suitable & ~stopped & ~drained
    for dimension, amount in enumerate(demand(resources)):
        if short := free & ~placer.supply.with_at_least(dimension, amount):
            counts.append(f"{short.bit_count()} {_SHORTAGES[dimension]}")
            free &= ~short
    total = counted(len(inventory.nodes), "node")
    counts.append(f"{free.bit_count()} with room")
    text = f"{needs(resources)}; {inventory.platform} has {total}: {', '.join(counts)}"
    if not placer.usable(resources):
        return BlockKind.DRAINED, f"{text}; {_describe_drains(placer, drained)}"
    if free.bit_count() >= resources.nodes:
        return BlockKind.RESOURCES, f"{text}; {_describe_precedence(placer, request, free, now)}"
    return BlockKind.RESOURCES, f"{text}; held by {_describe_holders(placer, in_service & ~free)}"


def _describe_stop(placer: Placer, request: ResourceRequest, stopped: int) -> str:
    inventory, partition = placer.inventory, request.alloc.resources.partition
    if WHOLE_PLATFORM in placer.stops:
        names = [inventory.platform]
    else:
        closing = {
            name
            for kind, mask in inventory.kinds.items()
            if mask & stopped
            for name in inventory.partitions_of(kind)
        }
        names = [
            f"{inventory.platform}/{n}" for n in ([partition] if partition else sorted(closing))
        ]
    return f"placement is stopped on {', '.join(names)}; run: weir partition start {names[0]}"


def _describe_drains(placer: Placer, drained: int) -> str:
    names = [placer.inventory.nodes[index].name for index in members(drained)]
    reasons = dict.fromkeys(filter(None, (placer.drains[name].reason for name in names)))
    why = f" ({'; '.join(list(reasons)[:_MOST_NAMES])})" if reasons else ""
    folded = hostlist.fold(names)
    return f"drained: {folded}{why}; run: weir undrain '{folded}'"


def _describe_holders(placer: Placer, full: int) -> str:
    labels: dict[str, None] = {}
    for index in members(full):
        for holder in placer.supply.holders_by_node[index].values():
            if len(labels) == _MOST_NAMES and holder.label not in labels:
                return f"{', '.join(labels)} and others (see: weir resources)"
            labels[holder.label] = None
    return ", ".join(labels)


def _describe_precedence(placer: Placer, request: ResourceRequest, free: int, now: float) -> str:
    heads = placer.queue.heads
    if placer.inventory.policy == Policy.FIFO:
        ahead = next((h for h in heads if placer.usable(h.alloc.resources) & free), request)
        return f"{ahead.label} is ahead of it, and the policy is fifo"
    first = next((head for head in heads if placer.usable(head.alloc.resources)), request)
    start = placer.reserve(first).start
    if start == math.inf:
        why = "which waits for a job that has no execution time limit"
    elif request.alloc.time_limit_seconds:
        why = f"which starts within {max(start - now, 0):.0f} s, before this job's time limit ends"
    else:
        why = "and without an execution time limit this job could delay it"
    return f"the room is reserved for {first.label}, {why}"
