"""The fuzz readers of files: each puts its bytes where Weir looks, and uses what was accepted."""

import contextlib
import json
import os
import shutil
import sqlite3
import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

from platforms.allocations import views
from platforms.doubt import Doubt
from platforms.files.route_files import RouteFiles
from platforms.model import Exited, JobAddress, JobId, Refused
from platforms.submit.limits import tally_file
from platforms.submit.limits.tally import Demand
from platforms.wording import utc_text
from tests.support.cylc_runs import SAMPLES
from tests.support.fuzz_readers import ask_everything, of_argument
from tests.support.pool import Bench, Memory, cycling, listed
from workflow.base.commands import Set
from workflow.base.errors import WeirError
from workflow.client.allocating import allocations_of
from workflow.definition.build import load_definition
from workflow.definition.items import lists
from workflow.definition.options import LoadOptions
from workflow.definition.site import site_from_text
from workflow.pool.imported.first_step import first_step
from workflow.pool.model.messages import RunContext, StartOptions
from workflow.pool.pool import Pool
from workflow.rundir.cylc.imports import ImportRecord, refuse_if_half_imported, rivalry_warnings
from workflow.rundir.last_scheduler import read_last_scheduler
from workflow.rundir.marker import Marker
from workflow.rundir.paths import RunDir
from workflow.store.cylc.reading import read_cylc_state
from workflow.web import tokens

NOW = 2e9
_CYLC_SAMPLE = SAMPLES / "forecast"


@contextlib.contextmanager
def _run_with(name, data):
    """A run, in a home folder of its own, that has this one file."""
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home):
        run = RunDir("flow", Path(home, "weir-run/flow"))
        (file := run.path / name).parent.mkdir(parents=True)
        file.write_bytes(data)
        file.chmod(0o600)
        try:
            yield run
        except Doubt as doubt:
            raise WeirError(str(doubt)) from None


def _can_be_stored(*values):
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        for value in values:
            connection.execute("SELECT ?", (ascii(value) if isinstance(value, str) else value,))


def read_items(data):
    """From a job's file, and then from `weir set --items`."""
    run = Bench(
        listed(cycling("a => x<p> => z\nx<p>[-P1] => x<p>", final=2), settings="limit = 20")
    )
    run.produce("1/a", p=data)
    run.ask(Set(("2/a",), items=(("", of_argument(data)),)))
    run.succeed(*run.live)
    run.restart()
    ask_everything(run)
    items = lists.parse(lists.decode(data), run.pool.definition.items.parameters["p"])
    assert lists.from_text(lists.as_text(items)) == items


def read_allocation(data):
    with _run_with(f"{views.OPEN_ALLOCATIONS}/1.json", data) as run:
        for each in allocations_of(run, ended=True):
            json.dumps([each.summary, each.to_json(), utc_text(each.ended_at or each.asked_at)])
        for record in views.read_records(run.path, NOW, ended=False, live=True):
            if isinstance(record, views.Unreadable):
                raise WeirError(record.reason)
            views.node_rows(run.id, record, live=True)
            views.double_bookings(run.id, record)


def read_tally(data):
    """Only a newer format is refused. A damaged tally must be begun again."""
    with _run_with("tally", data) as run:
        for _ in range(2):
            with tally_file.editing(run.path / "tally") as tally:
                tally.hear("flow", Demand(NOW, ((0, 3),)), 1, None)
                tally.is_fresh(NOW)
                assert 0 <= tally.take("flow", min(10 - tally.submitted(), 10)) <= 3
                assert tally.live >= 0


def read_route(data):
    job = JobId("1", "a", 1)
    with _run_with(f"log/job/{job}/route", data) as run:
        match RouteFiles(str(run.path)).read(job):
            case JobAddress() as address:
                assert all(isinstance(each, str) for each in (*address[:8], *address.hosts))
                dict(address.settings or {})
            case Refused() as refusal:
                _can_be_stored(refusal.reason.strip(), refusal.platform)


def read_tokens(data):
    with _run_with("../../.weir/tokens.json", data):
        for token in tokens.read_tokens():
            utc_text(token.created_at)
        tokens.add_owner()


def read_marker(data):
    with _run_with(".weir", data) as run:
        marker = Marker.read(run.path)
        for part, base in marker.symlink_dirs.items():
            Path(base, marker.root_name, run.id, part).resolve()
        marker.write(run.path)
        assert Marker.read(run.path) == marker


def read_last_scheduler_file(data):
    with _run_with(".service/last-scheduler", data) as run:
        if not (last := read_last_scheduler(run)):
            raise WeirError("it counts as missing")
        assert last.may_wake in (True, False)
        for moment in last.revivals:
            utc_text(moment)


def read_import_record(data):
    with _run_with(".service/import", data) as run:
        ImportRecord.read(run).write(run)
        rivalry_warnings(run)
        refuse_if_half_imported(run)


@cache
def _cylc_definition():
    options = LoadOptions({"GREETING": "hello", "MEMBERS": [1]})
    site = site_from_text("[platforms]\n[[far]]")
    return load_definition(_CYLC_SAMPLE / "source/flow.cylc", options, site)


def read_cylc_database(data):
    """Each line changes one value of a run that Cylc left: `table column row value`."""
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copyfile(_CYLC_SAMPLE / "8.7.0/run.sqlite", Path(folder, "db"))
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            with connection:
                for line in data.decode(errors="ignore").split("\n"):
                    _change(connection, line)
        state = read_cylc_state(path)
    context = RunContext("flow", "flow", "/runs/flow", "uuid", "me", "here")
    definition, store = _cylc_definition(), Memory()
    # An import goes on only if each job that was sent has ended.
    sent = (job for job in state.jobs if job.is_unfinished and job.state != "preparing")
    sequels = {job.id: [Exited(job.id, 1, NOW, 0)] for job in sent}
    changes = first_step(state, sequels, definition, (context, context), str, NOW).changes
    _can_be_stored(*{value for row in (*changes.tasks, *changes.jobs) for value in row})
    store.commit(changes)
    pool = Pool(definition, context, store, store.stored())
    store.commit(pool.start(StartOptions(), NOW).changes)
    store.commit(pool.handle((), NOW + 1).changes)


def _change(connection, line):
    try:
        table, column, row, value = line.split(" ", 3)
        if not (table.isidentifier() and column.isidentifier()):
            raise ValueError(line)
        wanted = f"SELECT rowid FROM {table} LIMIT 1 OFFSET ? % (SELECT count(*) FROM {table})"
        update = f"UPDATE {table} SET {column} = nullif(?, 'NULL') WHERE rowid = ({wanted})"
        connection.execute(update, (value, int(row)))
    except (ValueError, OverflowError, sqlite3.Error):
        raise WeirError("that is no change to the database") from None
