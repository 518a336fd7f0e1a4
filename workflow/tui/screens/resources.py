"""The nodes that Weir places jobs on, by partition, and who holds them. It needs no scheduler."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from rich.text import Text

from workflow.client import Result
from workflow.client.live import nodes
from workflow.client.live.nodes import Cluster, Node, NodeState
from workflow.client.live.worker import WorkerProcess
from workflow.tui import look
from workflow.tui.keys import KeyGroup
from workflow.tui.lookup import Lookup
from workflow.tui.screens.page import FILTER_KEY, ListPage, Session, notice
from workflow.tui.scrolling import Frame
from workflow.tui.text import Line, fit, line
from workflow.tui.widgets import Question

_SIGNS = {
    NodeState.FREE: ("○", "green"),
    NodeState.ALLOCATED: ("●", "bright_blue"),
    NodeState.DRAINED: ("‖", "yellow"),
    NodeState.REMOVED: ("-", look.FAINT),
}
_MOST_LISTED = 200
# Allocations that have no nodes yet get a line of the header each.
_MOST_COMING = 3


class _Entry(NamedTuple):
    """A partition and its nodes, or one node of it."""

    partition: str
    node: str | None
    nodes: list[Node]

    @property
    def name(self) -> str:
        return self.node or self.partition

    @property
    def is_stopped(self) -> bool:
        return nodes.is_stopped(self.partition, self.nodes[0])


class ResourcesPage(ListPage):
    BINDINGS = [
        KeyGroup.RESOURCES.key("d", "drain", "drain", "drain"),
        KeyGroup.RESOURCES.key("u", "undrain", "undrain", "undrain"),
        FILTER_KEY,
    ]
    FILTER_HINT = "part of a node's, partition's or job's name, or a state"
    HAS_SIDE = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._reader = WorkerProcess()
        self._lookup: Lookup[Cluster] = Lookup(self, every=1.0)
        self._cluster: Cluster | None = None
        self._entries: list[_Entry] = []
        self._index = 0

    def on_unmount(self) -> None:
        self._reader.close()

    def header(self, width: int) -> list[Text]:
        if not self._cluster:
            return [look.heading(" Weir")]
        faults = self._cluster.double_bookings[:1]
        first = look.heading(" Weir  ") + _tally(self._cluster.nodes, words=True)
        coming = [each for each in self._cluster.allocations if not each.nodes][:_MOST_COMING]
        return [
            first,
            *(line((f" double booking: {text}", "bold red")) for text in faults),
            *(line((f" {each.workflow}: {each.summary}", "yellow")) for each in coming),
        ]

    def caption(self) -> Text:
        return look.heading("Resources") + self.filter_caption()

    def place(self) -> tuple[int, int]:
        return self._index, len(self._entries)

    def select(self, index: int) -> None:
        self._index = index

    def frame(self, width: int, height: int) -> Frame:
        cluster = self._lookup.get("nodes", partial(self._reader.call, nodes.read_cluster))
        if cluster is not self._cluster:
            self._cluster = cluster
            self._arrange()
        if not (entries := self._entries):
            return notice(self._lookup.error or ("No node matches." if cluster else "Reading…"))
        column = min(max(len(entry.name) for entry in entries) + 4, width // 2)
        return self.window.draw(
            lambda at: _line(entries[at], column), len(entries), self._index, (width, height), None
        )

    def side_content(self) -> tuple[str, Sequence[Line]]:
        if not self._entries or not self._cluster:
            return "", ()
        entry = self._entries[self._index]
        return entry.name, _describe(entry, self._cluster)

    def set_filter(self, text: str) -> None:
        super().set_filter(text)
        self._arrange()

    def action_drain(self) -> None:
        def drain(reason: str) -> None:
            self._change(f"drain {hosts}", partial(nodes.drain, hosts, reason))

        if hosts := self._selected_hosts():
            hint = "no new jobs go there; running ones finish · Enter drains, Esc cancels"
            self.prompt.ask(Question(f"drain {hosts}, because:", hint, drain))

    def action_undrain(self) -> None:
        if hosts := self._selected_hosts():
            self._change(f"undrain {hosts}", partial(nodes.undrain, hosts))

    def _selected_hosts(self) -> str:
        selected = self._entries[self._index].nodes if self._entries else ()
        return nodes.host_list(node.node for node in selected)

    def _change(self, action: str, change: Callable[[], Result]) -> None:
        async def command() -> Result:
            # Its own process, so that leaving the page does not cut it short.
            with closing(WorkerProcess()) as worker:
                result = await worker.call(change)
            self._lookup.cancel()
            return result

        self.session.reports.perform(action, command)

    def _arrange(self) -> None:
        selected = self._entries[self._index][:2] if self._entries else None
        partitions = nodes.by_partition(self._cluster.nodes if self._cluster else (), self.filter)
        self._entries = []
        for name, members in partitions.items():
            self._entries.append(_Entry(name, None, members))
            self._entries += [_Entry(name, node.node, [node]) for node in members]
        places = (at for at, entry in enumerate(self._entries) if entry[:2] == selected)
        self._index = next(places, 0)


def _amounts(members: list[Node]) -> dict[str, tuple[int, int]]:
    """What is free, and the total."""
    return {
        "cores": (sum(n.free_cores for n in members), sum(n.cores for n in members)),
        "GPUs": (sum(n.free_gpus for n in members), sum(n.gpus for n in members)),
        "memory": (sum(n.free_memory for n in members), sum(n.memory for n in members)),
    }


def _tally(members: list[Node], words: bool = False) -> Text:
    return look.tally(_SIGNS, Counter(node.state for node in members), words)


def _line(entry: _Entry, column: int) -> Text:
    if entry.node:
        mark, style = _SIGNS[state := entry.nodes[0].state]
        name, states = line(f"   {entry.node}"), line((f"{mark} {state}", style))
    else:
        name = look.heading(f" {entry.partition}")
        states = line(("■ stopped", "yellow")) if entry.is_stopped else _tally(entry.nodes)
    (free, cores), (free_gpus, gpus), _ = _amounts(entry.nodes).values()
    return line(
        *(fit(name, column), " ", fit(states, 18)),
        look.bar(cores - free, cores, 10, "bright_blue"),
        f" {cores - free}/{cores} cores",
        f"  {gpus - free_gpus}/{gpus} GPUs" if gpus else "",
    )


def _describe(entry: _Entry, cluster: Cluster) -> list[Line]:
    members, platform = entry.nodes, entry.nodes[0].platform
    lines: list[Line] = [_tally(members, words=True)]
    for label, amounts in _amounts(members).items():
        if amounts[1]:
            free, total = map(nodes.memory_text if label == "memory" else str, amounts)
            lines.append(look.fact(label, f"{free} free of {total}"))
    for each in cluster.allocations:
        if entry.partition == f"{each.platform}/allocation {each.runner_id}":
            lines += [look.fact("run", each.workflow), look.fact("slurm", each.summary)]
    if entry.is_stopped:
        name = platform if members[0].platform_stopped else entry.partition
        lines.append(look.fact("stopped", f"`weir partition start {name}` resumes it", "yellow"))
    if waiting := cluster.waiting.get(platform):
        lines.append(look.fact("waiting", f"{look.counted(waiting, 'request')} for {platform}"))
    if machine := cluster.elsewhere.get(platform):
        where = f"from {machine}, where its jobs and drains show"
        lines.append(look.fact("in use", where, "yellow"))
    for node in [node for node in members if node.reason is not None][:_MOST_LISTED]:
        deadline = f"; jobs are killed at {look.clock(node.deadline)}" if node.deadline else ""
        reason = f"{node.node}: {node.reason or 'no reason given'}{deadline}"
        lines.append(look.fact("drained", reason, "yellow"))
    orphans = {job for node in members for job in node.orphans}
    if jobs := list(dict.fromkeys(job for node in members for job in node.jobs)):
        lines += [line(), look.heading(f"Jobs ({len(jobs):,})")]
    for job in jobs[:_MOST_LISTED]:
        lines.append(line(job, ("  its scheduler is not running" * (job in orphans), "yellow")))
    return lines
