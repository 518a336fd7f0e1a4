"""Which events call handlers or send mail, and with what values."""

from collections.abc import Iterator, Mapping
from typing import Any

from platforms.wording import utc_text
from workflow.definition.model import Definition, Settings
from workflow.pool.job import Job
from workflow.pool.model.messages import Notice, NoticeHandled, RunContext
from workflow.pool.state import NOTICE, State
from workflow.pool.task import Task


def of_task(state: State, task: Task, event: str, message: str, job: Job | None = None) -> None:
    runtime = state.runtime(task)
    settings = runtime["events"]
    handlers = _handlers(settings, event)
    mailed = event in settings["mail events"] and state.context.mode == "live"
    if not (handlers or mailed) or _silenced(state, runtime):
        return
    meta = runtime["meta"]
    fields = {
        **{f"workflow_{key}": value for key, value in state.definition.settings["meta"].items()},
        **meta,
        **_common_fields(state.definition, state.context, event, message),
        "id": task.id,
        "name": task.name,
        "point": task.cycle,
        "submit_num": task.submit,
        # At a `retry`, this is the try to come.
        "try_num": task.tries + 1,
        "task_url": meta["URL"],
        **_job_fields(job),
    }
    if handlers:
        _give(state, event, task.id, fields, handlers, tuple(settings["handler retry delays"]))
    if mailed:
        _give(state, event, task.id, fields, mail=runtime["mail"])


def of_run(state: State, event: str, message: str) -> None:
    for notice in about_run(state.definition, state.context, event, message):
        _give(state, event, None, notice.fields, notice.handlers, mail=notice.mail)


def about_run(
    definition: Definition, context: RunContext, event: str, message: str
) -> Iterator[Notice]:
    """Unnumbered and unrecorded, so a scheduler that cannot commit can still give them."""
    if context.mode != "live":
        return
    scheduler = definition.settings["scheduler"]
    settings = scheduler["events"]
    fields = {
        **definition.settings["meta"],
        **_common_fields(definition, context, event, message),
        "host": context.host,
        "owner": context.user,
        # The scheduler listens on no port.
        "port": "",
    }
    if handlers := _handlers(settings, event):
        yield Notice("", event, None, fields, handlers, (), None)
    if event in settings["mail events"]:
        yield Notice("", event, None, fields, (), (), scheduler["mail"])


def handled(state: State, answer: NoticeHandled) -> None:
    notice = state.notices.pop(answer.id, None)
    if notice is None:
        return
    state.journal.remember(NOTICE, answer.id, None)
    for error in answer.errors:
        context = {"type": "handler", "severity": "warning", "note": error, "user": None}
        state.journal.event("exception", notice["task"], None, context)


def handlers_running(state: State) -> bool:
    return any(notice["handlers"] for notice in state.notices.values())


def give_again(state: State) -> None:
    """After a restart. How the last scheduler ended is no longer news."""
    for notice_id, values in sorted(state.notices.items(), key=lambda item: int(item[0])):
        if values["task"] is None and values["event"] in ("shutdown", "abort"):
            handled(state, NoticeHandled(notice_id))
        else:
            state.journal.effects.append(_notice(notice_id, values))


def _handlers(settings: Settings, event: str) -> tuple[str, ...]:
    own: tuple[str, ...] = settings.get(f"{event} handlers") or ()
    return own or (tuple(settings["handlers"]) if event in settings["handler events"] else ())


def _silenced(state: State, runtime: Settings) -> bool:
    if state.context.mode != "live":
        return bool(runtime["simulation"]["disable task event handlers"])
    return runtime["run mode"] == "skip" and bool(runtime["skip"]["disable task event handlers"])


def _common_fields(
    definition: Definition, context: RunContext, event: str, message: str
) -> dict[str, Any]:
    url = definition.settings["meta"]["URL"]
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


def _job_fields(job: Job | None) -> dict[str, Any]:
    fields: dict[str, Any] = {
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


def _give(
    state: State,
    event: str,
    task: str | None,
    fields: Mapping[str, Any],
    handlers: tuple[str, ...] = (),
    retry_delays: tuple[float, ...] = (),
    mail: Settings | None = None,
) -> None:
    state.change(last_notice=state.controls.last_notice + 1)
    notice_id = str(state.controls.last_notice)
    state.notices[notice_id] = values = {
        "event": event,
        "task": task,
        "fields": fields,
        "handlers": handlers,
        "retry_delays": retry_delays,
        "mail": mail and {"to": mail["to"], "from": mail["from"]},
    }
    state.journal.remember(NOTICE, notice_id, values)
    state.journal.effects.append(_notice(notice_id, values))


def _notice(notice_id: str, values: Mapping[str, Any]) -> Notice:
    return Notice(
        notice_id,
        values["event"],
        values["task"],
        values["fields"],
        tuple(values["handlers"]),
        tuple(values["retry_delays"]),
        values["mail"],
    )
