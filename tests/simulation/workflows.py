"""Random valid workflows, kept as a model that can be edited, written out and reasoned about."""

from dataclasses import dataclass, field
from typing import NamedTuple

# 2030-01-01T00:00Z, which is both the first date-time point and the start of virtual time.
EPOCH = 1_893_456_000.0
SITE = """
[platforms]
    [[far]]
        hosts = far1, far2
    [[hpc]]
        hosts = login1, login2
        job runner = slurm
        max batch submit size = 3
        submission polling intervals = PT10S
        execution polling intervals = PT10S
    [[lab]]
        [[[nodes]]]
            [[[[rack]]]]
                hosts = node1
                cores = 3
[platform groups]
    [[either]]
        platforms = far, hpc
"""
PLATFORMS = ("localhost", "far", "hpc", "hpc", "either", "lab")
FAMILY, MEMBERS = "FAM", ("m1", "m2", "m3")
NAMES = ("a", "b", "c", FAMILY, "d", "e", "f")
MESSAGE = "made x"
# A setting, its chance, and its values.
SETTINGS = (
    ("execution retry delays = {}", 0.4, ("PT0S", "PT2S", "2*PT5S")),
    ("submission retry delays = {}", 0.5, ("PT0S", "2*PT3S")),
    ("priority = {}", 0.2, (3, 20)),
    ("run mode = {}", 0.08, ("skip",)),
    ("[[[events]]]\nhandlers = tell\nhandler events = {}", 0.2, ("failed, retry", "started, x")),
    ("[[[events]]]\n{} timeout = PT3S", 0.1, ("execution", "submission")),
    ("[[[simulation]]]\nfail cycle points = {}", 0.2, ("all",)),
)


class Term(NamedTuple):
    """One output of a task or a family, `offset` cycles away or, with None, at the first."""

    name: str
    output: str
    offset: int | None
    of_all: bool


class Line(NamedTuple):
    terms: tuple[Term, ...]
    either: bool
    target: str
    suicide: bool
    # Every so many cycles; 0 is only the first.
    every: int


@dataclass
class Node:
    may_fail: bool
    x_optional: bool
    every: int
    runtime: str = ""
    xtrigger: str = ""
    special: str = ""


@dataclass
class Workflow:
    dated: bool
    cycles: int = 1
    runahead: int = 1
    limits: tuple[int, int] = (0, 0)
    nodes: dict[str, Node] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)

    def label(self, cycle):
        return f"20300101T00{cycle - 1:02d}Z" if self.dated else str(cycle)

    def text(self):
        graph = {}
        for name, node in self.nodes.items():
            head = f"@{node.xtrigger} => " if node.xtrigger else ""
            graph.setdefault(node.every, []).append(head + self._alone(name))
        for line in self.lines:
            left = (" | " if line.either else " & ").join(map(self._term, line.terms))
            right = f"!{line.target}" if line.suicide else self._alone(line.target)
            graph.setdefault(line.every, []).append(f"{left} => {right}")
        text = ["[scheduler]", "UTC mode = True", "[[events]]", "stall handlers = tell"]
        text += ["restart timeout = PT1S", "[scheduling]"]
        text += [] if self.dated else ["cycling mode = integer"]
        text += [
            f"initial cycle point = {self.label(1)}",
            f"final cycle point = {self.label(self.cycles)}",
            f"runahead limit = P{self.runahead}",
            f"[[queues]]\n[[[default]]]\nlimit = {self.limits[0]}",
            f"[[[narrow]]]\nlimit = {self.limits[1]}",
            f"members = {', '.join(list(self.nodes)[::2])}",
            "[[xtriggers]]",
            "each = echo(%(point)s, succeed=True):PT3S",
            "once = echo(succeed=True):PT2S",
            "chain = echo(%(id)s, succeed=True, sequential=True):PT2S",
            "clock = wall_clock(-PT1M)" if self.dated else "",
            "[[special tasks]]",
            *(node.special.format(name) for name, node in self.nodes.items()),
            "[[graph]]",
        ]
        for every, lines in graph.items():
            text += [f'{self._interval(every) if every else "R1"} = """', *lines, '"""']
        text += ["[runtime]", "[[root]]", "[[[outputs]]]", f"x = {MESSAGE}"]
        for name, node in self.nodes.items():
            text += [f"[[{name}]]", node.runtime]
        if FAMILY in self.nodes:
            text += [f"[[{', '.join(MEMBERS)}]]", f"inherit = {FAMILY}"]
        return "\n".join(text) + "\n"

    def _interval(self, count):
        return f"PT{count}M" if self.dated else f"P{count}"

    def _alone(self, name):
        return (self._term(Term(name, "succeed", 0, True))).removesuffix(":succeed")

    def _term(self, term):
        node = self.nodes[term.name]
        offset = "" if term.offset == 0 else "[^]"
        if term.offset:
            offset = f"[{'-' if term.offset < 0 else '+'}{self._interval(abs(term.offset))}]"
        scope = "" if term.name != FAMILY else "-all" if term.of_all else "-any"
        optional = {"x": node.x_optional, "succeed": node.may_fail, "fail": True}.get(term.output)
        return f"{term.name}{offset}:{term.output}{scope}{'?' if optional else ''}"


def members(name):
    return MEMBERS if name == FAMILY else (name,)


def invent(chance):
    workflow = Workflow(dated=chance.random() < 0.2)
    _choose_limits(chance, workflow)
    for _ in range(chance.randint(2, 5)):
        _add_node(chance, workflow)
    for _ in range(chance.randint(1, 6)):
        _add_line(chance, workflow)
    return workflow


def edited(chance, old):
    nodes = {name: Node(**vars(node)) for name, node in old.nodes.items()}
    new = Workflow(old.dated, old.cycles, old.runahead, old.limits, nodes, list(old.lines))
    edits = (_choose_limits, _add_node, _add_line, _add_line, _drop_node, _drop_line, _retune)
    for edit in chance.choices(edits, k=chance.randint(1, 3)):
        edit(chance, new)
    return new


def _choose_limits(chance, workflow):
    workflow.cycles, workflow.runahead = chance.randint(1, 4), chance.randint(0, 2)
    workflow.limits = (chance.choice((0, 0, 2)), chance.choice((0, 1, 2)))


def _add_node(chance, workflow):
    if free := [name for name in NAMES if name not in workflow.nodes]:
        name, every = chance.choice(free), chance.choice((1, 1, 1, 1, 2, 0))
        workflow.nodes[name] = Node(chance.random() < 0.35, chance.random() < 0.6, every)
        _retune(chance, workflow, name)


def _retune(chance, workflow, name=None):
    name = name or chance.choice(list(workflow.nodes))
    node = workflow.nodes[name]
    platform = chance.choice(PLATFORMS)
    lines = [f"platform = {platform}"]
    lines += [text.format(chance.choice(of)) for text, p, of in SETTINGS if chance.random() < p]
    if platform == "lab":
        lines.append(f"[[[resources]]]\ncores = {chance.choice((1, 1, 2, 2, 3, 3, 4))}")
    node.runtime = "\n".join(lines)
    xtriggers = ["each", "once", "chain", *["clock"] * workflow.dated]
    node.xtrigger = chance.choice(xtriggers) if chance.random() < 0.25 else ""
    specials = ["sequential = {0}", *['external-trigger = {0}("for {0}")'] * (name != FAMILY)]
    specials += ["clock-expire = {}(PT10S)"] * 2 * workflow.dated
    node.special = chance.choice(specials) if chance.random() < 0.15 else ""


def _add_line(chance, workflow):
    target = chance.choice(list(workflow.nodes))
    terms = tuple({_term(chance, workflow, target): None for _ in range(chance.choice((1, 1, 2)))})
    every = chance.choice((workflow.nodes[target].every,) * 4 + (1, 2, 0))
    suicide = chance.random() < 0.12
    # The same output may not both trigger a task and remove it.
    opposed = [line for line in workflow.lines if line.target == target and line.suicide != suicide]
    if {term.name for term in terms}.isdisjoint(t.name for line in opposed for t in line.terms):
        workflow.lines.append(Line(terms, chance.random() < 0.5, target, suicide, every))


def _term(chance, workflow, target):
    name = chance.choice(list(workflow.nodes))
    # Within a cycle, lines only lead onwards in NAMES, so the graph has no loop.
    earlier = NAMES.index(name) < NAMES.index(target)
    offset = chance.choice((0, 0, 0, 0, 0, -1, None, 1) if earlier else (-1, -1, -2))
    outputs = ["succeed", "succeed", "start"] + ["x"] * (name != FAMILY)
    outputs += ["fail", "finish"] * workflow.nodes[name].may_fail
    return Term(name, chance.choice(outputs), offset, chance.random() < 0.6)


def _drop_node(chance, workflow):
    if len(workflow.nodes) > 1:
        del workflow.nodes[name := chance.choice(list(workflow.nodes))]
        workflow.lines = [
            line
            for line in workflow.lines
            if name != line.target and all(term.name != name for term in line.terms)
        ]


def _drop_line(chance, workflow):
    if workflow.lines:
        workflow.lines.remove(chance.choice(workflow.lines))
