"""Hourly workflows on the pure pool, which start at their first cycle point."""

import json

from tests.support.pool import Bench
from workflow.pool.model.messages import Notice, NoticeHandled

# 2030-01-01T00:00Z.
START = 1_893_456_000.0
MINUTE, HOUR = 60.0, 3600.0


def hourly(lines, runtime="", scheduling="", every="PT1H"):
    return f"""
[scheduler]
UTC mode = True
[[events]]
abort on stall timeout = False
[scheduling]
initial cycle point = 20300101T00Z
{scheduling}
[[graph]]
{every} = \"\"\"
{lines}
\"\"\"
[runtime]
{runtime}
"""


def timed(name, settings):
    """A `[runtime]` section whose handler hears of every deadline event."""
    handled = "handlers = tell\nhandler events = late, at-risk, overdue"
    return f"[[{name}]]\n[[[events]]]\n{handled}\n{settings}\n"


def bench(text, after=0.0, **more):
    return Bench(text, now=START + after, **more)


def at(hour, name):
    return f"203001{1 + hour // 24:02d}T{hour % 24:02d}00Z/{name}"


def alerts(run, kind):
    """Each task for which the event was logged, with how many minutes after the start."""
    events = (e for e in run.store.events if e.name == "exception" and e.task)
    found = (e for e in events if json.loads(e.context)["type"] == kind)
    return [(event.task, (event.timestamp - START) / MINUTE) for event in found]


def standing(run, kind):
    """As a reader of the database finds them."""
    values = (v for (fact, _), v in run.store.facts.items() if fact == "deadline" and v)
    rows = map(json.loads, values)
    return sorted(f"{row[2]}/{row[3]}" for row in rows if row[0] == kind and row[5])


def handled(run):
    return [(notice.event, notice.task) for notice in run.of_kind(Notice) if notice.handlers]


def answer_notices(run):
    return run.step(*map(NoticeHandled, run.pool.parts.notices.unanswered))
