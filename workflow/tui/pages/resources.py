"""The nodes that Weir places jobs on, by partition, and who holds them. It needs no scheduler."""

from __future__ import annotations

from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from platforms.resources.wording import size as size_text
from platforms.wording import counted, first_few
from workflow.tui import look
from workflow.tui.background import Lookup
from workflow.tui.desk import Desk
from workflow.tui.dialogs import Prompt
from workflow.tui.keys import Key, Keys
from workflow.tui.messages import Message
from workflow.tui.pages.page import ListPage, Side, Size, notice
from workflow.tui.scrolling import Frame
from workflow.tui.text import Line, Span, fit
from workflow.tui.worker import Worker

if TYPE_CHECKING:
    from platforms.resources.admin import Change, View

Node = dict[str, Any]
_STATES = {
    "free": ("○", "green"),
    "allocated": ("●", "bright_blue"),
    "drained": ("‖", "yellow"),
    "removed": ("-", look.FAINT),
}
_MOST_LISTED = 200


class _Entry(NamedTuple):
    """A partition and its nodes, or one node of it."""

    partition: str
    node: str | None
    nodes: list[Node]

    @property
    def name(self) -> str:
        return self.node or self.partition

    @property
    def hosts(self) -> str:
        from platforms.resources.hostlist import fold

        return fold(node["node"] for node in self.nodes)


class ResourcesPage(ListPage):
    has_side = True

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._worker = Worker()
        self._lookup: Lookup[View] = Lookup(desk.post, every=1.0)
        self._view: View | None = None
        self._entries: list[_Entry] = []
        self._index = 0

    def header(self, width: int) -> list[Line]:
        view = self._view
        lines: list[Line] = [[(" Weir", "bold")]]
        if view:
            lines = [[*lines[0], ("  ", ""), *_tally(view.nodes, words=True)]]
            lines += [
                [(f" double booking: {text}", "bold red")] for text in view.double_bookings[:1]
            ]
        return lines

    def title(self) -> Line:
        return [("Resources", "bold"), *self.search_title()]

    def place(self) -> tuple[int, int]:
        return self._index, len(self._entries)

    def select(self, index: int) -> None:
        self._index = index

    def draw(self, size: Size) -> Frame:
        view = self._lookup.get("nodes", partial(self._worker.call, "resources"))
        if view is not self._view:
            self._view = view
            self._arrange()
        if not self._entries:
            return notice(self._lookup.error or ("No node matches." if view else "Reading…"))
        longest = max(len(entry.name) for entry in self._entries)
        line_at = partial(self._line, min(longest + 4, size[0] // 2))
        return self.window.draw(line_at, len(self._entries), self._index, size, None)

    def side(self, size: Size) -> Side:
        if not self._entries or not self._view:
            return Side("", ())
        entry = self._entries[self._index]
        return Side(entry.name, _describe(entry, self._view))

    def keys(self) -> Keys:
        own = [
            self.search_key("part of a node's, partition's or job's name, or a state"),
            Key("d", "drain", self._ask_to_drain, "drain"),
            Key("u", "undrain", self._undrain, "undrain"),
        ]
        return {"Resources": own, "Move": self.movement_keys()}

    def set_search(self, text: str) -> None:
        super().set_search(text)
        self._arrange()

    def close(self) -> None:
        self._worker.close()

    def _arrange(self) -> None:
        selected = self._entries[self._index][:2] if self._entries else None
        partitions: dict[str, list[Node]] = {}
        for node in self._view.nodes if self._view else ():
            for name in [f"{node['platform']}/{p}" for p in node["partitions"]] or [
                node["platform"]
            ]:
                words = " ".join([name, node["node"], node["state"], *node["jobs"]])
                if self.search.lower() in words.lower():
                    partitions.setdefault(name, []).append(node)
        self._entries = []
        for name, nodes in partitions.items():
            self._entries.append(_Entry(name, None, nodes))
            self._entries += [_Entry(name, node["node"], [node]) for node in nodes]
        places = (at for at, entry in enumerate(self._entries) if entry[:2] == selected)
        self._index = next(places, 0)

    def _line(self, column: int, index: int) -> Line:
        entry = self._entries[index]
        free, cores = _free(entry.nodes, "cores")
        if entry.node:
            mark, style = _STATES[state := entry.nodes[0]["state"]]
            name, states = (f"   {entry.node}", ""), [(f"{mark} {state}", style)]
        else:
            name, states = (f" {entry.partition}", "bold"), _tally(entry.nodes)
            states = [("■ stopped", "yellow")] if _is_stopped(entry) else states
        used = [
            *look.bar(cores - free, cores, 10, "bright_blue"),
            (f" {cores - free}/{cores} cores", ""),
        ]
        free, gpus = _free(entry.nodes, "gpus")
        used += [(f"  {gpus - free}/{gpus} GPUs", "")] if gpus else []
        return [*fit([name], column), (" ", ""), *fit(states, 18), *used]

    def _ask_to_drain(self) -> None:
        if self._entries:
            entry = self._entries[self._index]
            hint = "no new jobs go there; running ones finish · Enter drains, Esc cancels"
            drain = partial(self._change, "drain", entry)
            self.desk.prompt = Prompt(f"drain {entry.hosts}, because:", hint, drain)

    def _undrain(self) -> None:
        if self._entries:
            self._change("undrain", self._entries[self._index])

    def _change(self, verb: str, entry: _Entry, *reason: str) -> None:
        def done(message: Message, change: Change) -> None:
            said = [f"{first_few(change.changed, 3)}: {verb}ed"] if change.changed else []
            said += [f"{first_few(change.unchanged, 3)}: unchanged"] if change.unchanged else []
            self.desk.messages.end(message, "done" if change.changed else "unchanged", *said)
            self._lookup.expire()

        def work() -> Change:
            # Its own process, so that leaving the page does not cut it short.
            with closing(Worker()) as worker:
                change: Change = worker.call(verb, entry.hosts, *reason)
            return change

        self.desk.perform(f"{verb} {entry.hosts}", work, done)


def _free(nodes: list[Node], what: str) -> tuple[int, int]:
    return sum(node[f"free_{what}"] for node in nodes), sum(node[what] for node in nodes)


def _tally(nodes: list[Node], words: bool = False) -> list[Span]:
    states = [node["state"] for node in nodes]
    return [
        (f"{mark} {states.count(state):,}{f' {state}' if words else ''}  ", style)
        for state, (mark, style) in _STATES.items()
        if state in states
    ]


def _is_stopped(entry: _Entry) -> bool:
    node = entry.nodes[0]
    return (
        node["platform_stopped"] or entry.partition.partition("/")[2] in node["stopped_partitions"]
    )


def _describe(entry: _Entry, view: View) -> list[Line]:
    nodes, platform = entry.nodes, entry.nodes[0]["platform"]
    lines: list[Line] = [_tally(nodes, words=True)]
    for what, label in (("cores", "cores"), ("gpus", "GPUs"), ("memory", "memory")):
        if (amounts := _free(nodes, what))[1]:
            free, total = map(size_text if what == "memory" else str, amounts)
            lines.append(look.fact(label, f"{free} free of {total}"))
    if _is_stopped(entry):
        name = platform if nodes[0]["platform_stopped"] else entry.partition
        lines.append(look.fact("stopped", f"`weir partition start {name}` resumes it", "yellow"))
    if waiting := view.waiting.get(platform):
        lines.append(look.fact("waiting", f"{counted(waiting, 'request')} for {platform}"))
    if machine := view.elsewhere.get(platform):
        lines.append(
            look.fact("in use", f"from {machine}, where its jobs and drains show", "yellow")
        )
    for node in [node for node in nodes if node["reason"] is not None][:_MOST_LISTED]:
        deadline = (
            f"; jobs are killed at {look.clock(node['deadline'])}" if node["deadline"] else ""
        )
        reason = f"{node['node']}: {node['reason'] or 'no reason given'}{deadline}"
        lines.append(look.fact("drained", reason, "yellow"))
    orphans = {job for node in nodes for job in node["orphans"]}
    if jobs := list(dict.fromkeys(job for node in nodes for job in node["jobs"])):
        lines += [[], look.heading(f"Jobs ({len(jobs):,})")]
    for job in jobs[:_MOST_LISTED]:
        lines.append([(job, ""), ("  its scheduler is not running" * (job in orphans), "yellow")])
    return lines
