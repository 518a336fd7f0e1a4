"""`weir cat-log`, for jobs on this machine."""

import os
import pty

import pytest

from tests.support.cli import Weir

RETRIED = r"""
    [scheduler]
        cycle point time zone = +01
    [scheduling]
        initial cycle point = 20300101T06
        [[graph]]
            R1 = model
    [runtime]
        [[model]]
            script = '''
                echo "try $CYLC_TASK_TRY_NUMBER"
                printf 'bell \033[2J \377\n' >&2
                ((CYLC_TASK_TRY_NUMBER == 2))
            '''
            execution retry delays = PT0S
"""
TASK = "flow//20300101T0600+01/model"


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    weir = Weir(tmp_path_factory.mktemp("ran"))
    weir("run", weir.source(RETRIED), "--no-run-name")
    yield weir
    weir.close()


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ([TASK], "try 2"),
        (["flow//20300101T06/model"], "try 2"),
        (["flow", "//2030-01-01T05:00Z/model/1"], "try 1"),
        ([TASK, "-s", "1", "-m", "a"], "try 1"),
        ([TASK, "-f", "s"], "CYLC_JOB_EXIT=SUCCEEDED"),
        ([TASK, "-m", "l"], "job.err\njob.out\n"),
        ([TASK, "-m", "d"], "/log/job/20300101T0600+01/model/02\n"),
        ([TASK, "--prepend-path"], "/model/02/job.out\n"),
        (["flow", "-m", "p"], "/log/scheduler/01-start-01.log\n"),
        (["flow", "-m", "l"], "install/01-install.log\n"),
        (["flow", "-f", "p"], "R1 = model"),
        (["flow", "-f", "c", "-r", "-1"], "R1 = model"),
    ],
)
def test_the_right_file_is_found(ran, arguments, text):
    assert text in ran("cat-log", *arguments).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["flow//20300101T06/modle"], 1, 'did you mean "20300101T0600+01/model"'),
        (["flow//soon/model"], 1, "has had no job"),
        ([f"{TASK}/3"], 1, "its latest is 02"),
        ([TASK, "-f", "nothing"], 1, "no such file"),
        ([TASK, "-f", "../01/job"], 1, "not a file in the log folder"),
        (["flow", "-r", "1"], 1, "no rotation 1"),
        (["flwo"], 1, 'did you mean "flow"'),
        (["flow//*/model"], 2, "name one task"),
        (["flow", "-s", "1"], 2, "needs a task"),
    ],
)
def test_what_cannot_be_shown_is_explained(ran, arguments, status, complaint):
    assert complaint in ran("cat-log", *arguments, status=status).stderr


def test_a_pipe_gets_the_bytes_and_a_terminal_gets_text(ran):
    piped = ran.spawn("cat-log", TASK, "-f", "e", text=False).communicate()[0]
    assert b"bell \x1b[2J \xff\n" in piped
    screen, terminal = pty.openpty()
    assert ran.spawn("cat-log", TASK, "-f", "e", stdout=terminal).wait() == 0
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert rb"bell \x1b[2J \xff" in shown


def test_following_shows_new_lines_and_ends_with_its_reader(ran):
    log = ran.write(ran.root / "flow/log/extra/notes", "one\ntwo\n")
    tail = ran.spawn("cat-log", "flow", "-f", "extra/notes", "-m", "te", "--tail-lines=1")
    assert tail.stdout.readline() == "two\n"
    with log.open("a") as file:
        file.write("three\n")
    assert tail.stdout.readline() == "three\n"
    tail.stdout.close()
    assert tail.wait() == 141
