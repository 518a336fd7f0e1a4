"""What to do about events: of a task, and of the run. The site file has defaults for both."""

from workflow.definition.settings.kinds import BOOLEAN, DURATION, DURATIONS, TEXT, TEXTS
from workflow.definition.settings.typed import SettingsGroup, field_name, setting


class SiteTaskEvents(SettingsGroup):
    handlers: tuple[str, ...] = setting(TEXTS, "Commands to run on each of the `handler events`.")
    handler_events: tuple[str, ...] = setting(TEXTS, "Events of the task that call the `handlers`.")
    handler_retry_delays: tuple[float, ...] = setting(
        DURATIONS, "Waits before a failed handler is run again."
    )
    mail_events: tuple[str, ...] = setting(TEXTS, "Events of the task that send mail.")
    execution_timeout: float | None = setting(
        DURATION, "Raise an event if a job runs for longer than this."
    )
    submission_timeout: float | None = setting(
        DURATION, "Raise an event if a job waits longer to start."
    )


class TaskEvents(SiteTaskEvents):
    expired_handlers: tuple[str, ...] = setting(TEXTS, "Commands to run when the task expires.")
    late_offset: float | None = setting(
        DURATION, "How long after its cycle point the task counts as late."
    )
    late_handlers: tuple[str, ...] = setting(TEXTS, "Commands to run when the task is late.")
    deadline_offset: float | None = setting(
        DURATION, "How long after its cycle point the task should have finished."
    )
    submitted_handlers: tuple[str, ...] = setting(TEXTS, "Commands to run when a job is submitted.")
    started_handlers: tuple[str, ...] = setting(TEXTS, "Commands to run when a job starts.")
    succeeded_handlers: tuple[str, ...] = setting(TEXTS, "Commands to run when the task succeeds.")
    failed_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when the task fails with no retry left."
    )
    submission_failed_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when submission fails with no retry left."
    )
    warning_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when a job sends a WARNING message."
    )
    critical_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when a job sends a CRITICAL message."
    )
    retry_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when a job fails and will be retried."
    )
    submission_retry_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when submission fails and will be retried."
    )
    execution_timeout_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when the `execution timeout` passes."
    )
    submission_timeout_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when the `submission timeout` passes."
    )
    custom_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when a job sends a CUSTOM message."
    )

    def handlers_of(self, event: str) -> tuple[str, ...]:
        """The event's own `<event> handlers`, if it has such a setting."""
        # A custom output is an event too, and `submission_failed` is not `submission failed`.
        return () if "_" in event else getattr(self, f"{event} handlers".replace(" ", "_"), ())


class SiteRunEvents(SettingsGroup):
    handlers: tuple[str, ...] = setting(TEXTS, "Commands to run on each of the `handler events`.")
    handler_events: tuple[str, ...] = setting(TEXTS, "Events of the run that call the `handlers`.")
    mail_events: tuple[str, ...] = setting(TEXTS, "Events of the run that send mail.")
    startup_handlers: tuple[str, ...] = setting(TEXTS, "Commands to run when the scheduler starts.")
    shutdown_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when it stops in good order."
    )
    abort_handlers: tuple[str, ...] = setting(TEXTS, "Commands to run when it stops on an error.")
    died_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when a restart finds that the last scheduler died."
    )
    workflow_timeout: float | None = setting(DURATION, "How long after start-up the run times out.")
    workflow_timeout_handlers: tuple[str, ...] = setting(TEXTS, "Commands to run when it does.")
    abort_on_workflow_timeout: bool = setting(BOOLEAN, "Whether to stop with an error then.", False)
    stall_handlers: tuple[str, ...] = setting(TEXTS, "Commands to run when the run stalls.")
    stall_timeout: float = setting(DURATION, "How long a stall may last.", 3600.0)
    stall_timeout_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when it has lasted that long."
    )
    abort_on_stall_timeout: bool = setting(BOOLEAN, "Whether to stop with an error then.", True)
    inactivity_timeout: float | None = setting(
        DURATION, "How long the run may go without task activity."
    )
    inactivity_timeout_handlers: tuple[str, ...] = setting(
        TEXTS, "Commands to run when it has gone that long."
    )
    abort_on_inactivity_timeout: bool = setting(
        BOOLEAN, "Whether to stop with an error then.", False
    )
    restart_timeout: float = setting(
        DURATION, "How long a finished run waits for work when restarted.", 300.0
    )


class RunEvents(SiteRunEvents):
    expected_task_failures: tuple[str, ...] = setting(
        TEXTS, "Tasks, like `1/a`, that a test expects to fail."
    )

    def handlers_of(self, event: str) -> tuple[str, ...]:
        """The event's own `<event> handlers`, if it has such a setting."""
        return getattr(self, field_name(f"{event} handlers"), ())

    def timeout(self, event: str) -> float | None:
        """The seconds until `stall timeout` or one of the other timeout events."""
        seconds: float | None = getattr(self, field_name(event))
        return seconds

    def aborts_on(self, event: str) -> bool:
        return bool(getattr(self, field_name(f"abort on {event}")))


class RunMail(SettingsGroup):
    footer: str | None = setting(TEXT, "Text that ends each mail.")
    to: str | None = setting(TEXT, "Who receives mail; the user if unset.")
    sender: str | None = setting(TEXT, "The sender's address.", name="from")
    smtp: str | None = setting(TEXT, "The mail server, as `host` or `host:port`.")
    task_event_batch_interval: float = setting(DURATION, "Gather task events for this long.", 300.0)
