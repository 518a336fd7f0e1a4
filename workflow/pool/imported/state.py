"""What Cylc stored of a run. Cycle points are as it wrote them, and times are in seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from platforms.model import JobId
from workflow.base.ids import TaskId
from workflow.base.states import ACTIVE_STATES, REAL_MODES, JobState, RunMode, TaskState
from workflow.pool.model.record import Flows


class CylcParameters(NamedTuple):
    version: str
    mode: RunMode
    time_zone: str | None
    initial_point: str | None
    # These three are set only if a flag or a command gave them.
    final_point: str | None
    start_point: str | None
    stop_point: str | None
    hold_point: str | None
    stop_task: str | None
    stop_time: float | None
    paused: bool


class CylcPassage(NamedTuple):
    """One task in one set of flows."""

    flows: Flows
    state: TaskState
    submit: int
    flow_wait: bool
    # Triggered by hand, and not yet submitted.
    manual: bool
    # By name.
    outputs: frozenset[str]
    spawned_at: float


class CylcPoolTask(NamedTuple):
    flows: Flows
    state: TaskState
    held: bool
    # Whether each is satisfied, by its task and the message of its output.
    prerequisites: Mapping[tuple[TaskId, str], bool]
    # The labels of those that are satisfied.
    xtriggers: frozenset[str]


class CylcRetries(NamedTuple):
    used: int = 0
    due: float | None = None


class CylcJob(NamedTuple):
    id: JobId
    flows: Flows
    mode: RunMode
    try_number: int
    state: JobState
    prepared_at: float
    submitted_at: float | None
    started_at: float | None
    finished_at: float | None
    # `ERR`, or what ended it.
    signal: str | None
    platform: str | None
    runner: str | None
    runner_id: str | None

    @property
    def task(self) -> TaskId:
        return TaskId(self.id.cycle, self.id.task)

    @property
    def is_unfinished(self) -> bool:
        """Whether it may be a process on some host, for all that Cylc knew."""
        return self.mode in REAL_MODES and TaskState(self.state) in ACTIVE_STATES


class CylcBroadcast(NamedTuple):
    # `*` is every point.
    cycle: str
    namespace: str
    path: tuple[str, ...]
    text: str


@dataclass(frozen=True, slots=True)
class CylcState:
    parameters: CylcParameters
    # Python literals.
    template_variables: Mapping[str, str]
    # Descriptions, by number.
    flows: Mapping[int, str]
    # Each task's, oldest first.
    passages: Mapping[TaskId, Sequence[CylcPassage]]
    pool: Mapping[TaskId, CylcPoolTask]
    # In the order in which they were prepared.
    jobs: Sequence[CylcJob]
    # When a job completed each of its custom outputs.
    output_times: Mapping[JobId, Mapping[str, float]]
    execution_retries: Mapping[TaskId, CylcRetries]
    submission_retries: Mapping[TaskId, CylcRetries]
    # Tasks whose handlers, mail or log retrieval Cylc had yet to finish.
    unfinished_actions: Sequence[TaskId]
    held: Sequence[TaskId]
    late: frozenset[TaskId]
    broadcasts: Sequence[CylcBroadcast]
    # By signature.
    xtrigger_results: Mapping[str, Mapping[str, object]]

    @property
    def began_at(self) -> float | None:
        return min((each[0].spawned_at for each in self.passages.values()), default=None)

    def is_awaited(self, job: CylcJob) -> bool:
        """Whether a task in the pool waits for this job to end."""
        task = self.pool.get(job.task)
        if task is None or not {task.state, TaskState(job.state)}.issubset(ACTIVE_STATES):
            return False
        return job.id.submit >= max(each.submit for each in self.passages[job.task])
