"""Small workflows, and looks at their runs that need no command."""

from tests.support.waiting import wait_until
from workflow.client.connection import Connection
from workflow.protocol.wire import Call, Method
from workflow.store.reader import Reader


def flow(graph, runtime="", scheduler="", scheduling=""):
    """A definition in which each job appends its ID to `share/ran`, and a stall aborts."""
    return f"""
[scheduler]
allow implicit tasks = True
[[events]]
stall timeout = PT0S
restart timeout = PT0S
[scheduler]
{scheduler}
[scheduling]
{scheduling}
[[graph]]
{graph if "= " in graph.replace("=> ", "") else f"R1 = {graph}"}
[runtime]
[[root]]
pre-script = echo $CYLC_TASK_JOB >> "$CYLC_WORKFLOW_SHARE_DIR/ran"
[[[simulation]]]
default run length = PT0S
[[root]]
{runtime}
"""


# A job that goes on until the test calls `let_go`.
WAITS = 'script = until [[ -e "$CYLC_WORKFLOW_SHARE_DIR/go" ]]; do sleep 0.05; done'


def let_go(run):
    (run.share / "go").touch()


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def ran(run):
    return lines(run.share / "ran")


def events(run, **filters):
    with Reader(run.database) as reader:
        return list(reader.events(**filters))


def wait_for_event(run, task, name):
    return wait_until(lambda: events(run, task=task, name=name), f"{name} of {task}")[0]


def command(run, name, **args):
    with Connection(run) as connection:
        return connection.call(Call(Method.COMMAND, name, args))


def query(run, name, **args):
    with Connection(run) as connection:
        return connection.call(Call(Method.QUERY, name, args))
