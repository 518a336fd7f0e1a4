"""The builder's keywords and their types, for editors and type checkers.

`python -m tools.builder_settings` writes this module from `workflow/definition/settings/`.
"""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from os import PathLike
from typing import Literal, TypedDict

from workflow.builder.values import Named

Text = str | PathLike[str]
Texts = str | Named | Sequence[str | Named | None]
Duration = str | timedelta
NamedTexts = Mapping[str, Text | int | float | None]


class WorkflowExperimental(TypedDict, total=False):
    """Behaviour that Cylc has on trial."""

    all: bool | None
    """Turn on everything in this section."""
    expire_triggers: bool | None
    """Suicide triggers expire their tasks."""


class WorkflowHousekeeping(TypedDict, total=False):
    """What to keep behind the oldest active cycle. Unset keeps all."""

    job_logs: Duration | None
    """Beyond this, a cycle's job logs become one archive."""
    work: Duration | None
    """Beyond this, a cycle's work folder is removed."""
    history: Duration | None
    """Beyond this, events, rows and archives are removed."""


class WorkflowMainLoop(TypedDict, total=False):
    """One plugin."""

    interval: Duration | None
    """How often it runs."""


class WorkflowEvents(TypedDict, total=False):
    """What to do when something happens to the run. Unset values come from the site file."""

    handlers: Texts | None
    """Commands to run on each of the `handler events`."""
    handler_events: Texts | None
    """Events of the run that call the `handlers`."""
    mail_events: Texts | None
    """Events of the run that send mail."""
    startup_handlers: Texts | None
    """Commands to run when the scheduler starts."""
    shutdown_handlers: Texts | None
    """Commands to run when it stops in good order."""
    abort_handlers: Texts | None
    """Commands to run when it stops on an error."""
    died_handlers: Texts | None
    """Commands to run when a restart finds that the last scheduler died."""
    workflow_timeout: Duration | None
    """How long after start-up the run times out."""
    workflow_timeout_handlers: Texts | None
    """Commands to run when it does."""
    abort_on_workflow_timeout: bool | None
    """Whether to stop with an error then."""
    stall_handlers: Texts | None
    """Commands to run when the run stalls."""
    stall_timeout: Duration | None
    """How long a stall may last."""
    stall_timeout_handlers: Texts | None
    """Commands to run when it has lasted that long."""
    abort_on_stall_timeout: bool | None
    """Whether to stop with an error then."""
    inactivity_timeout: Duration | None
    """How long the run may go without task activity."""
    inactivity_timeout_handlers: Texts | None
    """Commands to run when it has gone that long."""
    abort_on_inactivity_timeout: bool | None
    """Whether to stop with an error then."""
    restart_timeout: Duration | None
    """How long a finished run waits for work when restarted."""
    expected_task_failures: Texts | None
    """Tasks, like `1/a`, that a test expects to fail."""


class WorkflowMail(TypedDict, total=False):
    """Mail about events. Unset values come from the site file."""

    footer: Text | None
    """Text that ends each mail."""
    to: Text | None
    """Who receives mail; the user if unset."""
    from_: Text | None
    """The sender's address."""
    task_event_batch_interval: Duration | None
    """Gather task events for this long."""


class WorkflowMeta(TypedDict, total=False):
    """Words about the workflow, for people and for handlers."""

    description: Text | None
    """What the workflow does."""
    title: Text | None
    """The same in one line."""
    URL: Text | None
    """Where its documentation is."""


class WorkflowSettings(TypedDict, total=False):
    """The keywords of `Workflow`."""

    initial_cycle_point: str | int | date | None
    """The first point; also `now`, `next()`, `previous()`."""
    final_cycle_point: str | int | date | None
    """The last point, or an offset from the first."""
    initial_cycle_point_constraints: Texts | None
    """The first point must fit one, like `T00`."""
    final_cycle_point_constraints: Texts | None
    """The last point must fit one."""
    hold_after_cycle_point: str | int | date | None
    """Hold every task beyond this point."""
    stop_after_cycle_point: str | int | date | None
    """Stop once every task up to this point is done."""
    cycling_mode: Literal["gregorian", "360day", "365day", "366day", "integer"] | None
    """The calendar."""
    runahead_limit: Duration | None
    """How far tasks may run ahead: cycles, or a span."""
    sequential_xtriggers: bool | None
    """Check xtriggers one cycle at a time."""
    utc_mode: bool | None
    """Whether to keep time in UTC; the site's setting if unset."""
    allow_implicit_tasks: bool | None
    """Whether a task may lack a `[runtime]` section."""
    install: Texts | None
    """More files, and folders ending in `/`, to send to job hosts."""
    cycle_point_format: Text | None
    """How points are written, like `CCYYMMDDThhZ` or `%Y%m%d`."""
    cycle_point_num_expanded_year_digits: int | None
    """Year digits beyond four."""
    cycle_point_time_zone: Text | None
    """The zone of cycle points, like `+0530`; `Z` if unset."""
    experimental: WorkflowExperimental | None
    """Behaviour that Cylc has on trial."""
    housekeeping: WorkflowHousekeeping | None
    """What to keep behind the oldest active cycle. Unset keeps all."""
    main_loop: Mapping[str, WorkflowMainLoop] | None
    """No effect. Weir's main loop has no plugins."""
    events: WorkflowEvents | None
    """What to do when something happens to the run. Unset values come from the site file."""
    mail: WorkflowMail | None
    """Mail about events. Unset values come from the site file."""
    meta: WorkflowMeta | NamedTexts | None
    """Words about the workflow, for people and for handlers."""


class TaskMeta(TypedDict, total=False):
    """Words about the task, for people and for handlers."""

    title: Text | None
    """One line about the task."""
    description: Text | None
    """More about it."""
    URL: Text | None
    """Where its documentation is."""


class TaskSkip(TypedDict, total=False):
    """How the task behaves in skip mode."""

    outputs: Texts | None
    """The outputs to complete; the required ones if unset."""
    disable_task_event_handlers: bool | None
    """Whether handlers stay silent."""


class TaskSimulation(TypedDict, total=False):
    """How the task behaves in simulation and dummy modes."""

    default_run_length: Duration | None
    """How long a job pretends to run."""
    speedup_factor: float | None
    """Run for the time limit divided by this instead."""
    time_limit_buffer: Duration | None
    """A dummy job's limit beyond its length."""
    fail_cycle_points: Texts | None
    """The points at which the task fails, or `all`."""
    fail_try_1_only: bool | None
    """Whether a retry then succeeds."""
    disable_task_event_handlers: bool | None
    """Whether handlers stay silent."""


class TaskEnvironmentFilter(TypedDict, total=False):
    """Which inherited variables reach the job."""

    include: Texts | None
    """Only these."""
    exclude: Texts | None
    """Not these."""


class TaskJob(TypedDict, total=False):
    """Cylc 7's way to choose a platform, together with `[remote]`."""

    batch_system: Text | None
    """Choose a platform that has this job runner."""
    batch_submit_command_template: Text | None
    """Choose one with this submit command."""


class TaskRemote(TypedDict, total=False):
    """Cylc 7's way to choose a platform, together with `[job]`."""

    host: Text | None
    """Choose a platform that has this host."""
    owner: Text | None
    """No effect. The SSH configuration names the remote user."""
    retrieve_job_logs: bool | None
    """No effect. The platform's setting decides."""
    retrieve_job_logs_max_size: Text | None
    """No effect. The platform's setting decides."""
    retrieve_job_logs_retry_delays: Duration | Sequence[Duration] | None
    """No effect. The platform's setting decides."""


class TaskEvents(TypedDict, total=False):
    """What to do when something happens to the task. Unset values come from the site file."""

    handlers: Texts | None
    """Commands to run on each of the `handler events`."""
    handler_events: Texts | None
    """Events of the task that call the `handlers`."""
    handler_retry_delays: Duration | Sequence[Duration] | None
    """Waits before a failed handler is run again."""
    mail_events: Texts | None
    """Events of the task that send mail."""
    execution_timeout: Duration | None
    """Raise an event if a job runs for longer than this."""
    submission_timeout: Duration | None
    """Raise an event if a job waits longer to start."""
    expired_handlers: Texts | None
    """Commands to run when the task expires."""
    late_offset: Duration | None
    """How long after its cycle point the task counts as late."""
    late_handlers: Texts | None
    """Commands to run when the task is late."""
    deadline_offset: Duration | None
    """How long after its cycle point the task should have finished."""
    submitted_handlers: Texts | None
    """Commands to run when a job is submitted."""
    started_handlers: Texts | None
    """Commands to run when a job starts."""
    succeeded_handlers: Texts | None
    """Commands to run when the task succeeds."""
    failed_handlers: Texts | None
    """Commands to run when the task fails with no retry left."""
    submission_failed_handlers: Texts | None
    """Commands to run when submission fails with no retry left."""
    warning_handlers: Texts | None
    """Commands to run when a job sends a WARNING message."""
    critical_handlers: Texts | None
    """Commands to run when a job sends a CRITICAL message."""
    retry_handlers: Texts | None
    """Commands to run when a job fails and will be retried."""
    submission_retry_handlers: Texts | None
    """Commands to run when submission fails and will be retried."""
    execution_timeout_handlers: Texts | None
    """Commands to run when the `execution timeout` passes."""
    submission_timeout_handlers: Texts | None
    """Commands to run when the `submission timeout` passes."""
    custom_handlers: Texts | None
    """Commands to run when a job sends a CUSTOM message."""


class TaskMail(TypedDict, total=False):
    """Mail about the task's events."""

    from_: Text | None
    """The sender's address."""
    to: Text | None
    """Who receives it."""


class TaskWorkflowStatePolling(TypedDict, total=False):
    """For a task that waits on another workflow, written `name<workflow::task>` in the graph."""

    interval: Duration | None
    """The wait between checks."""
    max_polls: int | None
    """How many checks to make before failing."""
    message: Text | None
    """Wait for this message instead of a status."""
    alt_cylc_run_dir: Text | None
    """The run root that holds the other workflow."""
    verbose_mode: bool | None
    """Whether the check reports in detail."""


class TaskResources(TypedDict, total=False):
    """What each job needs. All but `nodes` are per node. Weir's own."""

    nodes: int | None
    """How many nodes."""
    cores: int | None
    """How many cores."""
    gpus: int | None
    """How many GPUs."""
    memory: str | None
    """How much memory."""
    exclusive: bool | None
    """Whether the job has its nodes to itself."""
    requires: Texts | None
    """Properties that its nodes must have."""
    partition: Text | None
    """The partition to run in."""


class TaskSettings(TypedDict, total=False):
    """Those of a task or family."""

    completion: Text | None
    """Which outputs complete the task, joined by `and` and `or`."""
    platform: Text | None
    """Where jobs run: a platform, a group, or a `$(command)` naming one."""
    inherit: Texts | None
    """Parent families. A first `None` keeps the task out of their trees."""
    script: Text | None
    """The job's main shell code."""
    init_script: Text | None
    """Runs first, before the job's environment exists."""
    env_script: Text | None
    """Runs before the task's `[environment]` is set."""
    err_script: Text | None
    """Runs when the job fails or is killed."""
    exit_script: Text | None
    """Runs last, when the job has succeeded."""
    pre_script: Text | None
    """Runs just before `script`."""
    post_script: Text | None
    """Runs just after `script`."""
    work_sub_directory: Text | None
    """The job's folder under `work/`; `<point>/<task>` if unset."""
    execution_polling_intervals: Duration | Sequence[Duration] | None
    """Waits between polls of a running job."""
    execution_retry_delays: Duration | Sequence[Duration] | None
    """The wait before each retry of a failed job."""
    execution_time_limit: Duration | None
    """How long a job may run before it is killed."""
    submission_polling_intervals: Duration | Sequence[Duration] | None
    """Waits between polls of a queued job."""
    submission_retry_delays: Duration | Sequence[Duration] | None
    """The wait before each retry of a submission."""
    run_mode: Literal["live", "skip"] | None
    """`skip` completes the task with no job."""
    priority: int | None
    """Higher goes first in queues. Weir's own."""
    meta: TaskMeta | NamedTexts | None
    """Words about the task, for people and for handlers."""
    skip: TaskSkip | None
    """How the task behaves in skip mode."""
    simulation: TaskSimulation | None
    """How the task behaves in simulation and dummy modes."""
    environment_filter: TaskEnvironmentFilter | None
    """Which inherited variables reach the job."""
    job: TaskJob | None
    """Cylc 7's way to choose a platform, together with `[remote]`."""
    remote: TaskRemote | None
    """Cylc 7's way to choose a platform, together with `[job]`."""
    events: TaskEvents | None
    """What to do when something happens to the task. Unset values come from the site file."""
    mail: TaskMail | None
    """Mail about the task's events."""
    workflow_state_polling: TaskWorkflowStatePolling | None
    """For a task that waits on another workflow, written `name<workflow::task>` in the graph."""
    environment: NamedTexts | None
    """The job's variables, set in order."""
    directives: NamedTexts | None
    """Options for the batch system."""
    outputs: NamedTexts | None
    """Custom outputs, which the graph can trigger off."""
    resources: TaskResources | None
    """What each job needs. All but `nodes` are per node. Weir's own."""
