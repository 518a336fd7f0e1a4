"""Mail about events. Task events are batched, so that many failures make few messages."""

from __future__ import annotations

import asyncio
import logging
import smtplib
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from email.errors import MessageError
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from platforms.concurrency import Tasks, back_off, pause
from workflow.base.concerns import one_line
from workflow.base.errors import WeirError
from workflow.base.states import Interruption
from workflow.definition.run_settings import WORKFLOW_EVENTS
from workflow.definition.runtime.checks import TASK_EVENTS
from workflow.pool.model.messages import Notice, NoticeHandled, RunContext, Shutdown
from workflow.scheduler.effects.details import (
    Details,
    Explainer,
    all_fields,
    cause_of,
    uses_details,
)
from workflow.scheduler.effects.quoting import fill_in_text
from workflow.scheduler.log import as_text
from workflow.scheduler.run_config import RunConfig

log = logging.getLogger(__name__)

DEFAULT_SERVER = "localhost:25"
# For each exchange with the server.
PATIENCE_SECONDS = 30.0
MOST_EVENTS_LISTED = 1000
# Of those, how many come with their explanation.
MOST_EXPLAINED = 5
# The first and the longest delay between tries.
RETRY_SECONDS = (1.0, 60.0)
# Both count from a mail's first try.
GIVE_UP_SECONDS = 3600.0
GIVE_UP_AT_EXIT_SECONDS = 15.0
# The events that a mail explains.
_TROUBLES = frozenset({*TASK_EVENTS, *WORKFLOW_EVENTS}) - {
    *("submitted", "started", "succeeded", "custom"),
    *("startup", "shutdown", "reachable"),
}


class Mailer:
    def __init__(
        self,
        config: RunConfig,
        context: RunContext,
        explainer: Explainer,
        emit: Callable[[NoticeHandled], None],
    ) -> None:
        self._config = config
        self._context = context
        self._explainer = explainer
        self._emit = emit
        # By notice, from the time of its event until its mail is composed.
        self._details: dict[str, asyncio.Task[Details]] = {}
        self._explained: Counter[tuple[str, str]] = Counter()
        self._work = Tasks()
        self._gathered: dict[tuple[str, str], list[Notice]] = {}
        self._gathering = self._comes_back = False
        self._ending = asyncio.Event()

    def handle(self, notice: Notice) -> None:
        wanted, settings = notice.mail or {}, self._config.definition.scheduler.mail
        to = wanted.get("to") or settings.to or self._context.user
        sender = wanted.get("from") or settings.sender or f"notifications@{self._context.host}"
        is_wanted = notice.event in _TROUBLES or uses_details(notice, settings.footer or "")
        if is_wanted and (notice.task is None or self._explained[to, sender] < MOST_EXPLAINED):
            self._explained[to, sender] += notice.task is not None
            self._details[notice.id] = asyncio.create_task(self._explainer.details(notice))
        if notice.task is None:
            self._work.start(self._send(to, sender, [notice]))
            return
        self._gathered.setdefault((to, sender), []).append(notice)
        if not self._gathering:
            self._gathering = True
            self._work.start(self._send_gathered())

    async def finish(self, ending: Shutdown) -> None:
        self._comes_back = ending.reason in tuple(Interruption)
        self._ending.set()
        await self._work.wait()

    def cancel(self) -> None:
        self._work.cancel()
        for task in self._details.values():
            task.cancel()

    async def close(self) -> None:
        self.cancel()
        await self._work.close()
        await asyncio.gather(*self._details.values(), return_exceptions=True)

    async def _send_gathered(self) -> None:
        """The first event goes at once, and those that follow it after the interval."""
        while self._gathered:
            gathered, self._gathered = self._gathered, {}
            self._explained.clear()
            for (to, sender), notices in gathered.items():
                self._work.start(self._send(to, sender, notices))
            settings = self._config.definition.scheduler.mail
            await pause(settings.task_event_batch_interval, unless=self._ending)
        self._gathering = False

    async def _send(self, to: str, sender: str, notices: Sequence[Notice]) -> None:
        details = {}
        for notice in notices:
            if notice.id in self._details:
                details[notice.id] = await self._details[notice.id]
                del self._details[notice.id]
        error = await self._send_with_retries(to, sender, notices, details)
        for notice in notices if error is not None else ():
            self._emit(NoticeHandled(notice.id, (error,) if error else ()))

    async def _send_with_retries(
        self, to: str, sender: str, notices: Sequence[Notice], details: Mapping[str, Details]
    ) -> str | None:
        """Returns why the mail was given up, nothing if it went, or None if the restart has it."""
        began, delays = time.monotonic(), back_off(*RETRY_SECONDS)
        said = ""
        while True:
            # A scheduler that has lost its run may still say so.
            if notices[0].event != "abort":
                self._config.tenure.require()
            # Read for each try, so that `reload --global` can mend it.
            site = self._config.definition.site
            server = site.scheduler.mail.smtp or DEFAULT_SERVER
            patience = min(PATIENCE_SECONDS, self._config.limit_seconds or PATIENCE_SECONDS)
            try:
                message = self._compose(to, sender, notices, details)
                await asyncio.to_thread(
                    _send_by_smtp, message, server, self._context.host, patience
                )
            # The email package raises IndexError and AttributeError on some malformed addresses.
            except (OSError, ValueError, IndexError, AttributeError, MessageError) as error:
                problem = f"cannot send mail to {to} through {server}: {error}"
                limit = GIVE_UP_AT_EXIT_SECONDS if self._ending.is_set() else GIVE_UP_SECONDS
                left = began + limit - time.monotonic()
                if not _may_pass(error):
                    return problem
                # A machine that shuts down stops its mail server too.
                if self._comes_back and notices[0].event != "shutdown":
                    log.warning("%s; the restart tries again", problem)
                    return None
                if left <= 0:
                    return problem
            else:
                log.info("sent mail to %s: %s", to, message["Subject"])
                return ""
            if problem != said:
                log.warning("%s; trying again", said := problem)
            if self._ending.is_set():
                await asyncio.sleep(min(next(delays), left))
            else:
                await pause(min(next(delays), left), unless=self._ending)

    def _compose(
        self, to: str, sender: str, notices: Sequence[Notice], details: Mapping[str, Details]
    ) -> EmailMessage:
        context = self._context
        message = EmailMessage()
        message["To"], message["From"] = _header(to), _header(sender)
        message["Subject"] = _header(_subject(notices, context.workflow_id))
        message["Date"] = formatdate(localtime=True)
        message["Message-ID"] = make_msgid(domain=context.host)
        lines = [as_text(_describe(notice)) for notice in notices[:MOST_EVENTS_LISTED]]
        if more := len(notices) - len(lines):
            lines.append(f"and {more:,} more")
        for notice in notices:
            if notice.id in details and notice.event in _TROUBLES:
                why, path = details[notice.id]
                lines += ["", *map(as_text, [*why.split("\n"), f"log: {path}"])]
        lines += ["", f"workflow: {context.workflow_id}", f"host: {context.host}"]
        lines += [f"owner: {context.user}", "", self._footer(notices[0], details)]
        text = "\n".join(lines).rstrip().encode(errors="backslashreplace").decode()
        message.set_content(text, cte="quoted-printable")
        return message

    def _footer(self, notice: Notice, details: Mapping[str, Details]) -> str:
        context = self._context
        footer = self._config.definition.scheduler.mail.footer or ""
        names = {"workflow": context.workflow_id, "suite": context.workflow_id, "port": ""}
        own = all_fields(notice, details.get(notice.id))
        fields = {**names, "host": context.host, "owner": context.user, **own}
        try:
            return fill_in_text(footer, fields)
        except WeirError as error:
            log.warning("the mail footer is left out: %s", error)
            return ""


def _send_by_smtp(message: EmailMessage, server: str, own_name: str, patience: float) -> None:
    with closing(smtplib.SMTP(server, local_hostname=own_name, timeout=patience)) as smtp:
        if refused := smtp.send_message(message):
            log.warning("the mail server refused %s", ", ".join(refused))
        # The mail has been taken, and must not be sent again whatever the reply.
        with suppress(OSError):
            smtp.quit()


def _may_pass(error: Exception) -> bool:
    """SMTP's replies from 500 up are final, and so is a message that cannot be composed."""
    match error:
        case smtplib.SMTPRecipientsRefused():
            return any(code < 500 for code, _ in error.recipients.values())
        case smtplib.SMTPResponseException():
            return error.smtp_code < 500
        case smtplib.SMTPNotSupportedError():
            return False
    return isinstance(error, OSError)


def _header(text: str) -> str:
    """No line break, and nothing that would be decoded into one."""
    return as_text(" ".join(text.split())).replace("=?", "= ?")


def _job(notice: Notice) -> str:
    submit = notice.fields.get("submit_num")
    return f"{notice.task}/{submit:02d}" if submit else str(notice.task)


def _subject(notices: Sequence[Notice], workflow: str) -> str:
    first = notices[0]
    if first.task is None:
        return f"[workflow {first.event}] {workflow}"
    if len(notices) == 1:
        return f"[{_job(first)} {first.event}] {workflow}"
    if all(notice.event == first.event for notice in notices):
        return f"[{len(notices)} tasks {first.event}] {workflow}"
    return f"[{len(notices)} task events] {workflow}"


def _describe(notice: Notice) -> str:
    said, cause = notice.fields.get("message"), cause_of(notice)
    if cause != one_line(str(said)):
        said = cause if cause.startswith(str(said)) else f"{said}: {cause}"
    if notice.task is None:
        return f"{notice.event}: {said}" if said else notice.event
    return f"{notice.event}: {_job(notice)}" + (f" - {said}" if said else "")
