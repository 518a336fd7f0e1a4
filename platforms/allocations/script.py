"""An allocation's own job: its spec, and what it says of its nodes."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from shlex import quote

from ClusterShell.RangeSet import RangeSet

from platforms.allocations.record import AllocationRecord, job_of
from platforms.model import JobSpec, NodeShare, Resources, node_address
from platforms.resources import hostlist
from platforms.shell import script

POLLING_SECONDS = (60.0,)
# The job writes these in its folder, so they stay of one release for as long as it lasts.
FILES = {
    "keeper": "keeper.sh",
    "allocated.sh": "allocated.sh",
    "bin/srun": "srun.sh",
    "confine": "confine.sh",
}
_IDS = re.compile(r"\d+(-\d+)?(,\d+(-\d+)?)*")


def spec_of(record: AllocationRecord, executable_paths: Sequence[str]) -> JobSpec:
    size = record.settings
    lines = [f"PATH={quote(folder)}:$PATH" for folder in reversed(executable_paths)]
    lines += ['cd "$CYLC_TASK_LOG_DIR"', "mkdir -p bin"]
    lines += [f"printf %s {quote(script(source))} >{name}" for name, source in FILES.items()]
    lines += ["chmod +x bin/srun confine", "cd"]
    lines += [f"cores={size.cores} idle_seconds={math.ceil(size.idle_timeout)}"]
    return JobSpec(
        job_of(record),
        record.platform,
        {"script": "\n".join([*lines, script("allocation.sh")])},
        {},
        # With the second, SBATCH_NO_KILL in a profile cannot keep it going without a node.
        directives={"--no-requeue": "", "--no-kill": "off"},
        time_limit_seconds=size.time_limit,
        submission_polling_seconds=POLLING_SECONDS,
        execution_polling_seconds=POLLING_SECONDS,
        resources=Resources(size.nodes, size.cores, size.gpus, size.memory or 0),
        priority=record.priority,
    )


class Roll:
    """Gathers the messages of shell/allocation.sh about its nodes."""

    def __init__(self, record: AllocationRecord) -> None:
        self._record = record
        self._slurms_cores: dict[str, str] = {}
        self._shares: dict[str, NodeShare] = {}
        # The folder of each node's keeper.
        self.pipes: dict[str, str] = {}

    @property
    def nodes(self) -> list[NodeShare]:
        return [self._shares[name] for name in hostlist.expand(hostlist.fold(self._shares))]

    def note_cores(self, nodes: str, cores: str) -> None:
        self._slurms_cores |= dict.fromkeys(hostlist.expand(nodes), cores)

    def add(self, node: str, bound_to: str, gpus: str, pipes: str) -> None:
        """Where Slurm binds no process, its own numbers keep two allocations on a node apart."""
        size = self._record.settings
        self.pipes[node] = pipes
        self._shares[node] = NodeShare(
            node,
            node_address(node, self._record.number),
            _ids(size.cores, bound_to, self._slurms_cores.get(node, "")),
            _ids(size.gpus, gpus),
            size.memory or 0,
        )


def _ids(count: int, *lists: str) -> tuple[int, ...]:
    """From the first list that has enough, or else counted from 0."""
    for text in lists:
        ids = sorted(RangeSet(text).intiter()) if _IDS.fullmatch(text) else []
        if len(ids) >= count:
            return tuple(ids[:count])
    return tuple(range(count))
