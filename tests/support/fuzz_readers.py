"""How each fuzz target puts its bytes to a parser, and then uses what was accepted."""

import contextlib
import tempfile
from pathlib import Path

from platforms.files.status import READ_BYTES, StatusReader
from platforms.model import JobId, Message, Started
from tests.support.graphs import text_of
from tests.support.pool import Bench, define
from workflow.base.commands import ReloadRequest
from workflow.base.errors import WeirError
from workflow.cycling.factory import make_cycling, split_recurrences
from workflow.cycling.model import PointRange
from workflow.definition.errors import Origin
from workflow.definition.literals import parse_list_assignment, parse_literal
from workflow.definition.options import LoadOptions
from workflow.definition.rose.install import file_sections
from workflow.definition.rose.suite import read_suite
from workflow.definition.site import site_from_text
from workflow.pool.model.messages import StartOptions
from workflow.protocol import wire as protocol
from workflow.protocol.decoding import decode_command, decode_query
from workflow.rundir.ids import parse_ids
from workflow.scheduler.control.reloading import given_options
from workflow.store.state_query import StateQuery


def _of_file(data):
    """Files are decoded before they are parsed, and a zero byte is refused then."""
    return data.decode(errors="ignore").replace("\0", "").replace("\r", "\n")


def of_argument(data):
    return data.decode(errors="surrogateescape").replace("\0", "")


def _play(text):
    """What loads must also start, and go on. The stop point bounds what it may rightly spawn."""
    definition = define(text)
    cycling = definition.cycling
    stop = definition.initial_point + (9 if cycling.mode == "integer" else 2 * 86_400)
    stop = min(stop, stop if definition.final_point is None else definition.final_point)
    run = Bench(text, options=StartOptions(stop_point=cycling.format_point(stop)))
    for _ in range(3):
        run.succeed(*run.live)
    ask_everything(run)


def ask_everything(run):
    for name in ("status", "dump", "broadcasts", "why"):
        protocol.encode_result(run.pool.query(decode_query(name, {}), run.now))


def read_definition(data):
    _play(_of_file(data))


def read_site(data):
    site = site_from_text(_of_file(data))
    for name in ("localhost", "hpc1", "lab", "any", *site.platform_names()):
        site.platform(name)
    site.with_nodes()


def read_graph(data):
    _play(text_of(_of_file(data), scheduling="[[xtriggers]]\nx = echo(succeed=True)"))


def read_cycling(data):
    mode, _, text = of_argument(data).partition(" ")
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
        if (point := found.upstream(start)) is not None:
            cycling.format_point(point)
            if found.absolute is None:
                spans = found.sources(PointRange(point, point))
                assert any(first <= start <= last for first, last in spans)

    any_of(
        lambda: walk(end),
        lambda: walk(None),
        offset,
        lambda: cycling.format_point(cycling.resolve_point(text, start, 0.0)),
        lambda: cycling.format_point(cycling.resolve_point(text, None, 0.0)),
        lambda: cycling.format_point(cycling.parse_interval(text).before(start)),
    )


def any_of(*readers):
    """Try them all, and refuse only if each does."""
    refusals = []
    for read in readers:
        try:
            read()
        except WeirError as error:
            refusals.append(error)
    if len(refusals) == len(readers):
        raise refusals[0]


STEERED = """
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
TIMELINES = (
    STEERED.format(cycling="cycling mode = integer", every="P1"),
    STEERED.format(cycling="initial cycle point = 2000\nfinal cycle point = 2003", every="P1Y"),
)


def read_ids(data):
    arguments = of_argument(data).split(" ")

    def look_up():
        patterns = [task for target in parse_ids(arguments) for task in target.tasks]
        for text in TIMELINES if patterns else ():
            Bench(text).pool.parts.matcher.match(patterns, [])

    any_of(look_up, lambda: StateQuery.from_id(arguments[0]))


def read_rose(data):
    main, _, optional = _of_file(data).partition("\f")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "opt").mkdir()
        (folder / "rose-suite.conf").write_text(f"{main}\n[env]\nROSE_ORIG_HOST=here\n", "utf-8")
        (folder / "opt/rose-suite-a.conf").write_text(optional, "utf-8")
        read_suite(folder, LoadOptions())
        file_sections(folder)


def read_variables(data):
    text = of_argument(data)
    any_of(
        lambda: LoadOptions.from_json(LoadOptions({"X": parse_literal("X", text)}).to_json()),
        lambda: parse_literal("X", text, Origin("file", 1, text), rose=True),
        lambda: parse_list_assignment(text),
    )


def read_status(data):
    """A job can write anything to its status file, and the pool must take what is made of it."""
    run = Bench(TIMELINES[0])
    reader, more, reports = StatusReader(JobId("1", "a", 1)), True, []
    while more:
        found, more = reader.feed(data[reader.offset : reader.offset + READ_BYTES], run.now)
        reports += found
    lines = [each.line for each in reports if isinstance(each, Started | Message)]
    assert lines == sorted(set(lines))
    run.step(*reports, *filter(None, [reader.exit]))
    ask_everything(run)
    for row in run.store.jobs.values():
        assert all(abs(value) < 2**63 for value in row if isinstance(value, int)), "SQLite's range"


def read_control(data):
    """A line is `name arguments`, which spares the fuzzer from finding the envelope each time."""
    with contextlib.suppress(protocol.ProtocolError):
        protocol.decode_call(data)
    calls = []
    for line in data.split(b"\n"):
        name, _, args = line.partition(b" ")
        envelope = b'{"protocol":1,"method":"query","name":"%s","args":%s}' % (name, args)
        calls.append(protocol.decode_call(envelope))
    for text in TIMELINES:
        run = Bench(text)
        for call in calls:
            with contextlib.suppress(WeirError):
                _answer(run, call)
            if not run.pool.ending:
                run.succeed(*run.live[:1])
        run.restart()
        ask_everything(run)


def _answer(run, call):
    if call.name in ("show", "why", "broadcasts"):
        protocol.encode_result(run.pool.query(decode_query(call.name, call.args), run.now))
        return
    command = decode_command(call.name, call.args)
    if isinstance(command, ReloadRequest):
        (given_options(command) or LoadOptions()).to_json()
        return
    try:
        reply = run.ask(command)
    except WeirError as error:
        raise AssertionError("a refusal that leaves the pool would abort the run") from error
    protocol.encode_result(reply and dict(reply.data))
