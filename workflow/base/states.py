"""The states of tasks, jobs and runs, and the modes that they run and stop in.

Each value is the word that is stored, sent and printed.
"""

from enum import StrEnum


class TaskState(StrEnum):
    WAITING = "waiting"
    PREPARING = "preparing"
    SUBMITTED = "submitted"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SUBMIT_FAILED = "submit-failed"
    EXPIRED = "expired"


class JobState(StrEnum):
    PREPARING = "preparing"
    SUBMITTED = "submitted"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SUBMIT_FAILED = "submit-failed"


# A job's state equals the task state of the same name, so these serve for both.
ACTIVE_STATES = (TaskState.PREPARING, TaskState.SUBMITTED, TaskState.RUNNING)
FAILED_STATES = (TaskState.FAILED, TaskState.SUBMIT_FAILED)
FINAL_STATES = (TaskState.SUCCEEDED, *FAILED_STATES, TaskState.EXPIRED)


class RunState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    STALLED = "stalled"
    STOPPING = "stopping"
    STOPPED = "stopped"
    # Its scheduler died, or is out of reach.
    DISCONNECTED = "disconnected"
    # It is another user's, so its state cannot be known. Only in lists of runs.
    PRIVATE = "private"


class Ending(StrEnum):
    """How a scheduler ended: the `kind` of its shutdown event."""

    COMPLETED = "completed"
    STOPPED = "stopped"
    ABORTED = "aborted"


class Interruption(StrEnum):
    """The reasons for a stop that nobody asked of the run, after which it is revived."""

    SIGTERM = "its scheduler got SIGTERM"
    SIGHUP = "its scheduler got SIGHUP"
    CONDEMNED = "its host is condemned"


class RunMode(StrEnum):
    LIVE = "live"
    DUMMY = "dummy"
    SIMULATION = "simulation"
    # For tasks only.
    SKIP = "skip"


# The modes in which a job is a process on some host.
REAL_MODES = (RunMode.LIVE, RunMode.DUMMY)


class StopMode(StrEnum):
    """Mildest first."""

    CLEAN = "clean"
    KILL = "kill"
    NOW = "now"
    NOW_NOW = "now-now"
