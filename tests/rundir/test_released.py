"""The small files that release 0.2.0 stores. The samples are never made again."""

import shutil
from pathlib import Path

import pytest

from platforms.allocations.record import Records
from platforms.files.jobfiles import OPEN_ALLOCATIONS
from platforms.submit.limits import tally_file
from tests.support.engine import flow
from workflow.rundir.cylc.imports import ImportRecord
from workflow.rundir.last_scheduler import read_last_scheduler
from workflow.rundir.marker import Marker
from workflow.web import tokens

SAMPLES = Path(__file__).with_name("released") / "0.2.0"


def put(name, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(SAMPLES / name, path))


@pytest.fixture
def run(weir):
    return weir.install(flow("a"))


def test_a_runs_own_files(run):
    put("marker", run.path / ".weir")
    put("last-scheduler", run.last_scheduler)
    put("import", run.service / "import")
    assert Marker.read(run.path) == ("weir-run", {})
    last = read_last_scheduler(run)
    assert (last.contact.host, last.ending[0], last.closed) == ("login1", "stopped", True)
    assert ImportRecord.read(run) == ("forecast/run1", "forecast", "0" * 64, True)


def test_an_allocations_record(tmp_path):
    put("allocation.json", tmp_path / OPEN_ALLOCATIONS / "1.json")
    record = Records(tmp_path).read(1)
    assert (record.state, record.runner_id, record.settings.cores) == ("running", "77", 2)
    assert record.holders["1/a/01"][0].cores == (0, 1)


def test_the_tally_of_submitted_jobs(tmp_path):
    with tally_file.editing(put("tally", tmp_path / "tally")) as tally:
        assert (tally.submitted(), tally.live, tally.take("flow 1", 9)) == (4, 3, 5)


@pytest.mark.usefixtures("weir")
def test_tokens():
    put("tokens.json", tokens.token_file()).chmod(0o600)
    assert [(token.name, token.role) for token in tokens.read_tokens()] == [("colleague", "viewer")]
