"""A valid definition from a seed.

Tasks and families have ranks, and an arrow within a cycle leads up the ranks, so no graph is
circular. Each has one way to write its outputs, so none is both required and optional.
"""

import re
from dataclasses import dataclass, field
from itertools import product
from random import Random

from tools.differential.timelines import random_timeline

_DEFAULT_RUNAHEAD = 4
_HEAD = """\
[scheduler]
    allow implicit tasks = True
    UTC mode = True
    [[events]]
        stall timeout = PT0S
        abort on stall timeout = True
"""


@dataclass(frozen=True)
class Case:
    text: str
    play_arguments: tuple[str, ...]
    # Pairs of a task's name and a parent's, where the task may start before that parent is done.
    alternatives: frozenset[tuple[str, str]] = field(repr=False)
    # The same, where the parent is at a fixed point, and so does not spawn the task.
    absolutes: frozenset[tuple[str, str]] = field(repr=False)
    points: tuple[str, ...] = field(repr=False)
    # The runahead limit lets through at least this many of them beyond the oldest.
    points_ahead: int = field(repr=False)


@dataclass
class _Node:
    """A task, or a family with its members."""

    name: str
    members: list[str]
    may_fail: bool
    # The custom output as the graph writes it, if there is one.
    custom: str | None

    @property
    def tasks(self) -> list[str]:
        return self.members or [self.name]

    @property
    def target(self) -> str:
        return self.name + ("?" if self.may_fail and not self.members else "")

    @property
    def alone(self) -> str:
        """On a line of its own, a bare family's members are required to succeed."""
        return f"{self.name}:succeed-all?" if self.may_fail and self.members else self.target


def generate(seed: int) -> Case:
    return _Generator(Random(seed)).case()


class _Generator:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.timeline = random_timeline(rng)
        self.looks_ahead = self.chance(0.3)
        self.nodes = [self.node(name) for name in "abcdefg"[: rng.randint(3, 7)]]
        self.points_ahead = _DEFAULT_RUNAHEAD
        self.placed: set[str] = set()
        self.looking_back: set[str] = set()
        self.alternatives: set[tuple[str, str]] = set()
        self.absolutes: set[tuple[str, str]] = set()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def case(self) -> Case:
        graph = self.graph()
        lines = ["[scheduling]", *_indented([*self.scheduling(), *graph])]
        lines += ["[runtime]", *_indented(self.runtime())]
        text = _HEAD + "\n".join(lines) + "\n"
        arguments = self.play_arguments()
        pairs = frozenset(self.alternatives), frozenset(self.absolutes)
        return Case(text, arguments, *pairs, self.timeline.points, self.points_ahead)

    def node(self, name: str) -> _Node:
        rng = self.rng
        members = [f"{name}{n}" for n in range(rng.randint(2, 3))] if self.chance(0.2) else []
        custom = rng.choice(["x", "x?"]) if not members and self.chance(0.25) else None
        return _Node(name.upper() if members else name, members, self.chance(0.35), custom)

    def graph(self) -> list[str]:
        rng, recurrences = self.rng, self.timeline.recurrences
        chosen = rng.sample(recurrences[1:], rng.randint(0, 2))
        if not chosen or self.chance(0.75):
            chosen.insert(0, recurrences[0])
        sections = {recurrence: self.arrows() for recurrence in chosen}
        # A task that is named only with an offset would have no points of its own.
        sections[chosen[0]] += [n.alone for n in self.nodes if n.name not in self.placed]
        if self.chance(0.3):
            sections[rng.choice(chosen)] += self.recovery()
        lines = []
        for recurrence, arrows in sections.items():
            lines += [f'{recurrence} = """', *_indented(arrows), '"""']
        return ["[[graph]]", *_indented(lines)]

    def arrows(self) -> list[str]:
        lines = []
        for _ in range(self.rng.randint(1, 4)):
            rank = self.rng.randrange(len(self.nodes))
            node = self.nodes[rank]
            self.placed.add(node.name)
            lines.append(f"{self.condition(rank, 2)} => {node.target}")
        return lines

    def condition(self, rank: int, depth: int) -> str:
        if depth == 0 or self.chance(0.55 if depth == 2 else 0.8):
            text = self.trigger(rank)
            if "-any" in text:
                self.note_alternatives(self.nodes[rank].tasks, text)
            return text
        terms = {self.condition(rank, depth - 1): None for _ in range(self.rng.randint(2, 3))}
        joint = self.rng.choice([" & ", " | "])
        text = joint.join(terms)
        if joint == " | ":
            self.note_alternatives(self.nodes[rank].tasks, text)
        return text if depth == 2 or len(terms) == 1 else f"({text})"

    def note_alternatives(self, tasks: list[str], condition: str) -> None:
        names = re.findall(r"(?:^|[ (])(\w+)", re.sub(r"\[.*?\]", "", condition))
        parents = [task for node in self.nodes if node.name in names for task in node.tasks]
        self.alternatives.update(product(tasks, parents))

    def trigger(self, rank: int) -> str:
        rng, timeline = self.rng, self.timeline
        step = rng.choices(timeline.steps, [6, 2, 1])[0]
        if rank == 0 or self.chance(0.3):
            # An arrow from the past may lead down the ranks, unless another can lead back.
            highest = rank if self.looks_ahead else len(self.nodes) - 1
            self.looking_back.add(self.nodes[rank].name)
            return self.output(self.nodes[rng.randint(0, highest)], f"[-{step}]")
        offsets = [""] * 7 + ["[^]"]
        if self.looks_ahead:
            offsets += [f"[+{step}]"] * 3 + [f"[{rng.choice(timeline.points)}]", f"[^+{step}]"]
        parent, offset = self.nodes[rng.randrange(rank)], rng.choice(offsets)
        if offset and not offset.startswith("[+"):
            self.absolutes.update(product(self.nodes[rank].tasks, parent.tasks))
        return self.output(parent, offset)

    def output(self, node: _Node, offset: str) -> str:
        rng = self.rng
        if not offset:
            self.placed.add(node.name)
        if node.members:
            outputs = ["succeed-{}?", "fail-{}?", "finish-{}"] if node.may_fail else ["succeed-{}"]
            output = rng.choice([*outputs, *outputs, "start-{}"])
            return f"{node.name}{offset}:{output.format(rng.choice(['all', 'any']))}"
        outputs = ["?", "?", ":fail?", ":finish"] if node.may_fail else [""] * 4
        outputs = [*outputs, *outputs, ":start", ":submit"]
        outputs += [f":{node.custom}"] * 5 if node.custom else []
        return node.name + offset + rng.choice(outputs)

    def recovery(self) -> list[str]:
        """A suicide trigger whose victim waits for the opposite output, so never races with it."""
        rng = self.rng
        cause, other = rng.sample([*self.nodes, _Node("p", [], False, None)], 2)
        check = _Node("check", [], True, None)
        self.nodes.append(check)
        needed, fatal = rng.sample(["check?", "check:fail?"], 2)
        victim = rng.choice(["mend", "mend", "MEND"])
        self.nodes.append(_Node(victim, ["m0", "m1"] if victim == "MEND" else [], False, None))
        lines = [f"{self.output(cause, '')} => check?", f"{fatal} => !{victim}"]
        also = f" & {self.output(rng.choice([cause, other]), '')}" if self.chance(0.7) else ""
        lines.append(f"{needed}{also} => {victim}")
        if "-any" in lines[0]:
            self.note_alternatives(["check"], lines[0])
        if "-any" in also:
            self.note_alternatives(self.nodes[-1].tasks, also)
        if victim == "mend" and self.chance(0.5):
            lines.append(f"mend | {fatal} => after")
        return lines

    def scheduling(self) -> list[str]:
        rng, timeline = self.rng, self.timeline
        lines = list(timeline.settings)
        if self.chance(0.5):
            limit, self.points_ahead = rng.choice(list(timeline.runahead_limits.items()))
            lines.append(f"runahead limit = {limit}")
        if self.chance(0.12):
            lines.append(f"stop after cycle point = {rng.choice(timeline.points[2:])}")
        # Cylc never starts a sequential task that also has a parent in an earlier cycle.
        if self.chance(0.25) and (name := rng.choice(self.nodes).name) not in self.looking_back:
            lines += ["[[special tasks]]", f"    sequential = {name}"]
        if self.chance(0.15):
            lines += ["[[queues]]", "    [[[default]]]", f"        limit = {rng.randint(2, 4)}"]
        return lines

    def runtime(self) -> list[str]:
        lines = ["[[root]]", "    [[[simulation]]]", "        default run length = PT0S"]
        for node in self.nodes:
            if node.members:
                lines.append(f"[[{node.name}]]")
            for task in node.tasks:
                lines += [f"[[{task}]]", *_indented(self.task_settings(node))]
        return lines

    def task_settings(self, node: _Node) -> list[str]:
        rng = self.rng
        lines = [f"inherit = {node.name}"] if node.members else []
        if self.chance(0.75 if node.may_fail else 0.12):
            if self.chance(0.35):
                lines.append(f"execution retry delays = {rng.randint(1, 2)}*PT0S")
            points = ", ".join(rng.sample(self.timeline.points, rng.randint(1, 2)))
            lines += [
                "[[[simulation]]]",
                f"    fail cycle points = {'all' if self.chance(0.15) else points}",
                f"    fail try 1 only = {self.chance(0.5)}",
            ]
        if node.custom:
            lines += ["[[[outputs]]]", "    x = the file is ready"]
        return lines

    def play_arguments(self) -> tuple[str, ...]:
        rng, points = self.rng, self.timeline.points
        arguments = []
        if self.chance(0.15):
            arguments.append(f"--start-cycle-point={rng.choice(points[1:3])}")
        if self.chance(0.1):
            arguments.append(f"--stop-cycle-point={rng.choice(points[2:])}")
        return tuple(arguments)


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
