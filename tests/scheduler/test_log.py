import logging

import pytest

from tests.support.rows import event
from workflow.definition.site import site_from_text
from workflow.pool.model.rows import Changes
from workflow.rundir.paths import RunDir
from workflow.scheduler.log import SchedulerLog

log = logging.getLogger("workflow.test")


@pytest.fixture
def run(tmp_path):
    run = RunDir("flow", tmp_path / "flow")
    run.create()
    return run


def opened(run, restart=False):
    scheduler_log = SchedulerLog(run, restart, 0, None)
    site = "[scheduler]\n[[logging]]\nmaximum size in bytes = 200\nrolling archive length = 2"
    scheduler_log.configure(site_from_text(site), utc=True)
    return scheduler_log


def test_an_event_names_its_job_and_request(run):
    scheduler_log = opened(run)
    with scheduler_log.capturing():
        rows = [event(1), event(2, "submit", submit=3, request="abc", context='{"x":1}')]
        scheduler_log.record_events(Changes(events=rows))
    line = '1970-01-01T00:00:02Z INFO - [1/a/03] submit {"x":1} (request abc)\n'
    assert run.scheduler_log.read_text() == line


def test_files_rotate_and_the_oldest_go(run):
    with opened(run).capturing():
        for number in range(5):
            log.info("%s", str(number) * 150)
    with opened(run, restart=True).capturing():
        log.info("again")
    names = ["03-start-01.log", "04-start-01.log", "05-start-01.log", "06-restart-02.log", "log"]
    assert sorted(path.name for path in run.scheduler_logs.iterdir()) == names
    assert run.scheduler_log.read_text().endswith("again\n")


def test_text_can_neither_forge_a_line_nor_steer_a_terminal(run):
    with opened(run).capturing():
        log.info("%s", "a\n2030 ERROR - forged\r\x1b[2J \udcff")
    assert run.scheduler_log.read_text().endswith("a\n    2030 ERROR - forged\\x0d\\x1b[2J \\xff\n")
