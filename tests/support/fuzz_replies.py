"""The fuzz readers of what batch systems and the agent say."""

from functools import partial

from platforms.hosts import replies
from platforms.model import JobId, JobSpec
from platforms.runners.base import ArrayRunner, Reply, Submission, Submitted, Unknown
from platforms.runners.registry import runner_for
from tests.support.batch import platform
from workflow.base.errors import WeirError

_JOB = Submission(
    JobSpec(JobId("1", "a", 1), "cluster", {}, {}), "a.1", "/runs/flow/log/job/1/a/01"
)
_AGENT_READERS = {
    name: getattr(replies, name)
    for name in (
        *("nothing", "text", "names", "pair", "number", "identity", "captured", "submitted"),
        *("evidence", "life", "hook", "survey", "file_sizes", "piece", "command"),
    )
} | {"launched": partial(replies.launched, 2), "staged": partial(replies.staged, 2)}


def read_batch_reply(runner_name, runner_id, data):
    """The exit status, stdout and stderr, with form feeds between. Each reader gets them."""
    status, stdout, stderr = [*data.decode(errors="replace").split("\f", 2), "", ""][:3]
    reply = Reply(int(status) if status.isdecimal() and len(status) < 4 else 0, stdout, stderr)
    runner, ids = runner_for(platform(runner_name)), [runner_id]
    submitted, found = runner.read_submit(reply), runner.read_find(_JOB, reply)
    for outcome in (submitted, found):
        if isinstance(outcome, Submitted):
            assert outcome.runner_id, "a job with no ID cannot be followed"
            runner.poll_command([outcome.runner_id])
            runner.kill_command([outcome.runner_id])
    polled = runner.read_poll(ids, reply)
    assert isinstance(polled, Unknown) or polled.keys() <= {runner_id}
    runner.read_listings(ids, reply)
    runner.read_kill(ids, reply)
    runner.read_count(reply)
    runner.cause_in_log(stderr)
    if isinstance(runner, ArrayRunner):
        runner.read_array_limit(reply)


def read_agent_reply(data):
    """The reader's name and then the fields, with form feeds between."""
    name, *fields = data.split(b"\f")
    if not (read := _AGENT_READERS.get(name.decode(errors="replace"))):
        raise WeirError("there is no such reader")
    try:
        read(fields)
    except ValueError as error:
        raise WeirError(f"it breaks the link: {error!r}") from None
