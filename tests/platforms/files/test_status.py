"""Reading status files and timing polls, neither of which needs a process."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from platforms.files.status import READ_BYTES, StatusReader
from platforms.follow.polling import PollTimer
from platforms.model import Exited, JobId, JobSpec, Message, Requeued, Started
from tests.support.dispatch import local_platform

JOB = JobId("1", "a", 1)
START = b"CYLC_JOB_INIT_TIME=1970-01-01T00:01:40Z\n"
HELLO = b"CYLC_MESSAGE=1970-01-01T00:01:50Z|INFO|a|b\n"
END = b"WEIR_JOB_EXIT_CODE=3\nCYLC_JOB_EXIT_TIME=1970-01-01T00:02:00Z\nCYLC_JOB_EXIT=ERR\n"
KEYS = [b"CYLC_MESSAGE=", b"WEIR_MESSAGE=", b"CYLC_JOB_EXIT=", b"WEIR_JOB_CLOCK=", b"|", b"\n"]
KEYS += [b"WEIR_JOB_EXIT_CODE=", b"CYLC_JOB_INIT_TIME=", b"WEIR_JOB_RESTART=", b"nan", b"1e999"]


def read(reader, text):
    reports, more = [], True
    while more:
        found, more = reader.feed(text[reader.offset : reader.offset + READ_BYTES], now=500.0)
        reports += found
    return reports


@given(st.lists(st.integers(0, len(START + HELLO + END))))
def test_it_makes_no_difference_when_the_file_is_read(cuts):
    reader, text = StatusReader(JOB), START + HELLO + END
    reports = [each for cut in [*sorted(cuts), None] for each in read(reader, text[:cut])]
    assert reports == [Started(JOB, 1, 100), Message(JOB, 2, 110, "INFO", "a|b")]
    assert reader.exit == Exited(JOB, 5, 120, 3, "ERR")


@given(st.lists(st.sampled_from(KEYS) | st.binary(max_size=8)))
def test_any_bytes_give_reports_in_order(pieces):
    reader, text = StatusReader(JOB), b"".join(pieces)
    lines = [each.line for each in read(reader, text) if not isinstance(each, Requeued)]
    assert lines == sorted(set(lines))
    assert reader.size == len(text)


def test_an_exit_code_that_no_process_can_have_is_not_believed():
    reader = StatusReader(JOB)
    read(reader, b"WEIR_JOB_EXIT_CODE=1e308\nCYLC_JOB_EXIT=ERR\n")
    assert reader.exit.exit_code == 1


def test_a_file_of_format_1_is_read_whole():
    """A job of release 0.1.0 wrote it. Each later format adds a file, and none is edited."""
    reader = StatusReader(JOB)
    text = Path(__file__).with_name("released").joinpath("format-1.status").read_bytes()
    started = 1798189540.519274
    assert read(reader, text) == [
        Started(JOB, 7, started),
        Message(JOB, 8, started, "INFO", "file ready"),
        Message(JOB, 9, started, "WARNING", "two\nlines, 100%"),
    ]
    assert reader.exit == Exited(JOB, 13, 1798189540.552572, 3, "ERR")


def test_nothing_is_believed_of_a_newer_format():
    reader = StatusReader(JOB)
    assert read(reader, b"WEIR_STATUS_VERSION=2\n" + START + HELLO + END) == []
    assert reader.exit is None and "has format 2" in reader.refusal


def test_committed_lines_are_not_reported_again():
    assert [type(each) for each in read(StatusReader(JOB, 1), START + HELLO)] == [Message]


def test_a_line_that_a_full_disk_cut_short_is_skipped():
    reader = StatusReader(JOB)
    read(reader, b"CYLC_JOB_EXIT=SUCC\x18\nCYLC_JOB_EXIT=SUCCEEDED\n")
    assert reader.exit.exit_code == 0


def test_an_endless_line_hides_nothing_after_it():
    reader = StatusReader(JOB)
    read(reader, b"x" * 200_000 + b"\n" + END)
    assert reader.exit.exit_code == 3


def test_a_file_that_is_rewritten_repeats_no_message():
    reader = StatusReader(JOB)
    read(reader, b"CYLC_JOB_PID=1\n" + START + HELLO)
    assert read(reader, START + HELLO + END) == []
    assert reader.exit.exit_code == 3


def test_times_never_go_back_when_the_clock_steps():
    early = b"CYLC_MESSAGE=1970-01-01T00:00:01Z|INFO|x\n"
    assert [each.time for each in read(StatusReader(JOB), START + early)] == [100, 100]


def due_times(timer, count):
    times = []
    for _ in range(count):
        times.append(timer.due)
        timer.advance(timer.due)
    return times


def test_the_last_polling_interval_repeats_and_the_task_overrides_the_platform():
    platform = local_platform(submission_polling_intervals=(7,), execution_polling_intervals=(9,))
    spec = JobSpec(JOB, "", {}, {}, execution_polling_seconds=(1, 10))
    timer = PollTimer(spec, platform, batch=False)
    timer.queued(0)
    assert due_times(timer, 2) == [7, 14]
    timer.running(100, for_seconds=0)
    assert due_times(timer, 3) == [101, 111, 121]


def test_polls_close_in_once_the_time_limit_has_passed():
    timer = PollTimer(
        JobSpec(JOB, "", {}, {}, time_limit_seconds=600), local_platform(), batch=True
    )
    timer.running(0, for_seconds=100)
    assert due_times(timer, 4) == [560, 680, 900, 1100]


def test_a_second_start_with_no_word_of_a_restart_withdraws_the_first_end():
    reader = StatusReader(JobId("1", "a", 1))
    reader.feed(b"WEIR_JOB_EXIT_CODE=143\nCYLC_JOB_EXIT=TERM\nWEIR_STATUS_VERSION=1\n", 0.0)
    assert reader.exit is None
    reader.feed(b"WEIR_STATUS_VERSION=1\nCYLC_JOB_INIT_TIME=\nCYLC_JOB_EXIT=SUCCEEDED\n", 0.0)
    assert reader.exit.exit_code == 0
