"""Answers to queries: from the scheduler, or from the database if it has gone."""

from __future__ import annotations

import math
import time
from typing import Any

from workflow.base.errors import WeirError
from workflow.base.ids import parse_flows
from workflow.base.queries import PoolQuery, StatusQuery, SummaryQuery, WhyQuery
from workflow.base.states import RunState
from workflow.client.connection import DEFAULT_TIMEOUT_SECONDS, Connection
from workflow.client.errors import Disconnected, NotRunning, TimedOut
from workflow.protocol.messages import PingReply
from workflow.protocol.wire import Refusal
from workflow.rundir.contact import Contact, live_contact, read_contact
from workflow.rundir.paths import RunDir

# How long a scheduler may hold its run without listening, as it starts or ends.
_SETTLE_SECONDS = 3.0
# How long a ping may take; twice that where it needs a login.
SILENCE_SECONDS = 5.0
_SILENT = "is not answering, and may be frozen or overloaded"


def ping(run: RunDir, timeout: float | None = DEFAULT_TIMEOUT_SECONDS) -> PingReply:
    with Connection(run, timeout) as connection:
        return connection.ping()


def silence(run: RunDir) -> str | None:
    """What to tell the user, if the run's scheduler lets a ping go unanswered."""
    try:
        if contact := live_contact(run):
            try:
                ping(run, _patience(contact))
            except TimedOut:
                return f"{_named(contact)} {_SILENT}"
    except (WeirError, OSError):
        # Whoever is waiting for the scheduler meets the same error.
        pass
    return None


def live_view(run: RunDir, query: PoolQuery, timeout: float | None) -> Any:
    """Raises NotRunning if there is no scheduler."""
    with Connection(run, timeout) as connection:
        return connection.query(query)


def view(
    run: RunDir,
    query: PoolQuery,
    timeout: float | None = DEFAULT_TIMEOUT_SECONDS,
) -> Any:
    """If the database had to answer for a scheduler that is silent, `warning` says so."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    trouble = ""
    while contact := live_contact(run):
        try:
            return _ask(run, query, min(_patience(contact), timeout or math.inf), timeout)
        except TimedOut:
            trouble = f"{_named(contact)} {_SILENT}"
            break
        except NotRunning:
            trouble = f"{_named(contact)} is not listening"
        except Disconnected as error:
            trouble = str(error)
        if time.monotonic() >= deadline:
            break
        time.sleep(0.02)
    answer = _stored_view(run, query)
    if contact and isinstance(query, StatusQuery | WhyQuery):
        answer["warning"] = f"{trouble}; this is from the run's database"
    return answer


def _patience(contact: Contact) -> float:
    return SILENCE_SECONDS * (1 if contact.is_local else 2)


def _named(contact: Contact) -> str:
    return f"the scheduler (process {contact.pid} on {contact.host})"


def _ask(run: RunDir, query: PoolQuery, patience: float, timeout: float | None) -> Any:
    """A large view may rightly take long, so a ping first tells a scheduler that is frozen."""
    with Connection(run, patience) as connection:
        _answers_ping(connection)
        connection.set_timeout(timeout)
        try:
            return connection.query(query)
        except Refusal:
            if _answers_ping(connection):
                raise
    # One that is exiting refuses everything, and then the database can answer.
    raise NotRunning(run)


def _answers_ping(connection: Connection) -> bool:
    try:
        connection.ping()
    except Refusal:
        return False
    return True


def _stored_view(run: RunDir, query: PoolQuery) -> Any:
    # A contact file that is left over means that the scheduler died, or is out of reach.
    state = RunState.DISCONNECTED if read_contact(run) else RunState.STOPPED
    if isinstance(query, StatusQuery):
        return _stored_status(run, state)
    from workflow.store.restore import stopped_pool

    with stopped_pool(run) as pool:
        answer: dict[str, Any] = dict(pool.query(query, time.time()))
    if isinstance(query, SummaryQuery) or (isinstance(query, WhyQuery) and not query.task):
        answer["state"] = state
    return answer


def _stored_status(run: RunDir, state: str) -> dict[str, Any]:
    """From the rows alone: reading the definition again would take far longer."""
    from workflow.store.attention import stored_attention
    from workflow.store.errors import NeverStarted
    from workflow.store.reader import Reader

    with Reader(run.database) as reader:
        applied, rows, attention = reader.at_one_commit(
            lambda: (reader.versions(), reader.pool(), stored_attention(reader, run.id))
        )
    if not applied:
        raise NeverStarted
    tasks = [
        {
            "id": f"{row.cycle}/{row.name}",
            "state": row.state,
            "submit": row.submit,
            "held": bool(row.held),
            "queued": bool(row.queued),
            "runahead": bool(row.runahead),
            "flows": parse_flows(row.flows),
        }
        for row in rows
    ]
    heading = {"workflow": run.id, "state": state, "version": applied[-1].version}
    return {**heading, "tasks": tasks, "attention": attention}
