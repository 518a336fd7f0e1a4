"""The ledger node by node, and its audit. Both read the grants, not placement's indexes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from itertools import combinations

from platforms.model import NodeShare
from platforms.resources.bits import mask_of
from platforms.resources.inventory import Hardware, InventoryNode
from platforms.resources.placement.book import Book
from platforms.resources.placement.placer import WHOLE_PLATFORM
from platforms.resources.placement.requests import ResourceRequest
from platforms.resources.views import NodeRow, NodeState

Holdings = list[tuple[ResourceRequest, NodeShare]]


def _holdings_by_node(book: Book) -> dict[str, Holdings]:
    holdings: dict[str, Holdings] = defaultdict(list)
    for _, request in sorted(book.requests.items()):
        for share in request.grant.shares if request.grant else ():
            holdings[share.node].append((request, share))
    return holdings


def node_rows(book: Book, live: Collection[str]) -> list[NodeRow]:
    holdings = _holdings_by_node(book)
    removed: dict[str, dict[str, InventoryNode]] = defaultdict(dict)
    for name, held in holdings.items():
        for request, share in held:
            if name not in book.placer(request.alloc.platform).supply.index:
                removed[request.alloc.platform][name] = InventoryNode(
                    name, share.address, Hardware(0)
                )
    return [
        _row(book, platform, node, holdings[node.name], live)
        for platform, placer in sorted(book.placers.items())
        for node in (*placer.inventory.nodes, *removed[platform].values())
    ]


def _row(
    book: Book, platform: str, node: InventoryNode, held: Holdings, live: Collection[str]
) -> NodeRow:
    placer, hardware, drain = book.placers[platform], node.hardware, book.drains.get(node.name)
    cores, gpus, memory = hardware[:3]
    for request, share in held:
        cores &= ~mask_of(share.cores)
        gpus &= ~mask_of(share.gpus)
        memory = max(memory - share.memory_bytes, 0)
        if request.alloc.resources.exclusive:
            cores = gpus = memory = 0
    present = node.name in placer.supply.index
    partitions = placer.inventory.partitions_of(hardware) if present else []
    state = NodeState.DRAINED if drain else NodeState.ALLOCATED if held else NodeState.FREE
    return {
        "platform": platform,
        "node": node.name,
        "state": state if present else NodeState.REMOVED,
        "partitions": partitions,
        "cores": hardware.cores.bit_count(),
        "free_cores": cores.bit_count(),
        "gpus": hardware.gpus.bit_count(),
        "free_gpus": gpus.bit_count(),
        "memory": hardware.memory_bytes,
        "free_memory": memory,
        "jobs": [request.label for request, _ in held],
        "orphans": [request.label for request, _ in held if request.run not in live],
        "reason": drain.reason if drain else None,
        "deadline": drain.deadline if drain else None,
        "platform_stopped": WHOLE_PLATFORM in placer.stops,
        "stopped_partitions": [name for name in partitions if name in placer.stops],
    }


def double_bookings(book: Book) -> list[str]:
    """Memory is not audited: a node may rightly shrink below what its jobs hold."""
    faults = []
    for node, held in _holdings_by_node(book).items():
        for (first, one), (second, other) in combinations(held, 2):
            shared = [f"core {core}" for core in sorted({*one.cores} & {*other.cores})]
            shared += [f"GPU {gpu}" for gpu in sorted({*one.gpus} & {*other.gpus})]
            if not shared and (first.alloc.resources.exclusive or second.alloc.resources.exclusive):
                shared = ["an exclusive node"]
            if shared:
                faults.append(f"{node}: {first.label} and {second.label} share {', '.join(shared)}")
    return faults
