"""The settings of one task or family."""

from workflow.definition.settings.events import TASK_EVENTS
from workflow.definition.settings.kinds import (
    BOOLEAN,
    DURATION,
    DURATIONS,
    INTEGER,
    MEMORY,
    NUMBER,
    PROSE,
    TEXT,
    TEXTS,
    integer_from,
    one_of,
)
from workflow.definition.settings.schema import Section, Setting


def _handlers(event: str, when: str) -> Setting:
    return Setting(f"{event} handlers", TEXTS, f"Commands to run when {when}.")


EVENTS = Section(
    "events",
    "What to do when something happens to the task. Unset values come from the site file.",
    *TASK_EVENTS,
    _handlers("expired", "the task expires"),
    Setting("late offset", DURATION, "How long after its cycle point the task counts as late."),
    _handlers("late", "the task is late"),
    _handlers("submitted", "a job is submitted"),
    _handlers("started", "a job starts"),
    _handlers("succeeded", "the task succeeds"),
    _handlers("failed", "the task fails with no retry left"),
    _handlers("submission failed", "submission fails with no retry left"),
    _handlers("warning", "a job sends a WARNING message"),
    _handlers("critical", "a job sends a CRITICAL message"),
    _handlers("retry", "a job fails and will be retried"),
    _handlers("submission retry", "submission fails and will be retried"),
    _handlers("execution timeout", "the `execution timeout` passes"),
    _handlers("submission timeout", "the `submission timeout` passes"),
    _handlers("custom", "a job sends a CUSTOM message"),
)

RESOURCES = Section(
    "resources",
    "What each job needs. All but `nodes` are per node. Weir's own.",
    Setting("nodes", integer_from(1), "How many nodes.", 1),
    Setting("cores", integer_from(1), "How many cores.", 1),
    Setting("gpus", integer_from(0), "How many GPUs.", 0),
    Setting("memory", MEMORY, "How much memory.", 0),
    Setting("exclusive", BOOLEAN, "Whether the job has its nodes to itself.", False),
    Setting("requires", TEXTS, "Properties that its nodes must have."),
    Setting("partition", TEXT, "The partition to run in."),
    optional=True,
)

NAMESPACE = Section(
    "<namespace>",
    "A task or family, or several with commas between them. All inherit from `root`.",
    Setting("completion", TEXT, "Which outputs complete the task, joined by `and` and `or`."),
    Setting("platform", TEXT, "Where jobs run: a platform, a group, or a `$(command)` naming one."),
    Setting("inherit", TEXTS, "Parent families. A first `None` keeps the task out of their trees."),
    Setting("script", TEXT, "The job's main shell code.", ""),
    Setting("init-script", TEXT, "Runs first, before the job's environment exists.", ""),
    Setting("env-script", TEXT, "Runs before the task's `[environment]` is set.", ""),
    Setting("err-script", TEXT, "Runs when the job fails or is killed.", ""),
    Setting("exit-script", TEXT, "Runs last, when the job has succeeded.", ""),
    Setting("pre-script", TEXT, "Runs just before `script`.", ""),
    Setting("post-script", TEXT, "Runs just after `script`.", ""),
    Setting(
        "work sub-directory", TEXT, "The job's folder under `work/`; `<point>/<task>` if unset."
    ),
    Setting("execution polling intervals", DURATIONS, "Waits between polls of a running job."),
    Setting("execution retry delays", DURATIONS, "The wait before each retry of a failed job."),
    Setting("execution time limit", DURATION, "How long a job may run before it is killed."),
    Setting("submission polling intervals", DURATIONS, "Waits between polls of a queued job."),
    Setting("submission retry delays", DURATIONS, "The wait before each retry of a submission."),
    Setting("run mode", one_of("live", "skip"), "`skip` completes the task with no job.", "live"),
    Setting("priority", integer_from(0, 31), "Higher goes first in queues. Weir's own.", 16),
    Section(
        "meta",
        "Words about the task, for people and for handlers.",
        Setting("title", PROSE, "One line about the task.", ""),
        Setting("description", PROSE, "More about it.", ""),
        Setting("URL", TEXT, "Where its documentation is.", ""),
        Setting("<name>", PROSE, "Anything else."),
    ),
    Section(
        "skip",
        "How the task behaves in skip mode.",
        Setting("outputs", TEXTS, "The outputs to complete; the required ones if unset."),
        Setting("disable task event handlers", BOOLEAN, "Whether handlers stay silent.", True),
    ),
    Section(
        "simulation",
        "How the task behaves in simulation and dummy modes.",
        Setting("default run length", DURATION, "How long a job pretends to run.", 10.0),
        Setting("speedup factor", NUMBER, "Run for the time limit divided by this instead."),
        Setting("time limit buffer", DURATION, "A dummy job's limit beyond its length.", 30.0),
        Setting("fail cycle points", TEXTS, "The points at which the task fails, or `all`."),
        Setting("fail try 1 only", BOOLEAN, "Whether a retry then succeeds.", True),
        Setting("disable task event handlers", BOOLEAN, "Whether handlers stay silent.", True),
    ),
    Section(
        "environment filter",
        "Which inherited variables reach the job.",
        Setting("include", TEXTS, "Only these."),
        Setting("exclude", TEXTS, "Not these."),
    ),
    Section(
        "job",
        "Cylc 7's way to choose a platform, together with `[remote]`.",
        Setting("batch system", TEXT, "Choose a platform that has this job runner."),
        Setting("batch submit command template", TEXT, "Choose one with this submit command."),
    ),
    Section(
        "remote",
        "Cylc 7's way to choose a platform, together with `[job]`.",
        Setting("host", TEXT, "Choose a platform that has this host."),
        Setting("owner", TEXT, "The SSH configuration names the remote user.", unused=True),
        Setting("retrieve job logs", BOOLEAN, "The platform's setting decides.", unused=True),
        Setting("retrieve job logs max size", TEXT, "The platform's setting decides.", unused=True),
        Setting(
            "retrieve job logs retry delays",
            DURATIONS,
            "The platform's setting decides.",
            unused=True,
        ),
    ),
    EVENTS,
    Section(
        "mail",
        "Mail about the task's events.",
        Setting("from", TEXT, "The sender's address."),
        Setting("to", TEXT, "Who receives it."),
    ),
    Section(
        "workflow state polling",
        "For a task that waits on another workflow, written `name<workflow::task>` in the graph.",
        Setting("interval", DURATION, "The wait between checks."),
        Setting("max-polls", INTEGER, "How many checks to make before failing."),
        Setting("message", TEXT, "Wait for this message instead of a status."),
        Setting("alt-cylc-run-dir", TEXT, "The run root that holds the other workflow."),
        Setting("verbose mode", BOOLEAN, "Whether the check reports in detail."),
    ),
    Section(
        "environment",
        "The job's variables, set in order.",
        Setting("<variable>", TEXT, "The job's shell evaluates it. `%(name)s` is a parameter."),
    ),
    Section(
        "directives",
        "Options for the batch system.",
        Setting("<directive>", TEXT, "Its value, which may be empty."),
    ),
    Section(
        "outputs",
        "Custom outputs, which the graph can trigger off.",
        Setting("<output>", TEXT, "The message that completes it."),
    ),
    RESOURCES,
)
