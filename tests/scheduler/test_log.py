import logging
import shutil

import pytest

from tests.support.rows import event
from workflow.definition.site import site_from_text
from workflow.pool.model.rows import Changes
from workflow.rundir.claim import Claim
from workflow.rundir.paths import RunDir
from workflow.scheduler.log import SchedulerLog
from workflow.scheduler.log_file import LogFile

log = logging.getLogger("workflow.test")


@pytest.fixture
def claim(tmp_path):
    run = RunDir("flow", tmp_path / "flow")
    run.create()
    with Claim(run) as claim:
        yield claim


@pytest.fixture
def run(claim):
    return claim.run


def opened(claim, restart=False):
    scheduler_log = SchedulerLog(LogFile(claim, restart), 0, None)
    site = "[scheduler]\n[[logging]]\nmaximum size in bytes = 200\nrolling archive length = 2"
    scheduler_log.configure(site_from_text(site), utc=True)
    return scheduler_log


def test_an_event_names_its_job_and_request(claim, run):
    scheduler_log = opened(claim)
    with scheduler_log.capturing():
        rows = [event(1), event(2, "submit", submit=3, request="abc", context='{"x":1}')]
        scheduler_log.record_events(Changes(events=rows))
    line = '1970-01-01T00:00:02Z INFO - [1/a/03] submit {"x":1} (request abc)\n'
    assert run.scheduler_log.read_text() == line


def test_files_rotate_and_the_oldest_go(claim, run):
    with opened(claim).capturing():
        for number in range(5):
            log.info("%s", str(number) * 150)
    with opened(claim, restart=True).capturing():
        log.info("again")
    names = ["03-start-01.log", "04-start-01.log", "05-start-01.log", "06-restart-02.log", "log"]
    assert sorted(path.name for path in run.scheduler_logs.iterdir()) == names
    assert run.scheduler_log.read_text().endswith("again\n")


def test_text_can_neither_forge_a_line_nor_steer_a_terminal(claim, run):
    with opened(claim).capturing():
        log.info("%s", "a\n2030 ERROR - forged\r\x1b[2J \udcff")
    assert run.scheduler_log.read_text().endswith("a\n    2030 ERROR - forged\\x0d\\x1b[2J \\xff\n")


@pytest.mark.parametrize("level", [logging.INFO, logging.WARNING], ids=["rotation", "warning"])
@pytest.mark.parametrize("folder", ["log", "log/scheduler"])
def test_a_removed_folder_is_made_again(claim, run, folder, level):
    with opened(claim).capturing():
        log.info("%s", "x" * 160 if level == logging.INFO else "")
        shutil.rmtree(run.path / folder)
        log.log(level, "still here")
    assert run.scheduler_log.read_text().endswith("still here\n")


def test_a_removed_run_is_not_made_again(claim, run):
    with opened(claim).capturing():
        shutil.rmtree(run.path)
        log.warning("too late")
    assert not run.path.exists()


def test_a_finish_is_a_warning_by_its_state_and_not_by_its_words(claim, run):
    contexts = ['{"state":"succeeded","note":"once failed"}', '{"state": "submit-failed"}']
    scheduler_log = opened(claim)
    with scheduler_log.capturing():
        rows = [event(1, "finish", context=context) for context in contexts]
        scheduler_log.record_events(Changes(events=rows))
    levels = [line.split()[1] for line in run.scheduler_log.read_text().splitlines()]
    assert levels == ["INFO", "WARNING"]
