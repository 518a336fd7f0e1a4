"""Turn the growing text of a job's status file into reports. docs/jobs.md gives the format."""

from __future__ import annotations

import math
from datetime import datetime
from urllib.parse import unquote

from platforms.model import Exited, JobId, Message, Requeued, Started

FORMAT = 1
READ_BYTES = 65_536
# Ends a line that its writer could not finish.
CANCELLED = b"\x18"
MESSAGE_KEYS = ("CYLC_MESSAGE", "WEIR_MESSAGE")
# More than a job can write.
LINES_A_SECOND = 100_000
EXIT_CODES = {"SUCCEEDED": 0, "TERM": 143, "XCPU": 152}
CAUSES = {"SUCCEEDED": "", "XCPU": "timelimit"}

Progress = Started | Message | Requeued


class StatusReader:
    """Each read overlaps the last line seen, which shows whether the file has been edited.

    An end is kept in `exit` and not reported, since a batch system may yet requeue the job.
    """

    def __init__(self, job: JobId, lines_reported: int = 0) -> None:
        self.job = job
        self.offset = 0
        # How much of the file has been seen, unfinished lines included.
        self.size = 0
        self.started_at: float | None = None
        self.exit: Exited | None = None
        # Whether the job, having failed, saw to it that nothing it started is left.
        self.cleared = False
        # By parameter, the bytes in each list that it has made; None if it could not count them.
        self.list_sizes: dict[str, float | None] = {}
        # Why none of the file is believed, if it is in a format that this release does not know.
        self.refusal = ""
        self._lines_reported = lines_reported
        self._line = 0
        self._overlap = b""
        self._seen_messages: set[int] = set()
        self._rereading = False
        self._time = 0.0
        self._clock: float | None = None
        self._exit_time: float | None = None
        self._exit_code: int | None = None

    def feed(self, data: bytes, now: float) -> tuple[list[Progress], bool]:
        """Take the bytes from `offset` on. Also says whether to read again at once."""
        if not data.startswith(self._overlap):
            self.offset, self._overlap, self._rereading = 0, b"", True
            return [], True
        self.size = self.offset + len(data)
        from_the_top = not self._overlap
        fresh = data[len(self._overlap) :]
        more = len(data) >= READ_BYTES
        *lines, partial = fresh.split(b"\n")
        if lines:
            overlap = (lines[-1] + b"\n")[-200:]
            self.offset += len(data) - len(partial) - len(overlap)
            self._overlap = overlap
        elif more:
            # No line of ours is this long.
            self._overlap = data[-200:]
            self.offset += len(data) - len(self._overlap)
        if lines and from_the_top:
            self._line = max(self._line, _lines_before(lines[0]))
        reports = []
        for line in lines:
            self._line += 1
            report = None if line.endswith(CANCELLED) else self._take(line, now)
            if report and self._line > self._lines_reported:
                reports.append(report)
        self._rereading = self._rereading and more
        return reports, more

    def forget_attempt(self) -> None:
        """The batch system will start the job again."""
        self.started_at = self.exit = self._exit_code = self._exit_time = None
        self.cleared, self.list_sizes = False, {}

    def _take(self, line: bytes, now: float) -> Progress | None:
        key, _, value = line.decode(errors="replace").partition("=")
        match key:
            case _ if self.refusal:
                return None
            case "WEIR_STATUS_VERSION" if (_number(value) or 0) > FORMAT:
                self.refusal = (
                    f"its status file has format {value[:20]}, and this release of Weir reads up to"
                    f" {FORMAT}; restart the run with the newer release that submitted it"
                )
            case "WEIR_STATUS_VERSION" if self.exit:
                # A requeued job whose `owner` has been removed does not know that it ran before.
                self.forget_attempt()
                return None if self._rereading else Requeued(self.job, "it has started again")
            case "WEIR_JOB_CLEARED":
                self.cleared = value == "1"
            case "WEIR_LIST":
                parameter, _, size = value.partition(" ")
                self.list_sizes[parameter] = _number(size)
            case "WEIR_JOB_CLOCK":
                self._clock = _number(value)
            case "CYLC_JOB_INIT_TIME" if self.started_at is None:
                self.started_at = self._stamp(_iso_time(value), now)
                return Started(self.job, self._line, self.started_at)
            case "CYLC_MESSAGE" | "WEIR_MESSAGE" if value.count("|") >= 2 and not self.exit:
                if self._rereading and hash(line) in self._seen_messages:
                    return None
                self._seen_messages.add(hash(line))
                when, severity, text = value.split("|", 2)
                text = unquote(text) if key == "WEIR_MESSAGE" else text
                time = self._stamp(_iso_time(when), now)
                return Message(self.job, self._line, time, severity, text)
            case "WEIR_JOB_EXIT_CODE":
                code = _number(value)
                self._exit_code = int(code) if code is not None and 0 <= code < 256 else None
            case "CYLC_JOB_EXIT_TIME":
                self._exit_time = _iso_time(value)
            case "CYLC_JOB_EXIT" if value and not self.exit:
                exit_code = EXIT_CODES.get(value, 1)
                if exit_code and self._exit_code:
                    exit_code = self._exit_code
                time = self._stamp(self._exit_time, now)
                line_number = max(self._line, self._lines_reported + 1)
                self.exit = Exited(self.job, line_number, time, exit_code, CAUSES.get(value, value))
            case "WEIR_JOB_RESTART":
                self.forget_attempt()
                return None if self._rereading else Requeued(self.job, f"restart {value}")
        return None

    def _stamp(self, written: float | None, now: float) -> float:
        """A job's times never go back, though some are in whole seconds and clocks can step."""
        self._time = max(self._time, self._clock or written or now)
        self._clock = None
        return self._time


def _lines_before(first: bytes) -> int:
    """A file that begins with a message was removed and made again.

    It is numbered from that message's time: after all earlier lines, and alike at each restart.
    """
    key, _, value = first.decode(errors="replace").partition("=")
    seconds = _iso_time(value.partition("|")[0]) if key in MESSAGE_KEYS else None
    return int(seconds or 0) * LINES_A_SECOND


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _iso_time(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
