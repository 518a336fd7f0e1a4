"""The names in the event log. docs/commands.md says when each is logged, and with what context."""

from enum import StrEnum


class EventName(StrEnum):
    # A task's, in their order.
    SPAWN = "spawn"
    DEPEND = "depend"
    ALLOC = "alloc"
    PREPARE = "prepare"
    SUBMIT = "submit"
    PROLOG_START = "prolog-start"
    PROLOG_FINISH = "prolog-finish"
    START = "start"
    OUTPUT = "output"
    FINISH = "finish"
    EPILOG_START = "epilog-start"
    EPILOG_FINISH = "epilog-finish"
    FREE = "free"
    CLEAN = "clean"
    # A task's, at any time.
    EXCEPTION = "exception"
    RETRY = "retry"
    HOLD = "hold"
    RELEASE = "release"
    EXPIRE = "expire"
    POLL = "poll"
    MESSAGE = "message"
    REMARK = "remark"
    XTRIGGER = "xtrigger"
    REQUEST = "request"
    SET = "set"
    MERGE = "merge"
    REMOVE = "remove"
    # The whole run's.
    STARTUP = "startup"
    PAUSE = "pause"
    RESUME = "resume"
    RELOAD = "reload"
    BROADCAST = "broadcast"
    FLOW = "flow"
    STALL = "stall"
    SHUTDOWN = "shutdown"


class ExceptionType(StrEnum):
    """The `type` of an exception event."""

    CANCEL = "cancel"
    TIMELIMIT = "timelimit"
    OUT_OF_MEMORY = "out-of-memory"
    LOST = "lost"
    SUBMIT = "submit"
    PROLOG = "prolog"
    EVICTED = "evicted"
    REQUEUE = "requeue"
    LATE_REPORT = "late-report"
    INCOMPLETE = "incomplete"
    UNSATISFIABLE = "unsatisfiable"
    LATE = "late"
    TIMEOUT = "timeout"
    HANDLER = "handler"
    XTRIGGER = "xtrigger"
