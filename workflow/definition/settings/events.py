"""The event and mail settings that both `flow.cylc` and `global.cylc` have."""

from __future__ import annotations

from typing import Any

from workflow.definition.settings.kinds import BOOLEAN, DURATION, DURATIONS, TEXT, TEXTS
from workflow.definition.settings.schema import Setting


def workflow_events(defaults: dict[str, Any]) -> list[Setting]:
    """Only the site file has defaults, so that a workflow's unset values let the site's show."""
    rows = [
        ("handlers", TEXTS, "Commands to run on each of the `handler events`."),
        ("handler events", TEXTS, "Events of the run that call the `handlers`."),
        ("mail events", TEXTS, "Events of the run that send mail."),
        ("startup handlers", TEXTS, "Commands to run when the scheduler starts."),
        ("shutdown handlers", TEXTS, "Commands to run when it stops in good order."),
        ("abort handlers", TEXTS, "Commands to run when it stops on an error."),
        ("workflow timeout", DURATION, "How long after start-up the run times out."),
        ("workflow timeout handlers", TEXTS, "Commands to run when it does."),
        ("abort on workflow timeout", BOOLEAN, "Whether to stop with an error then."),
        ("stall handlers", TEXTS, "Commands to run when the run stalls."),
        ("stall timeout", DURATION, "How long a stall may last."),
        ("stall timeout handlers", TEXTS, "Commands to run when it has lasted that long."),
        ("abort on stall timeout", BOOLEAN, "Whether to stop with an error then."),
        ("inactivity timeout", DURATION, "How long the run may go without task activity."),
        ("inactivity timeout handlers", TEXTS, "Commands to run when it has gone that long."),
        ("abort on inactivity timeout", BOOLEAN, "Whether to stop with an error then."),
        ("restart timeout", DURATION, "How long a finished run waits for work when restarted."),
    ]
    return [Setting(name, kind, help, defaults.get(name)) for name, kind, help in rows]


WORKFLOW_MAIL = (
    Setting("footer", TEXT, "Text that ends each mail."),
    Setting("to", TEXT, "Who receives mail; the user if unset."),
    Setting("from", TEXT, "The sender's address."),
)

TASK_EVENTS = (
    Setting("handlers", TEXTS, "Commands to run on each of the `handler events`."),
    Setting("handler events", TEXTS, "Events of the task that call the `handlers`."),
    Setting("handler retry delays", DURATIONS, "Waits before a failed handler is run again."),
    Setting("mail events", TEXTS, "Events of the task that send mail."),
    Setting("execution timeout", DURATION, "Raise an event if a job runs for longer than this."),
    Setting("submission timeout", DURATION, "Raise an event if a job waits longer to start."),
)
