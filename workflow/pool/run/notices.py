"""Which events call handlers or send mail, and with what values."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Flag, auto

from platforms.model import Cause
from platforms.wording import utc_text
from workflow.base.concerns import ConcernKind, one_line
from workflow.base.contexts import Severity
from workflow.base.events import ExceptionType
from workflow.base.ids import TaskId
from workflow.base.states import JobState, RunMode
from workflow.definition.settings.runtime import TaskSettings
from workflow.pool.model.codec import encode
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.graph import Graph
from workflow.pool.model.job import Job
from workflow.pool.model.journal import FactKind, Journal
from workflow.pool.model.messages import Notice, NoticeHandled, RunContext
from workflow.pool.model.task import Task
from workflow.pool.run.broadcasts import Broadcasts
from workflow.pool.run.concerns import Concerns

_STORED = ("event", "task", "fields", "handlers", "retry_delays", "mail", "cause", "job", "about")


class Channel(Flag):
    HANDLERS = auto()
    MAIL = auto()
    BOTH = HANDLERS | MAIL


_NONE = Channel(0)


class Notices(StoredFields):
    """Each is stored until it has been answered. An `event` is named as in Cylc's settings."""

    last_notice: int = stored(0)

    def __init__(
        self,
        journal: Journal,
        context: RunContext,
        graph: Graph,
        broadcasts: Broadcasts,
        concerns: Concerns,
    ) -> None:
        super().__init__(journal)
        self._context = context
        self._graph = graph
        self._broadcasts = broadcasts
        self._concerns = concerns
        self.unanswered: dict[str, Notice] = {}
        for key, values in journal.restored[FactKind.NOTICE].items():
            lists = {name: tuple(values[name]) for name in ("handlers", "retry_delays")}
            self.unanswered[key] = Notice(key, **values | lists)

    @property
    def handlers_running(self) -> bool:
        return any(notice.handlers for notice in self.unanswered.values())

    def channels(self, task: Task, event: str) -> Channel:
        """Those that the event would go through."""
        handlers, mailed = self._audience(self._broadcasts.settings_of(task), event)
        return (Channel.HANDLERS if handlers else _NONE) | (Channel.MAIL if mailed else _NONE)

    def address(self, task: Task) -> tuple[str | None, str | None]:
        mail = self._broadcasts.settings_of(task).mail
        return mail.to, mail.sender

    def of_task(
        self,
        task: Task,
        event: str,
        message: str,
        job: Job | None = None,
        only: Channel = Channel.BOTH,
        cause: str = "",
    ) -> None:
        """`cause` is by default how the job failed, or else the message."""
        settings = self._broadcasts.settings_of(task)
        events = settings.events
        handlers, mailed = self._audience(settings, event)
        if not (handlers or mailed):
            return
        fields = {
            **{f"workflow_{key}": value for key, value in self._graph.definition.meta.items()},
            **settings.meta,
            **self._common_fields(event, message),
            "id": str(task.id),
            "name": task.name,
            "point": task.cycle,
            "submit_num": task.submit,
            # At a `retry`, this is the try to come.
            "try_num": task.tries + 1,
            "task_url": settings.meta["URL"],
            **_job_fields(job),
        }
        cause = one_line(cause or _failure(job) or message)
        has_log = job is not None and job.real and job.started_at is not None
        job_id = str(job.id) if job and has_log else None
        notice = Notice("", event, str(task.id), fields, cause=cause, job=job_id)
        if handlers and Channel.HANDLERS in only:
            self._give(replace(notice, handlers=handlers, retry_delays=events.handler_retry_delays))
        if mailed and Channel.MAIL in only:
            self._give(replace(notice, mail={"to": settings.mail.to, "from": settings.mail.sender}))

    def of_run(self, event: str, message: str, cause: str = "", about: str | None = None) -> None:
        """`cause` is by default the message. `about` is the task that `%(why)s` explains."""
        for notice in self.unrecorded(event, message):
            self._give(replace(notice, cause=one_line(cause or message), about=about))

    def unrecorded(self, event: str, message: str) -> Iterator[Notice]:
        """The notices of a run's event, which a scheduler that cannot commit can still give."""
        context, definition = self._context, self._graph.definition
        if context.mode != RunMode.LIVE:
            return
        events, mail = definition.scheduler.events, definition.scheduler.mail
        fields = {
            **definition.meta,
            **self._common_fields(event, message),
            "host": context.host,
            "owner": context.user,
            # The scheduler listens on no port.
            "port": "",
        }
        notice = Notice("", event, None, fields, cause=one_line(message))
        if handlers := events.handlers_of(event) or (
            events.handlers if event in events.handler_events else ()
        ):
            yield replace(notice, handlers=handlers)
        if event in events.mail_events:
            yield replace(notice, mail={"to": mail.to, "from": mail.sender})

    def handled(self, answer: NoticeHandled) -> None:
        notice = self._drop(answer.id)
        if notice is None:
            return
        task = TaskId.parse(notice.task) if notice.task else None
        for error in answer.errors:
            self._journal.exception(task, ExceptionType.HANDLER, Severity.WARNING, error)
        # It stands until the same handlers next work, or the same people are next reached.
        subject = encode(notice.handlers or (notice.mail or {}).get("to"))
        if answer.errors:
            what = f"{notice.event} {'handler' if notice.handlers else 'mail'}"
            message = f"the {what} of {notice.task or 'the run'} failed: {answer.errors[0]}"
            self._concerns.note(ConcernKind.HANDLER, subject, message)
        else:
            self._concerns.clear(ConcernKind.HANDLER, subject)

    def give_again(self) -> None:
        """After a restart. How the last scheduler ended is no longer news."""
        for notice in sorted(self.unanswered.values(), key=lambda notice: int(notice.id)):
            if notice.task is None and notice.event in ("shutdown", "abort"):
                self._drop(notice.id)
            else:
                self._journal.emit(notice)

    def _drop(self, notice_id: str) -> Notice | None:
        if notice_id in self.unanswered:
            self._journal.save_fact(FactKind.NOTICE, notice_id, None)
        return self.unanswered.pop(notice_id, None)

    def _give(self, notice: Notice) -> None:
        self.last_notice += 1
        notice = replace(notice, id=str(self.last_notice))
        self.unanswered[notice.id] = notice
        values = {name: getattr(notice, name) for name in _STORED}
        self._journal.save_fact(FactKind.NOTICE, notice.id, values)
        self._journal.emit(notice)

    def _audience(self, settings: TaskSettings, event: str) -> tuple[tuple[str, ...], bool]:
        """The handlers of a task's event, and whether it is mailed."""
        events = settings.events
        handlers = events.handlers_of(event) or (
            events.handlers if event in events.handler_events else ()
        )
        mailed = event in events.mail_events and self._context.mode == RunMode.LIVE
        if (handlers or mailed) and self._is_silenced(settings):
            return (), False
        return handlers, mailed

    def _is_silenced(self, settings: TaskSettings) -> bool:
        if self._context.mode != RunMode.LIVE:
            return settings.simulation.disable_task_event_handlers
        return settings.run_mode == RunMode.SKIP and settings.skip.disable_task_event_handlers

    def _common_fields(self, event: str, message: str) -> dict[str, object]:
        context, url = self._context, self._graph.definition.meta["URL"]
        return {
            "event": event,
            "message": message,
            "workflow": context.workflow_id,
            "uuid": context.uuid,
            "workflow_url": url,
            # Cylc 7's names.
            "suite": context.workflow_id,
            "suite_uuid": context.uuid,
            "suite_url": url,
        }


def _failure(job: Job | None) -> str:
    if job is None or job.state not in (JobState.FAILED, JobState.SUBMIT_FAILED):
        return ""
    code = f"exit code {job.exit_code}" if job.exit_code else ""
    if code and job.cause in (Cause.ERROR, "EXIT"):
        return code
    has_code = not code or f"code {job.exit_code}" in (job.note or "")
    return f"{job.cause}: {job.note}" + ("" if has_code else f" ({code})")


def _job_fields(job: Job | None) -> dict[str, object]:
    fields: dict[str, object] = {
        "platform_name": job and job.platform,
        "job_runner_name": job and job.runner,
        "job_id": job and job.runner_id,
        "submit_time": job and _time_field(job.submitted_at),
        "start_time": job and _time_field(job.started_at),
        "finish_time": job and _time_field(job.finished_at),
    }
    return fields | {
        "batch_sys_name": fields["job_runner_name"],
        "batch_sys_job_id": fields["job_id"],
        "user@host": fields["platform_name"],
    }


def _time_field(seconds: float | None) -> str | None:
    return None if seconds is None else utc_text(seconds)
