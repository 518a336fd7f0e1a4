"""The settings of one platform in `global.cylc`."""

from typing import Any

from platforms.settings import AllocationSettings, NodeGroupSettings, PlatformSettings, field_name
from workflow.definition.settings.kinds import (
    BOOLEAN,
    DURATION,
    DURATIONS,
    MEMORY,
    PROSE,
    TEXT,
    TEXTS,
    ValueKind,
    integer_from,
    one_of,
)
from workflow.definition.settings.schema import Section, Setting

SELECTION_METHODS = one_of("random", "definition order")
MOST_ALLOCATED_NODES = 10_000
MOST_ALLOCATIONS = 1_000

_DEFAULTS = PlatformSettings()
_NODE = NodeGroupSettings()
_SIZE = AllocationSettings()


def _typed(name: str, kind: ValueKind[Any], help: str, *, unused: bool = False) -> Setting:
    """One that is a field of `PlatformSettings`, which has its default."""
    return Setting(name, kind, help, getattr(_DEFAULTS, field_name(name)), unused=unused)


_NODES = Section(
    "nodes",
    "Machines on which Weir itself places jobs. Weir's own.",
    Section(
        "<group>",
        "Nodes that are alike.",
        Setting("hosts", TEXT, "Their names, like `node[1-25]`; the group's name if unset."),
        Setting("address", TEXT, "Reach them at this host instead of by their names."),
        Setting("cores", integer_from(1), "Cores on each.", _NODE.cores),
        Setting("gpus", integer_from(0), "GPUs on each.", _NODE.gpus),
        Setting("memory", MEMORY, "Memory on each."),
        Setting("properties", TEXTS, "Words that tasks and partitions can require."),
    ),
)

_PARTITIONS = Section(
    "partitions",
    "Named sets of nodes. Weir's own.",
    Section(
        "<partition>",
        "One partition.",
        Setting("requires", TEXTS, "It holds the nodes that have all of these properties."),
    ),
)

_ALLOCATIONS = Section(
    "allocations",
    "With any of these set, tasks run inside Slurm jobs of this size. Weir's own.",
    Setting("nodes", integer_from(1, MOST_ALLOCATED_NODES), "Nodes in each.", _SIZE.nodes),
    Setting("cores", integer_from(1, 65_536), "Cores on each node.", _SIZE.cores),
    Setting("gpus", integer_from(0, 1_024), "GPUs on each node.", _SIZE.gpus),
    Setting("memory", MEMORY, "Memory on each node."),
    Setting("time limit", DURATION, "How long each may last.", _SIZE.time_limit),
    Setting(
        "limit", integer_from(1, MOST_ALLOCATIONS), "The most at once, for each run.", _SIZE.limit
    ),
    Setting("idle timeout", DURATION, "How long one is kept with no job.", _SIZE.idle_timeout),
    Setting("task time limit", DURATION, "The execution time limit of tasks that set none."),
    optional=True,
)

PLATFORM = Section(
    "<platform>",
    "A name or a regular expression, or several with commas between them. The last match wins.",
    Setting("hosts", TEXTS, "Login hosts that share files and jobs; the platform's name if unset."),
    _typed("job runner", TEXT, "What runs the jobs, such as `slurm`."),
    _typed("job runner command template", TEXT, "Another submit command; `%(job)s` is the file."),
    _typed(
        "communication method",
        one_of("zmq", "ssh", "poll"),
        "Reports always come back over the scheduler's own connection.",
        unused=True,
    ),
    _typed("submission polling intervals", DURATIONS, "Waits between polls while queued."),
    _typed("submission retry delays", DURATIONS, "For tasks that set none of their own."),
    _typed("execution polling intervals", DURATIONS, "Waits between polls while running."),
    _typed(
        "execution time limit polling intervals",
        DURATIONS,
        "Waits between polls once a job is past its time limit.",
    ),
    _typed("ssh command", TEXT, "How to log in to a host."),
    Setting("rsync command", TEXT, "Files go over the SSH connection.", "rsync", unused=True),
    _typed("use login shell", BOOLEAN, "Whether remote commands get a login shell."),
    Setting("cylc path", TEXT, "Job hosts need nothing installed.", unused=True),
    _typed("global init-script", TEXT, "Shell code that starts every job."),
    _typed("copyable environment variables", TEXTS, "The scheduler's variables to set in jobs."),
    _typed("retrieve job logs", BOOLEAN, "Whether to copy a finished job's logs back."),
    Setting(
        "retrieve job logs command", TEXT, "Logs come over the connection.", "rsync -a", unused=True
    ),
    _typed("retrieve job logs max size", TEXT, "Leave larger logs where they are, like `10M`."),
    _typed("retrieve job logs retry delays", DURATIONS, "Waits before each try to copy logs."),
    _typed("retrieve job log expected files", TEXTS, "Copying is retried until these are there."),
    Setting(
        "tail command template",
        TEXT,
        "`cat-log` follows files itself.",
        "tail -n %(lines)s --follow=name %(filename)s",
        unused=True,
    ),
    _typed("err tailer", TEXT, "A command that follows a running job's stderr."),
    _typed("out tailer", TEXT, "A command that follows a running job's stdout."),
    _typed("err viewer", TEXT, "A command that prints a running job's stderr."),
    _typed("out viewer", TEXT, "A command that prints a running job's stdout."),
    _typed("job name length maximum", integer_from(1), "Cut job names to this length."),
    Setting("install target", TEXT, "Names its file system; the platform's name if unset."),
    _typed(
        "clean job submission environment",
        BOOLEAN,
        "Whether to submit without the scheduler's variables.",
    ),
    _typed("job submission environment pass-through", TEXTS, "Variables to keep even so."),
    _typed("job submission executable paths", TEXTS, "More folders for the submit command's PATH."),
    _typed("max batch submit size", integer_from(1), "The most jobs to send at once."),
    _typed("ssh forward environment variables", TEXTS, "Variables to pass to remote commands."),
    _typed(
        "ssh transport",
        one_of("auto", "paramiko", "openssh"),
        "`auto` is paramiko unless the SSH settings need OpenSSH. Weir's own.",
    ),
    _typed(
        "minimum query interval",
        DURATION,
        "The least time between two queries of its batch system. Weir's own.",
    ),
    _typed(
        "max submitted jobs",
        integer_from(1),
        "The most jobs to have in its batch system, over all of your runs. Weir's own.",
    ),
    _typed("job arrays", BOOLEAN, "Whether like jobs may go as one array. Weir's own."),
    _typed(
        "policy",
        one_of("backfill", "fifo"),
        "Whether a short job may pass one that waits for nodes. Weir's own.",
    ),
    _typed("prolog", TEXT, "Shell code for each granted node, before the job. Weir's own."),
    _typed("epilog", TEXT, "The same after the job, however it ended. Weir's own."),
    Section("meta", "Words about the platform.", Setting("<name>", PROSE, "Anything.")),
    Section(
        "profiler",
        "Weir does not profile jobs.",
        Setting("activate", BOOLEAN, "Whether to profile.", False),
        Setting("cgroups path", TEXT, "Where cgroups are mounted.", "/sys/fs/cgroup"),
        Setting("polling interval", DURATION, "How often to measure.", 10.0),
        unused=True,
    ),
    Section(
        "selection",
        "Choosing among the hosts.",
        Setting(
            "method", SELECTION_METHODS, "Which host is tried first.", _DEFAULTS.selection_method
        ),
    ),
    Section(
        "directives",
        "Options for the batch system, beneath each task's own.",
        Setting("<directive>", TEXT, "Its value, which may be empty."),
    ),
    _NODES,
    _PARTITIONS,
    _ALLOCATIONS,
)
