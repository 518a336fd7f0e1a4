"""What a platform has, and which of its nodes could ever serve a request.

Sets of nodes are masks over their positions in `Inventory.nodes`.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from platforms.model import Platform, Resources
from platforms.resources import allocation_size, detect, hostlist
from platforms.resources.bits import mask_of
from platforms.resources.errors import LedgerError
from platforms.resources.wording import needs, size
from platforms.settings import NodeGroupSettings
from platforms.wording import counted

# For each node. Ids are bits, so a mistyped number could otherwise fill the memory.
MAX_CORES, MAX_GPUS = 65_536, 1_024
_ADDRESS = re.compile(r"[\w:][\w.:@%-]*")


class Policy(StrEnum):
    # A short job may pass one that waits, if it cannot delay it.
    BACKFILL = "backfill"
    FIFO = "fifo"


class Hardware(NamedTuple):
    # Masks of ids.
    cores: int
    gpus: int = 0
    memory_bytes: int = 0
    properties: tuple[str, ...] = ()


class InventoryNode(NamedTuple):
    name: str
    address: str
    hardware: Hardware


@dataclass(frozen=True)
class Inventory:
    platform: str
    nodes: tuple[InventoryNode, ...] = ()
    # The properties that make a node a member.
    partitions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    policy: Policy = Policy.BACKFILL
    prolog: str = ""
    epilog: str = ""

    def to_json(self) -> str:
        nodes = [
            (name, address, hex(cores), hex(gpus), memory, properties)
            for name, address, (cores, gpus, memory, properties) in self.nodes
        ]
        return json.dumps([nodes, self.partitions, self.policy, self.prolog, self.epilog])

    @classmethod
    def from_json(cls, platform: str, text: str) -> Inventory:
        rows, partitions, policy, prolog, epilog = json.loads(text)
        nodes = tuple(
            InventoryNode(
                name, address, Hardware(int(cores, 16), int(gpus, 16), memory, tuple(properties))
            )
            for name, address, cores, gpus, memory, properties in rows
        )
        required = {name: tuple(properties) for name, properties in partitions.items()}
        return cls(platform, nodes, required, Policy(policy), prolog, epilog)

    @cached_property
    def is_shared(self) -> bool:
        """Whether a scheduler on another machine would mean the same nodes."""
        return any(node.name != "localhost" for node in self.nodes)

    @cached_property
    def kinds(self) -> dict[Hardware, int]:
        kinds: dict[Hardware, int] = defaultdict(int)
        for index, node in enumerate(self.nodes):
            kinds[node.hardware] |= 1 << index
        return kinds

    def partitions_of(self, hardware: Hardware) -> list[str]:
        has = set(hardware.properties)
        return [name for name, required in self.partitions.items() if has.issuperset(required)]

    def suitable(self, resources: Resources) -> int:
        return sum(
            mask for kind, mask in self.kinds.items() if not self._why_unsuitable(kind, resources)
        )

    def describe_unsuitable(self, resources: Resources) -> list[str]:
        flaws: Counter[str] = Counter()
        for kind, mask in self.kinds.items():
            if flaw := self._why_unsuitable(kind, resources):
                flaws[flaw] += mask.bit_count()
        return [f"{count} unsuitable ({flaw})" for flaw, count in flaws.most_common()]

    def why_never(self, resources: Resources) -> str | None:
        if not self.nodes:
            return f"{needs(resources)}, but platform {self.platform} declares no nodes"
        if min(resources.nodes, resources.cores) < 1:
            return f"{needs(resources)}, but the least is 1 node with 1 core"
        if resources.partition and resources.partition not in self.partitions:
            known = ", ".join(self.partitions) or "none"
            return (
                f"cannot be placed: {self.platform} has no partition {resources.partition}; "
                f"it has {known}"
            )
        suitable = self.suitable(resources).bit_count()
        if suitable >= resources.nodes:
            return None
        counts = ", ".join([f"{suitable} suitable", *self.describe_unsuitable(resources)])
        total = counted(len(self.nodes), "node")
        return f"{needs(resources)}, which can never fit: {self.platform} has {total}, {counts}"

    def _why_unsuitable(self, kind: Hardware, resources: Resources) -> str | None:
        if resources.partition and resources.partition not in self.partitions_of(kind):
            return f"not in partition {resources.partition}"
        for name in resources.requires:
            if name not in kind.properties:
                return f"without property {name}"
        if kind.cores.bit_count() < resources.cores:
            return f"only {counted(kind.cores.bit_count(), 'core')}"
        if kind.gpus.bit_count() < resources.gpus:
            return f"only {counted(kind.gpus.bit_count(), 'GPU')}" if kind.gpus else "no GPUs"
        if kind.memory_bytes < resources.memory_bytes:
            memory = kind.memory_bytes
            return f"only {size(memory)} of memory" if memory else "no memory declared"
        return None


def is_placed(platform: Platform) -> bool:
    """Whether the ledger, and not a batch system or nobody, places this platform's jobs."""
    return bool(platform.config.nodes or platform.config.allocations) or (
        platform.name == "localhost" and platform.job_runner in ("background", "at")
    )


def why_never(
    platform: Platform,
    resources: Resources,
    capacity: Resources | None = None,
    time_limit_seconds: float | None = None,
) -> str | None:
    """Why no configured nodes could ever meet the request; None if some could, or on a cluster.

    Given this machine's `capacity`, it does not look at the machine.
    """
    if platform.config.allocations:
        return allocation_size.why_never(platform, resources, time_limit_seconds)
    local = None
    if capacity:
        local = Hardware((1 << capacity.cores) - 1, (1 << capacity.gpus) - 1, capacity.memory_bytes)
    try:
        return read_inventory(platform, local).why_never(resources) if is_placed(platform) else None
    except LedgerError as error:
        return str(error)


def read_inventory(platform: Platform, local: Hardware | None = None) -> Inventory:
    """For a platform of allocations, the most that they can come to, for a simulation."""
    settings = platform.config
    nodes: dict[str, InventoryNode] = {}
    groups = settings.nodes
    if each := settings.allocations:
        hosts = f"allocated[1-{each.nodes * each.limit}]"
        groups = {"allocations": NodeGroupSettings(hosts, None, each.cores, each.gpus, each.memory)}
    for group, values in groups.items():
        where = f"[platforms][{platform.name}][nodes][{group}]"
        hardware, address = _declared_hardware(values, where), values.address
        if address and not _ADDRESS.fullmatch(address):
            raise LedgerError(f"{where}address: {address!r} is not a host")
        for name in hostlist.expand(values.hosts or group):
            if name in nodes:
                raise LedgerError(f"platform {platform.name} declares node {name} twice")
            nodes[name] = InventoryNode(name, address or name, hardware)
    if not nodes:
        hardware = local or Hardware(
            mask_of(detect.cores()), mask_of(detect.gpus()), detect.memory_bytes()
        )
        nodes["localhost"] = InventoryNode("localhost", "localhost", hardware)
    return Inventory(
        platform.name,
        tuple(nodes.values()),
        dict(settings.partitions),
        Policy(settings.policy),
        settings.prolog,
        settings.epilog,
    )


def _declared_hardware(values: NodeGroupSettings, where: str) -> Hardware:
    cores, gpus = values.cores, values.gpus
    for name, count, most in (("cores", cores, MAX_CORES), ("gpus", gpus, MAX_GPUS)):
        if count > most:
            raise LedgerError(f"{where}{name}: {count} is over the limit of {most} a node")
    memory, properties = values.memory or 0, values.properties
    return Hardware((1 << cores) - 1, (1 << gpus) - 1, memory, properties)
