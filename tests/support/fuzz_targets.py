"""What the fuzzer and the seeded tests feed: each target takes any bytes, and may only refuse them.

A target returns whether it accepted its input. `seeds` are sound inputs to start from, and `words`
are worth splicing into them.
"""

import contextlib
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from platforms.model import JobId, Message, Started
from platforms.status import READ_BYTES, StatusReader
from tests.support.graphs import text_of
from tests.support.pool import Bench, define
from workflow.client import protocol
from workflow.client.states import StateQuery
from workflow.cycling.factory import make_cycling, split_recurrences
from workflow.definition import limits
from workflow.definition.errors import Origin
from workflow.definition.literals import parse_list_assignment, parse_literal
from workflow.definition.options import LoadOptions
from workflow.definition.rose.install import file_sections
from workflow.definition.rose.suite import read_suite
from workflow.definition.settings.flow import FLOW
from workflow.definition.settings.schema import Section
from workflow.definition.settings.site import SITE
from workflow.definition.site import site_from_text
from workflow.errors import WeirError
from workflow.pool.matching import match
from workflow.pool.messages import StartOptions
from workflow.pool.views import query
from workflow.runs.ids import parse_ids
from workflow.scheduler.decoding import AskReload, decode_command
from workflow.scheduler.reloading import given_options

# Sound input may be slow by being large. With these, only a fault is slow.
SMALL_LIMITS = dict.fromkeys(
    ("TASKS", "LIST_ITEMS", "DEPENDENCIES", "EXPANDED_NAMES", "ENDLESS_RUNAHEAD"), 300
)


class Target(NamedTuple):
    read: Callable[[bytes], object]
    seeds: list[str]
    words: list[str]

    def __call__(self, data):
        with _small_limits():
            try:
                self.read(data)
            except WeirError as error:
                assert str(error), "a refusal says why"
                return False
        return True


@contextlib.contextmanager
def _small_limits():
    real = {name: getattr(limits, name) for name in SMALL_LIMITS}
    vars(limits).update(SMALL_LIMITS)
    try:
        yield
    finally:
        vars(limits).update(real)


def _of_file(data):
    """Files are decoded before they are parsed, and a zero byte is refused then."""
    return data.decode(errors="ignore").replace("\0", "").replace("\r", "\n")


def _of_argument(data):
    return data.decode(errors="surrogateescape").replace("\0", "")


def _names(section):
    for child in section.children.values():
        yield child.name
        if isinstance(child, Section):
            yield from _names(child)
    if isinstance(section.others, Section):
        yield from _names(section.others)


def _play(text):
    """What loads must also start, and go on. The stop point bounds what it may rightly spawn."""
    definition = define(text)
    cycling = definition.cycling
    stop = definition.initial_point + (9 if cycling.mode == "integer" else 2 * 86_400)
    stop = min(stop, stop if definition.final_point is None else definition.final_point)
    run = Bench(text, options=StartOptions(stop_point=cycling.format_point(stop)))
    for _ in range(3):
        run.succeed(*run.live)
    _ask_everything(run)


def _ask_everything(run):
    for name in ("status", "dump", "broadcasts", "why"):
        protocol.encode_result(query(run.pool, name, {}, run.now))


def _definition(data):
    _play(_of_file(data))


def _site(data):
    site = site_from_text(_of_file(data))
    for name in ("localhost", "hpc1", "lab", "any", *site.platform_names()):
        site.platform(name)
    site.with_nodes()


def _graph(data):
    _play(text_of(_of_file(data), scheduling="[[xtriggers]]\nx = echo(succeed=True)"))


def _cycling(data):
    mode, _, text = _of_argument(data).partition(" ")
    mode, _, rest = mode.partition("|")
    zone, _, point_format = rest.partition("|")
    cycling = make_cycling(mode, zone or None, point_format or None)
    start, end = cycling.parse_point("2000"), cycling.parse_point("2001")

    def walk(final):
        for recurrence in split_recurrences(text):
            sequence = cycling.parse_sequence(recurrence, start, final)
            if (first := sequence.first_from(start)) is not None:
                assert first >= start and first in sequence
                if (second := sequence.next_after(first)) is not None:
                    assert sequence.previous_before(second) == first
                    cycling.format_point(second)

    def offset():
        found = cycling.parse_offset(text, start, end)
        for point in (found.upstream(start), found.downstream(start)):
            if point is not None:
                cycling.format_point(point)

    _any_of(
        lambda: walk(end),
        lambda: walk(None),
        offset,
        lambda: cycling.format_point(cycling.resolve_point(text, start, 0.0)),
        lambda: cycling.format_point(cycling.resolve_point(text, None, 0.0)),
        lambda: cycling.format_point(cycling.parse_interval(text).before(start)),
    )


def _any_of(*readers):
    """Try them all, and refuse only if each does."""
    refusals = []
    for read in readers:
        try:
            read()
        except WeirError as error:
            refusals.append(error)
    if len(refusals) == len(readers):
        raise refusals[0]


_STEERED = """
[scheduling]
    {cycling}
    runahead limit = P1
    [[xtriggers]]
        x = echo(succeed=True)
    [[special tasks]]
        external-trigger = c("go")
    [[graph]]
        {every} = '''
            a[-{every}] => a:x => FAM
            FAM:succeed-all & b? => c
            b:fail? => !c
            @x => d
        '''
[runtime]
    [[FAM]]
    [[m1, m2]]
        inherit = FAM
    [[a]]
        execution retry delays = PT1M
        [[[outputs]]]
            x = x is ready
"""
_TIMELINES = (
    _STEERED.format(cycling="cycling mode = integer", every="P1"),
    _STEERED.format(cycling="initial cycle point = 2000\nfinal cycle point = 2003", every="P1Y"),
)


def _ids(data):
    arguments = _of_argument(data).split(" ")

    def look_up():
        patterns = [task for target in parse_ids(arguments) for task in target.tasks]
        for text in _TIMELINES if patterns else ():
            match(Bench(text).pool.state, patterns, [])

    _any_of(look_up, lambda: StateQuery.from_id(arguments[0]))


def _rose(data):
    main, _, optional = _of_file(data).partition("\f")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "opt").mkdir()
        (folder / "rose-suite.conf").write_text(f"{main}\n[env]\nROSE_ORIG_HOST=here\n", "utf-8")
        (folder / "opt/rose-suite-a.conf").write_text(optional, "utf-8")
        read_suite(folder, LoadOptions())
        file_sections(folder)


def _variables(data):
    text = _of_argument(data)
    _any_of(
        lambda: LoadOptions.from_json(LoadOptions({"X": parse_literal("X", text)}).to_json()),
        lambda: parse_literal("X", text, Origin("file", 1, text), rose=True),
        lambda: parse_list_assignment(text),
    )


def _status(data):
    """A job can write anything to its status file, and the pool must take what is made of it."""
    run = Bench(_TIMELINES[0])
    reader, more, reports = StatusReader(JobId("1", "a", 1)), True, []
    while more:
        found, more = reader.feed(data[reader.offset : reader.offset + READ_BYTES], run.now)
        reports += found
    lines = [each.line for each in reports if isinstance(each, Started | Message)]
    assert lines == sorted(set(lines))
    run.step(*reports, *filter(None, [reader.exit]))
    _ask_everything(run)
    for row in run.store.jobs.values():
        assert all(abs(value) < 2**63 for value in row if isinstance(value, int)), "SQLite's range"


def _control(data):
    """A line is `name arguments`, which spares the fuzzer from finding the envelope each time."""
    with contextlib.suppress(protocol.ProtocolError):
        protocol.decode_call(data)
    calls = []
    for line in data.split(b"\n"):
        name, _, args = line.partition(b" ")
        envelope = b'{"protocol":1,"method":"query","name":"%s","args":%s}' % (name, args)
        calls.append(protocol.decode_call(envelope))
    for text in _TIMELINES:
        run = Bench(text)
        for call in calls:
            with contextlib.suppress(WeirError):
                _answer(run, call)
            if not run.pool.ending:
                run.succeed(*run.live[:1])
        run.restart()
        _ask_everything(run)


def _answer(run, call):
    if call.name in ("show", "why", "broadcasts"):
        protocol.encode_result(query(run.pool, call.name, call.args, run.now))
        return
    command = decode_command(call.name, call.args)
    if isinstance(command, AskReload):
        (given_options(command) or LoadOptions()).to_json()
        return
    try:
        reply = run.ask(command)
    except WeirError as error:
        raise AssertionError("a refusal that leaves the pool would abort the run") from error
    protocol.encode_result(reply and dict(reply.data))


def _calls(*calls):
    return "\n".join(f"{name} {json.dumps(args)}" for name, args in calls)


_NUMBERS = ["0", "-1", "9" * 19, "9" * 400, "1e999", "1e308", "nan", "inf", "\u00b2", "\u0663"]
_TIMES = ["P1D", "PT6H", "P1M", "P1Y", "P1", "P0", "-P1", "T00", "9999", "0000", "P9999Y", "R1"]
_TIMES += [*"^$!/(),;+", "min(", "next(", "previous(", "now", "W-1", "+0530", "R/", "P1W", "--0229"]
_GRAPH = ["=>", *"&|()!?<>[]@,\n#", "<i>", "<i-1>", "<j=p>", "<w::t:fail>", "[-P1]", "[^]", "[$]"]
_GRAPH += [":fail", ":x", ":finish", ":succeed-all", ":fail-any", ":expire", ":submit-fail", "FAM"]
_SYNTAX = [*"[]=\"'#,\\*\n", '"""', "..", "%(i)s", "%(i)03d", "$(", "True", "%", "<i>", "None"]
_JSON = ["null", "[]", "true", "\\udcff", "\\u0000", "none", "all"]
_PATTERNS = ["//", "/", "*", ":failed", ":waiting", "[a-", "[!", "~", "NN", "FAM", "root", "^", "$"]

_DEFINITIONS = [
    *_TIMELINES,
    """[task parameters]
i = 1..3
j = p, q
[[templates]]
i = _%(i)02d
[scheduling]
initial cycle point = 2000
stop after cycle point = +P2D
hold after cycle point = 20000102
initial cycle point constraints = T00
runahead limit = PT12H
[[queues]]
[[[q]]]
limit = 1
members = a<i>
[[special tasks]]
clock-expire = b(PT1H)
clock-trigger = c(-PT1H)
sequential = b
[[graph]]
T00, T12 ! W-1 = a<i-1> => a<i> => b & c<j>
R1 = b:expire? => c
[runtime]
[[a<i>]]
execution time limit = PT1M
execution retry delays = 2*PT1M, PT1H
work sub-directory = x
[[[environment]]]
I = %(i)d
[[[events]]]
late offset = PT1H
execution timeout = PT1M
""",
    """[scheduler]
cycle point format = %Y%m%dT%H
cycle point time zone = +01
[[events]]
stall handlers = echo %(workflow)s
inactivity timeout = PT1H
[scheduling]
cycling mode = 360day
initial cycle point = 2000
[[xtriggers]]
w = workflow_state(other//%(point)s/a, offset=-P1D):PT10S
r = xrandom(50, 1, _=%(name)s)
[[graph]]
P1M = @w & @r => a? & b
[runtime]
[[a]]
completion = succeeded or (failed and x)
[[[outputs]]]
x = done
[[[resources]]]
cores = 2
memory = 1G
[[b]]
run mode = skip
[[[skip]]]
outputs = succeeded
[[[simulation]]]
speedup factor = 2
fail cycle points = 2000
[[[environment filter]]]
include = A
""",
]

_SITE = """[scheduler]
process pool size = 2
[[logging]]
maximum size in bytes = 1000
[install]
[[symlink dirs]]
[[[localhost]]]
log = /scratch
[platforms]
[[hpc\\d{1,2}, other]]
hosts = login1, login2
job runner = slurm
execution polling intervals = 2*PT1M, PT5M
retrieve job logs max size = 2M
[[lab]]
[[[nodes]]]
[[[[rack]]]]
hosts = n[01-04]
cores = 4
memory = 8G
[platform groups]
[[any]]
platforms = hpc1, lab
"""

TARGETS = {
    "settings": Target(_definition, _DEFINITIONS, [*_names(FLOW), *_SYNTAX, *_NUMBERS, *_TIMES]),
    "site": Target(_site, [_SITE], [*_names(SITE), *_SYNTAX, *_NUMBERS, "{", "(?", "-"]),
    "graph": Target(
        _graph,
        [
            "a:x & b[-P1]? | FAM:fail-any => c<i> => !d\nb?",
            "@x => a<i-1> => a<i>;(a[^] | b[+P1]) & c<j=p> => FAM;a & b",
            "p<other::t:fail> => a:start => m1?;m1:fail? => b",
        ],
        _GRAPH + _NUMBERS,
    ),
    "cycling": Target(
        _cycling,
        [
            "gregorian R3/T06/P1D ! (20000102T06, W-1T06), PT6H",
            "gregorian|+0530|%Y-%m-%dT%H%M R/P1M/$-P1D",
            "gregorian||CCYYWwwD previous(T06; T18) -P1D",
            "360day R1/min(T00, T12)+P1M",
            "365day -P1M+PT6H",
            "366day 2000-02-29T01:02:03Z",
            "integer R5/+P1/P2 ! P3",
            "integer ^+P1",
        ],
        _TIMES + _NUMBERS,
    ),
    "ids": Target(
        _ids,
        [
            "~me/flow/run1//1/a/01 //2*/FAM:failed",
            "flow a.1 1/b:waiting",
            "f//2000-01-01T00:00Z/m?",
        ],
        _PATTERNS + _NUMBERS + _TIMES,
    ),
    "rose": Target(
        _rose,
        [
            "opts=a (b)\n[env]\nA=x\n  =y\nB=${A}$HOME\n!C=1\n[template variables]\nN=1,'a'\n"
            "[file:bin/$A]\nsource=lib (x) namelist:n\nmode=mkdir\n[namelist:n]\nk=1\n"
            "\f[!other]\n[template variables]\n!!N=\nM={'a': [1.5, None]}\n"
        ],
        ["import=", "opts=", "[jinja2:suite.rc]", "[empy:", "\\$", "${", *_SYNTAX, *_NUMBERS],
    ),
    "variables": Target(
        _variables,
        ["{'a': [1, 2.5, None], 2: (True, {3})}", "X=a,'b,c',d", "1,'a'"],
        [*"{}()-+j", "b'", "...", "set()", "0x", *_SYNTAX, *_NUMBERS],
    ),
    "status": Target(
        _status,
        [
            "WEIR_JOB_CLOCK=1.5\nCYLC_JOB_INIT_TIME=2030-01-01T00:00:00Z\n"
            "CYLC_MESSAGE=2030-01-01T00:00:01Z|INFO|x is ready\nWEIR_MESSAGE=|WARNING|a%0Ab\n"
            "WEIR_JOB_EXIT_CODE=3\nCYLC_JOB_EXIT_TIME=2030-01-01T00:00:02+0100\nCYLC_JOB_EXIT=ERR\n"
        ],
        ["WEIR_JOB_RESTART=1\n", "SUCCEEDED", "failed/", "started", "\x18", "|", "\n", *_NUMBERS],
    ),
    "control": Target(
        _control,
        [
            _calls(
                ("trigger", {"tasks": ["1/a", "2000/FAM"], "flows": ["new"], "wait": False}),
                ("set", {"tasks": ["*/c"], "prerequisites": ["1/b:succeeded", "xtrigger/x"]}),
                ("set", {"tasks": ["2/a", "2001/a"], "outputs": ["x", "skip"], "flows": ["2"]}),
                ("remove", {"tasks": ["*/a"], "flows": ["1"], "spawn_next": False}),
            ),
            _calls(
                ("hold", {"tasks": ["3/*"], "after": "2001"}),
                ("release", {"tasks": ["*"], "everything": False}),
                ("kill", {"tasks": ["*/a/01"]}),
                ("poll", {"tasks": ["*:running"]}),
                ("stop", {"mode": "kill", "point": "2002"}),
                ("stop", {"task": "2/a", "wall_time": 1.5, "flow": 1}),
            ),
            _calls(
                ("set-broadcast", {"settings": [["environment", "A", "1"]], "points": ["2001"]}),
                ("set-broadcast", {"settings": [["execution time limit", "PT1M"]]}),
                ("set-broadcast", {"settings": [["resources", "cores", "1"]], "namespaces": ["c"]}),
                ("broadcasts", {"task": "2001/a"}),
                ("clear-broadcast", {"paths": [["environment", "A"]], "before": "2002"}),
            ),
            _calls(
                ("send-message", {"job": "1/b/01", "messages": [["INFO", "x is ready"]]}),
                ("external-trigger", {"message": "go", "trigger_id": "1"}),
                ("show", {"tasks": ["*/a"], "definitions": ["FAM"]}),
                ("why", {"task": "2001/c"}),
                ("reload", {"options": LoadOptions({"A": 1}).to_json()}),
            ),
        ],
        [*_names(FLOW.children["runtime"]), *_JSON, *_PATTERNS, *_NUMBERS],
    ),
}
