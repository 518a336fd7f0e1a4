"""Random valid workflows, kept as a model that can be edited, written out and reasoned about."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tests.simulation import item_graphs
from tests.simulation.calendars import INITIAL, MINUTES, SAME, Calendar
from tests.simulation.themes import Theme

SITE = """
[platforms]
    [[far, hpc, near]]
        max batch submit size = 3
        submission polling intervals = PT10S
        execution polling intervals = PT10S
    [[far]]
        hosts = far1, far2
        job runner = {far}
        job arrays = True
    [[hpc]]
        hosts = login1, login2
        job runner = {hpc}
        job arrays = True
    [[near]]
        hosts = localhost
        install target = localhost
        job runner = {near}
        job arrays = True
    [[lab]]
        [[[nodes]]]
            [[[[rack]]]]
                hosts = node1
                cores = 3
    [[bench]]
        install target = localhost
        [[[nodes]]]
            [[[[here]]]]
                hosts = localhost
                cores = 3
    [[packed]]
        hosts = login1, login2
        install target = hpc
        job runner = slurm
        [[[allocations]]]
            nodes = 2
            cores = 3
            limit = 2
            time limit = PT1M
            idle timeout = PT5S
            task time limit = PT40S
[platform groups]
    [[either]]
        platforms = far, hpc
"""
CHANGEABLE = ("far", "hpc", "near")
FAMILY, MEMBERS = "FAM", ("m1", "m2", "m3")
NAMES = ("a", "b", "c", FAMILY, "d", "e", "f")
MESSAGE = "made x"
# A task with more points than this is in skip mode, which keeps a seed with a long gap cheap.
MOST_LIVE_POINTS = 8
SPECIALS = {"sequential": "{}", "external-trigger": '{0}("for {0}")', "clock-expire": "{}(PT10S)"}
DEADLINES = "[[[events]]]\nlate offset = {}\ndeadline offset = {}\nlate handlers = tell"
# The first cycle is at the start of virtual time, and the next ones a minute apart.
OFFSETS = ("PT1S", "PT4S", "PT12S", "-PT50S", "-PT110S")
# A setting, its chance, and its values.
SETTINGS = (
    ("execution retry delays = {}", 0.4, ("PT0S", "PT2S", "2*PT5S")),
    ("submission retry delays = {}", 0.5, ("PT0S", "2*PT3S")),
    ("priority = {}", 0.2, (3, 20)),
    ("[[[events]]]\nhandlers = tell\nhandler events = {}", 0.2, ("failed, retry", "started, x")),
    ("[[[events]]]\n{} timeout = PT3S", 0.1, ("execution", "submission")),
    ("[[[simulation]]]\nfail cycle points = {}", 0.2, ("all",)),
)


class Term(NamedTuple):
    """One output of a task or a family."""

    name: str
    output: str
    offset: str
    of_all: bool


class Line(NamedTuple):
    terms: tuple[Term, ...]
    either: bool
    target: str
    suicide: bool
    # Its recurrence.
    every: str


@dataclass
class Node:
    may_fail: bool
    x_optional: bool
    every: str
    runtime: str = ""
    xtrigger: str = ""
    special: str = ""

    @property
    def sequential(self):
        return self.special == "sequential"


@dataclass
class Workflow:
    theme: Theme
    calendar: Calendar
    final: object = None
    runahead: int = 1
    limits: tuple[int, int] = (0, 0)
    nodes: dict[str, Node] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)
    # The platforms to which the site file gives a batch system.
    batched: frozenset[str] = frozenset({"hpc", "near"})
    # Lines of `[[housekeeping]]`.
    housekeeping: tuple[str, ...] = ()
    items: item_graphs.ItemGraph | None = None

    @property
    def labels(self):
        return [self.calendar.label(point) for point in self.calendar.grid if point <= self.final]

    def points_of(self, name):
        """A task is on each recurrence that names it with no offset, but to remove it."""
        recurrences = {self.nodes[name].every} | {
            line.every
            for line in self.lines
            if (line.target == name and not line.suicide)
            or any(term.name == name and term.offset == SAME for term in line.terms)
        }
        points = {point for every in recurrences for point in self.calendar.points[every]}
        return sorted(point for point in points if point <= self.final)

    def text(self):
        graph, calendar = {}, self.calendar
        for name, node in self.nodes.items():
            head = f"@{node.xtrigger} => " if node.xtrigger else ""
            graph.setdefault(node.every, []).append(head + self._alone(name))
        for line in self.lines:
            left = (" | " if line.either else " & ").join(map(self._term, line.terms))
            right = f"!{line.target}" if line.suicide else self._alone(line.target)
            graph.setdefault(line.every, []).append(f"{left} => {right}")
        text = ["[scheduler]", "UTC mode = True", "[[events]]", "stall handlers = tell"]
        text += ["restart timeout = PT1S", "[[housekeeping]]", *self.housekeeping, "[scheduling]"]
        text += [] if calendar.dated else ["cycling mode = integer"]
        text += [
            f"initial cycle point = {calendar.label(calendar.initial)}",
            f"final cycle point = {calendar.label(self.final)}",
            f"runahead limit = P{self.runahead}",
            f"[[queues]]\n[[[default]]]\nlimit = {self.limits[0]}",
            f"[[[narrow]]]\nlimit = {self.limits[1]}",
            f"members = {', '.join(list(self.nodes)[::2])}",
            "[[xtriggers]]",
            "each = echo(%(point)s, succeed=True):PT3S",
            "once = echo(succeed=True):PT2S",
            "chain = echo(%(id)s, succeed=True, sequential=True):PT2S",
            "clock = wall_clock(-PT1M)" if calendar is MINUTES else "",
            "[[special tasks]]",
            *map(self._special, SPECIALS),
            "[[graph]]",
        ]
        for every, lines in graph.items():
            text += [f'{every} = """', *lines, '"""']
        text += ["[runtime]", "[[root]]", "[[[outputs]]]", f"x = {MESSAGE}"]
        for name, node in self.nodes.items():
            text += [f"[[{name}]]", node.runtime]
            if len(self.points_of(name)) > MOST_LIVE_POINTS:
                text += [f"[[{name}]]", "run mode = skip"]
        if FAMILY in self.nodes:
            text += [f"[[{', '.join(MEMBERS)}]]", f"inherit = {FAMILY}"]
        text += self.items.text(calendar) if self.items else ()
        return "\n".join(text) + "\n"

    def _special(self, setting):
        names = [name for name, node in self.nodes.items() if node.special == setting]
        return f"{setting} = {', '.join(map(SPECIALS[setting].format, names))}" if names else ""

    def _alone(self, name):
        return (self._term(Term(name, "succeed", SAME, True))).removesuffix(":succeed")

    def _term(self, term):
        node = self.nodes[term.name]
        offset = term.offset and f"[{term.offset}]"
        scope = "" if term.name != FAMILY else "-all" if term.of_all else "-any"
        optional = {"x": node.x_optional, "succeed": node.may_fail, "fail": True}.get(term.output)
        return f"{term.name}{offset}:{term.output}{scope}{'?' if optional else ''}"


def members(name):
    return MEMBERS if name == FAMILY else (name,)


def site_text(batched):
    runners = {name: "slurm" if name in batched else "background" for name in CHANGEABLE}
    return SITE.format(**runners)


def with_another_runner(chance, old):
    return replace(old, batched=old.batched ^ {chance.choice(CHANGEABLE)})


def invent(chance, theme):
    workflow = Workflow(theme, chance.choice(theme.calendars))
    _choose_limits(chance, workflow)
    if theme.items:
        _choose_items(chance, workflow)
    for _ in range(1 if theme.items else chance.randint(2, 5)):
        _add_node(chance, workflow)
    for _ in range(chance.randint(1, 6)):
        _add_line(chance, workflow)
    if workflow.calendar.gap:
        _add_gap(chance, workflow)
    if theme.housekeeping:
        spans = ("PT0M", "PT0M", "PT1M") if workflow.calendar.dated else ("P0", "P0", "P1")
        names = ("job logs", *["history"] * (chance.random() < 0.7))
        workflow.housekeeping = tuple(f"{name} = {chance.choice(spans)}" for name in names)
    return workflow


def edited(chance, old):
    nodes = {name: replace(node) for name, node in old.nodes.items()}
    new = replace(old, nodes=nodes, lines=list(old.lines))
    edits = (_choose_limits, _add_node, _add_line, _add_line, _drop_node, _drop_line, _retune)
    edits += (_choose_items,) * 4 * old.theme.items
    for edit in chance.choices(edits, k=chance.randint(1, 3)):
        edit(chance, new)
    return new


def _choose_limits(chance, workflow):
    workflow.final = chance.choice(workflow.calendar.finals)
    workflow.runahead = chance.choice(workflow.theme.runaheads)
    workflow.limits = (chance.choice((0, 0, 2)), chance.choice((0, 1, 2)))


def _choose_items(chance, workflow):
    workflow.items = item_graphs.invent(chance, lambda: _runtime(chance, workflow))


def _add_node(chance, workflow):
    if free := [name for name in NAMES if name not in workflow.nodes]:
        name, every = chance.choice(free), _recurrence(chance, workflow)
        workflow.nodes[name] = Node(chance.random() < 0.35, chance.random() < 0.6, every)
        _retune(chance, workflow, name)


def _recurrence(chance, workflow):
    usual, *_ = every = list(workflow.calendar.points)
    return usual if chance.random() < 0.45 else chance.choice(every)


def _runtime(chance, workflow):
    platform = chance.choice(workflow.theme.platforms)
    lines = [f"platform = {platform}"]
    lines += ["run mode = skip"] * (chance.random() < workflow.theme.skipped)
    lines += [text.format(chance.choice(of)) for text, p, of in SETTINGS if chance.random() < p]
    if platform in ("lab", "bench"):
        lines.append(f"[[[resources]]]\ncores = {chance.choice((1, 1, 2, 2, 3, 3, 4))}")
    elif platform == "packed":
        nodes, cores = chance.choice((1, 1, 1, 2)), chance.choice((1, 2, 3, 3, 3, 3, 4))
        lines.append(f"[[[resources]]]\nnodes = {nodes}\ncores = {cores}")
    return "\n".join(lines)


def _retune(chance, workflow, name=None):
    name = name or chance.choice(list(workflow.nodes))
    node = workflow.nodes[name]
    lines = [_runtime(chance, workflow)]
    timely = workflow.calendar is MINUTES
    if timely and chance.random() < 0.6:
        lines.append(DEADLINES.format(*chance.choices(OFFSETS, k=2)))
    node.runtime = "\n".join(lines)
    xtriggers = ["each", "once", "chain", *["clock"] * timely]
    node.xtrigger = chance.choice(xtriggers) if chance.random() < 0.25 else ""
    specials = ["sequential", *["external-trigger"] * (name != FAMILY)]
    specials += ["clock-expire"] * 2 * timely
    node.special = chance.choice(specials) if chance.random() < 0.15 else ""


def _add_line(chance, workflow):
    target = chance.choice(list(workflow.nodes))
    terms = tuple({_term(chance, workflow, target): None for _ in range(chance.choice((1, 1, 2)))})
    every = chance.choice((workflow.nodes[target].every, _recurrence(chance, workflow)))
    suicide = chance.random() < 0.12
    # The same output may not both trigger a task and remove it.
    opposed = [line for line in workflow.lines if line.target == target and line.suicide != suicide]
    if {term.name for term in terms}.isdisjoint(t.name for line in opposed for t in line.terms):
        workflow.lines.append(Line(terms, chance.random() < 0.5, target, suicide, every))


def _add_gap(chance, workflow):
    """A task that is at every point, and has a parent at all but a few."""
    target, gap = chance.choice(list(workflow.nodes)), workflow.calendar.gap
    workflow.nodes[target].every = "P1"
    workflow.lines = [line for line in workflow.lines if line.target != target]
    workflow.lines.append(Line((_term(chance, workflow, target),), False, target, False, gap))


def _term(chance, workflow, target):
    name = chance.choice(list(workflow.nodes))
    # Within a cycle, lines only lead onwards in NAMES, so the graph has no loop.
    earlier = NAMES.index(name) < NAMES.index(target)
    calendar = workflow.calendar
    offsets = [next(iter(calendar.past)), *calendar.past]
    if earlier:
        offsets = [*[SAME] * 6, INITIAL, *calendar.past, *calendar.future]
        offsets += [*calendar.uneven] * 5
    offset = chance.choice(offsets)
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
