"""The fuzz readers of what people ask: on the web, and on the command line."""

import asyncio
import atexit
import contextlib
import io
import json
import shutil
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import click
from starlette.requests import Request

from tests.support.fuzz_readers import TIMELINES, ask_everything, of_argument
from tests.support.pool import Bench
from workflow.base.errors import WeirError
from workflow.cli.main import weir
from workflow.client.browse.grid import read_durations, read_grid
from workflow.client.browse.surroundings import surroundings
from workflow.client.steering import Steering
from workflow.pool.model.rows import Changes
from workflow.protocol.decoding import decode_command
from workflow.protocol.messages import COMMANDS as MESSAGES
from workflow.report.live import live_timeline
from workflow.rundir.paths import RunDir
from workflow.store.applied import applied_definition
from workflow.store.writer import Writer
from workflow.web import logs
from workflow.web.calls import Call, converted, decoded, json_text, plain, subject_of
from workflow.web.commands import COMMANDS
from workflow.web.queries import QUERIES
from workflow.web.tokens import Role, Token
from workflow.web.topics import TOPICS, history

# The others would start a scheduler, or change the ledger.
_SENT = COMMANDS.keys() - {"play", "vr", "reload", "drain", "undrain"}
_ROUTES = {name: QUERIES[name] for name in ("status", "why", "eta", "jobs", "events")}
_ROUTES |= {"log": logs.answer_piece, "log/search": logs.answer_search}
_PARSED = ("drain", "clean", "wait", "events", "jobs", "prune", "eta", "status", "web", "revive")


@cache
def _stopped_run():
    """Only ever read."""
    root = Path(tempfile.mkdtemp(prefix="weir-fuzz-"))
    atexit.register(shutil.rmtree, root)
    run, bench = RunDir("flow", root / "flow"), Bench(TIMELINES[1])
    run.path.mkdir()
    run.create()
    bench.say("20000101T0000Z/a", "x is ready")
    for _ in range(3):
        bench.succeed(*bench.live)
    for job in bench.specs:
        (folder := run.path / f"log/job/{job}").mkdir(parents=True)
        (folder / "job.out").write_text("one\ntwo\n")
    store = bench.store
    tasks = [row for rows in store.tasks.values() for row in rows.values()]
    changes = Changes(tasks, [*store.jobs.values()], store.events, store.stored().facts)
    applied = applied_definition(bench.pool.definition, 1, bench.now, {"uuid": "u", "mode": "live"})

    async def write():
        writer = await Writer.open(run.database)
        await writer.commit(changes, applied)
        await writer.close()

    asyncio.run(write())
    return run


class _BenchRun(Steering):
    """Its commands go through the wire's checks to a pool."""

    def __init__(self):
        super().__init__(_stopped_run())
        self.bench = Bench(TIMELINES[0])

    async def _send(self, command):
        name = next(name for name, kind in MESSAGES.items() if isinstance(command, kind))
        fields = {field: getattr(command, field) for field in command.__dataclass_fields__}
        self.bench.ask(decode_command(name, json.loads(json.dumps(fields))))

    async def _work(self, blocking):
        """A rehearsal or a rerun, which needs a scheduler."""


def read_web_command(data):
    """`name body`."""
    name, _, body = data.partition(b" ")
    if (name := name.decode(errors="replace")) not in COMMANDS:
        raise WeirError("there is no such command")
    command = decoded(body, COMMANDS[name])
    json_text(command.words())
    if name in _SENT:
        asyncio.run(command.send(run := _BenchRun()))
        ask_everything(run.bench)


def read_web_query(data):
    """`route?query`, of a stopped run."""
    name, _, query = data.partition(b"?")
    if not (answer := _ROUTES.get(name.decode(errors="replace"))):
        raise WeirError("there is no such route")
    folder = _stopped_run()

    async def read(function, *args):
        return function(folder, *args)

    @contextlib.asynccontextmanager
    async def using(_):
        ways = ("from_database", "from_scheduler", "from_host", "in_worker")
        yield SimpleNamespace(**dict.fromkeys(ways, read))

    request = Request({"type": "http", "path": "/", "query_string": query, "headers": []})
    services = SimpleNamespace(runs=SimpleNamespace(using=using))
    asyncio.run(answer(Call(request, Token("", Role.OWNER, "", 0), services)))


def read_web_topic(data):
    """`topic arguments`, as a page's socket asks. Those of the history are also read."""
    name, _, arguments = data.partition(b" ")
    if not (kind := TOPICS.get(name.decode(errors="replace"))):
        raise WeirError("there is no such topic")
    topic, run = converted(decoded(arguments, object), kind), _stopped_run()
    hash(topic)
    match topic:
        case history.GridWindow():
            found = read_grid(
                run, topic.last, topic.columns, topic.search, topic.start, topic.count
            )
        case history.Durations():
            found = read_durations(run, topic.name, topic.last, 100)
        case history.Graph():
            found = surroundings(run, subject_of(topic.task), topic.depth, topic.unfolded).nodes
        case history.Timeline():
            found = live_timeline(run, topic.cycles, False)
        case _:
            found = subject_of(getattr(topic, "subject", ""))
    json_text(plain(found, False))


def read_command_line(data):
    """The arguments are parsed, and the command is not run."""
    name, *arguments = of_argument(data).split(" ")
    if name not in _PARSED:
        raise WeirError("there is no such command")
    try:
        with contextlib.redirect_stdout(io.StringIO()), weir.make_context("weir", []) as parent:
            _, command, arguments = weir.resolve_command(parent, [name, *arguments])
            command.make_context(name, arguments, parent).close()
    except click.exceptions.Exit:
        pass
    except click.ClickException as error:
        raise WeirError(error.format_message()) from None
