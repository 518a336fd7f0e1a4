"""The settings of one task or family."""

from collections.abc import Mapping

from workflow.definition.settings.events import TaskEvents
from workflow.definition.settings.kinds import (
    BOOLEAN,
    DURATION,
    DURATIONS,
    INTEGER,
    MEMORY,
    NUMBER,
    PROSE,
    TEXT,
    TEXTS,
    integer_from,
    one_of,
)
from workflow.definition.settings.schema import Setting
from workflow.definition.settings.typed import (
    SettingsGroup,
    named_texts,
    optional_subsection,
    section_of,
    setting,
    subsection,
)


class SkipSettings(SettingsGroup):
    outputs: tuple[str, ...] = setting(
        TEXTS, "The outputs to complete; the required ones if unset."
    )
    disable_task_event_handlers: bool = setting(BOOLEAN, "Whether handlers stay silent.", True)


class SimulationSettings(SettingsGroup):
    default_run_length: float = setting(DURATION, "How long a job pretends to run.", 10.0)
    speedup_factor: float | None = setting(
        NUMBER, "Run for the time limit divided by this instead."
    )
    time_limit_buffer: float = setting(DURATION, "A dummy job's limit beyond its length.", 30.0)
    fail_cycle_points: tuple[str, ...] = setting(
        TEXTS, "The points at which the task fails, or `all`."
    )
    fail_try_1_only: bool = setting(BOOLEAN, "Whether a retry then succeeds.", True)
    disable_task_event_handlers: bool = setting(BOOLEAN, "Whether handlers stay silent.", True)


class EnvironmentFilter(SettingsGroup):
    include: tuple[str, ...] = setting(TEXTS, "Only these.")
    exclude: tuple[str, ...] = setting(TEXTS, "Not these.")


class Cylc7Job(SettingsGroup):
    batch_system: str | None = setting(TEXT, "Choose a platform that has this job runner.")
    batch_submit_command_template: str | None = setting(
        TEXT, "Choose one with this submit command."
    )


class Cylc7Remote(SettingsGroup):
    host: str | None = setting(TEXT, "Choose a platform that has this host.")
    owner: str | None = setting(TEXT, "The SSH configuration names the remote user.", unused=True)
    retrieve_job_logs: bool | None = setting(
        BOOLEAN, "The platform's setting decides.", unused=True
    )
    retrieve_job_logs_max_size: str | None = setting(
        TEXT, "The platform's setting decides.", unused=True
    )
    retrieve_job_logs_retry_delays: tuple[float, ...] = setting(
        DURATIONS, "The platform's setting decides.", unused=True
    )


class TaskMail(SettingsGroup):
    sender: str | None = setting(TEXT, "The sender's address.", name="from")
    to: str | None = setting(TEXT, "Who receives it.")


class StatePolling(SettingsGroup):
    interval: float | None = setting(DURATION, "The wait between checks.")
    max_polls: int | None = setting(
        INTEGER, "How many checks to make before failing.", name="max-polls"
    )
    message: str | None = setting(TEXT, "Wait for this message instead of a status.")
    alt_cylc_run_dir: str | None = setting(
        TEXT, "The run root that holds the other workflow.", name="alt-cylc-run-dir"
    )
    verbose_mode: bool | None = setting(BOOLEAN, "Whether the check reports in detail.")


class ResourceSettings(SettingsGroup):
    nodes: int = setting(integer_from(1), "How many nodes.", 1)
    cores: int = setting(integer_from(1), "How many cores.", 1)
    gpus: int = setting(integer_from(0), "How many GPUs.", 0)
    memory: int = setting(MEMORY, "How much memory.", 0)
    exclusive: bool = setting(BOOLEAN, "Whether the job has its nodes to itself.", False)
    requires: tuple[str, ...] = setting(TEXTS, "Properties that its nodes must have.")
    partition: str | None = setting(TEXT, "The partition to run in.")


class TaskSettings(SettingsGroup):
    completion: str | None = setting(
        TEXT, "Which outputs complete the task, joined by `and` and `or`."
    )
    platform: str | None = setting(
        TEXT, "Where jobs run: a platform, a group, or a `$(command)` naming one."
    )
    inherit: tuple[str, ...] = setting(
        TEXTS, "Parent families. A first `None` keeps the task out of their trees."
    )
    script: str = setting(TEXT, "The job's main shell code.", "")
    init_script: str = setting(
        TEXT, "Runs first, before the job's environment exists.", "", name="init-script"
    )
    env_script: str = setting(
        TEXT, "Runs before the task's `[environment]` is set.", "", name="env-script"
    )
    err_script: str = setting(TEXT, "Runs when the job fails or is killed.", "", name="err-script")
    exit_script: str = setting(
        TEXT, "Runs last, when the job has succeeded.", "", name="exit-script"
    )
    pre_script: str = setting(TEXT, "Runs just before `script`.", "", name="pre-script")
    post_script: str = setting(TEXT, "Runs just after `script`.", "", name="post-script")
    work_sub_directory: str | None = setting(
        TEXT,
        "The job's folder under `work/`; `<point>/<task>` if unset.",
        name="work sub-directory",
    )
    execution_polling_intervals: tuple[float, ...] = setting(
        DURATIONS, "Waits between polls of a running job."
    )
    execution_retry_delays: tuple[float, ...] = setting(
        DURATIONS, "The wait before each retry of a failed job."
    )
    execution_time_limit: float | None = setting(
        DURATION, "How long a job may run before it is killed."
    )
    submission_polling_intervals: tuple[float, ...] = setting(
        DURATIONS, "Waits between polls of a queued job."
    )
    submission_retry_delays: tuple[float, ...] = setting(
        DURATIONS, "The wait before each retry of a submission."
    )
    run_mode: str = setting(
        one_of("live", "skip"), "`skip` completes the task with no job.", "live"
    )
    priority: int = setting(integer_from(0, 31), "Higher goes first in queues. Weir's own.", 16)
    meta: Mapping[str, str] = named_texts(
        "Words about the task, for people and for handlers.",
        Setting("title", PROSE, "One line about the task.", ""),
        Setting("description", PROSE, "More about it.", ""),
        Setting("URL", TEXT, "Where its documentation is.", ""),
        Setting("<name>", PROSE, "Anything else."),
    )
    skip: SkipSettings = subsection(SkipSettings, "How the task behaves in skip mode.")
    simulation: SimulationSettings = subsection(
        SimulationSettings, "How the task behaves in simulation and dummy modes."
    )
    environment_filter: EnvironmentFilter = subsection(
        EnvironmentFilter, "Which inherited variables reach the job."
    )
    job: Cylc7Job = subsection(
        Cylc7Job, "Cylc 7's way to choose a platform, together with `[remote]`."
    )
    remote: Cylc7Remote = subsection(
        Cylc7Remote, "Cylc 7's way to choose a platform, together with `[job]`."
    )
    events: TaskEvents = subsection(
        TaskEvents,
        "What to do when something happens to the task. Unset values come from the site file.",
    )
    mail: TaskMail = subsection(TaskMail, "Mail about the task's events.")
    workflow_state_polling: StatePolling = subsection(
        StatePolling,
        "For a task that waits on another workflow, written `name<workflow::task>` in the graph.",
    )
    environment: Mapping[str, str] = named_texts(
        "The job's variables, set in order.",
        Setting("<variable>", TEXT, "The job's shell evaluates it. `%(name)s` is a parameter."),
    )
    directives: Mapping[str, str] = named_texts(
        "Options for the batch system.",
        Setting("<directive>", TEXT, "Its value, which may be empty."),
    )
    outputs: Mapping[str, str] = named_texts(
        "Custom outputs, which the graph can trigger off.",
        Setting("<output>", TEXT, "The message that completes it."),
    )
    resources: ResourceSettings | None = optional_subsection(
        ResourceSettings, "What each job needs. All but `nodes` are per node. Weir's own."
    )

    def scripts(self) -> dict[str, str]:
        """Those that are not empty, by their names in the file."""
        scripts = {
            "init-script": self.init_script,
            "env-script": self.env_script,
            "pre-script": self.pre_script,
            "script": self.script,
            "post-script": self.post_script,
            "err-script": self.err_script,
            "exit-script": self.exit_script,
        }
        return {name: text for name, text in scripts.items() if text}


NAMESPACE = section_of(
    TaskSettings,
    "<namespace>",
    "A task or family, or several with commas between them. All inherit from `root`.",
)
