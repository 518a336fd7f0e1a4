"""A live run of real jobs, each of which runs until the test lets it end."""

import textwrap

from tests.support.waiting import PATIENCE_SECONDS, wait_until
from workflow.client import Run

# A task that inherits GATED exits with the status that `finish` gives it. One that inherits
# PREPARING stays in that state until `finish_preparing`.
_FAMILIES = """
[scheduler]
    allow implicit tasks = True
[runtime]
    [[GATED]]
        script = '''
            gate=$CYLC_WORKFLOW_SHARE_DIR/$CYLC_TASK_NAME.$CYLC_TASK_SUBMIT_NUMBER
            until [[ -s $gate ]]; do sleep 0.05; done
            exit "$(<"$gate")"
        '''
    [[PREPARING]]
        platform = $(until [ -e ~/prepared ]; do sleep 0.05; done; echo localhost)
"""


def definition(graph, runtime="", scheduling=""):
    """`graph` runs once, unless `scheduling` has a graph of its own."""
    once = f"[[graph]]\nR1 = '''{graph}'''" if graph else ""
    parts = (_FAMILIES, runtime, "[scheduling]", scheduling, once)
    return "\n".join(map(textwrap.dedent, parts))


class Live(Run):
    def finish(self, name, status=0, submit=1):
        (self.path / f"share/{name}.{submit}").write_text(str(status))

    def finish_preparing(self):
        (self.path.parents[1] / "prepared").touch()

    def until(self, task, event):
        return self.wait(task, event, timeout=PATIENCE_SECONDS)

    def until_state(self, state):
        wait_until(lambda: self.status().state == state, f"the run to be {state}")

    def until_stopped(self):
        self.wait_stopped(timeout=PATIENCE_SECONDS)

    def task(self, task_id):
        return next((task for task in self.status().tasks if task.id == task_id), None)

    def job_states(self):
        return {job.id: job.state for job in self.jobs()}


def start(weir, graph, runtime="", scheduling="", *, name="flow", **play):
    """Install and play `flow`, whose source is then `weir.source`'s to rewrite."""
    weir.install(definition(graph, runtime, scheduling), name)
    run = Live(name)
    run.play(**play)
    return run
