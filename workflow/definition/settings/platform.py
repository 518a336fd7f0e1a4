"""The settings of one platform in `global.cylc`."""

from workflow.definition.settings.kinds import (
    BOOLEAN,
    DURATION,
    DURATIONS,
    MEMORY,
    PROSE,
    TEXT,
    TEXTS,
    integer_from,
    one_of,
)
from workflow.definition.settings.schema import Section, Setting

SELECTION_METHODS = one_of("random", "definition order")

_NODES = Section(
    "nodes",
    "Machines on which Weir itself places jobs. Weir's own.",
    Section(
        "<group>",
        "Nodes that are alike.",
        Setting("hosts", TEXT, "Their names, like `node[1-25]`; the group's name if unset."),
        Setting("address", TEXT, "Reach them at this host instead of by their names."),
        Setting("cores", integer_from(1), "Cores on each.", 1),
        Setting("gpus", integer_from(0), "GPUs on each.", 0),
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

PLATFORM = Section(
    "<platform>",
    "A name or a regular expression, or several with commas between them. The last match wins.",
    Setting("hosts", TEXTS, "Login hosts that share files and jobs; the platform's name if unset."),
    Setting("job runner", TEXT, "What runs the jobs, such as `slurm`.", "background"),
    Setting("job runner command template", TEXT, "Another submit command; `%(job)s` is the file."),
    Setting(
        "communication method",
        one_of("zmq", "ssh", "poll"),
        "Reports always come back over the scheduler's own connection.",
        "zmq",
        unused=True,
    ),
    Setting(
        "submission polling intervals", DURATIONS, "Waits between polls while queued.", (900.0,)
    ),
    Setting("submission retry delays", DURATIONS, "For tasks that set none of their own."),
    Setting(
        "execution polling intervals", DURATIONS, "Waits between polls while running.", (900.0,)
    ),
    Setting(
        "execution time limit polling intervals",
        DURATIONS,
        "Waits between polls once a job is past its time limit.",
        (60.0, 120.0, 420.0),
    ),
    Setting(
        "ssh command", TEXT, "How to log in to a host.", "ssh -oBatchMode=yes -oConnectTimeout=10"
    ),
    Setting("rsync command", TEXT, "Files go over the SSH connection.", "rsync", unused=True),
    Setting("use login shell", BOOLEAN, "Whether remote commands get a login shell.", True),
    Setting("cylc path", TEXT, "Job hosts need nothing installed.", unused=True),
    Setting("global init-script", TEXT, "Shell code that starts every job."),
    Setting("copyable environment variables", TEXTS, "The scheduler's variables to set in jobs."),
    Setting("retrieve job logs", BOOLEAN, "Whether to copy a finished job's logs back."),
    Setting(
        "retrieve job logs command", TEXT, "Logs come over the connection.", "rsync -a", unused=True
    ),
    Setting("retrieve job logs max size", TEXT, "Leave larger logs where they are, like `10M`."),
    Setting("retrieve job logs retry delays", DURATIONS, "Waits before each try to copy logs."),
    Setting("retrieve job log expected files", TEXTS, "Copying is retried until these are there."),
    Setting(
        "tail command template",
        TEXT,
        "`cat-log` follows files itself.",
        "tail -n %(lines)s --follow=name %(filename)s",
        unused=True,
    ),
    Setting("err tailer", TEXT, "A command that follows a running job's stderr."),
    Setting("out tailer", TEXT, "A command that follows a running job's stdout."),
    Setting("err viewer", TEXT, "A command that prints a running job's stderr."),
    Setting("out viewer", TEXT, "A command that prints a running job's stdout."),
    Setting("job name length maximum", integer_from(1), "Cut job names to this length."),
    Setting("install target", TEXT, "Names its file system; the platform's name if unset."),
    Setting(
        "clean job submission environment",
        BOOLEAN,
        "Whether to submit without the scheduler's variables.",
        False,
    ),
    Setting("job submission environment pass-through", TEXTS, "Variables to keep even so."),
    Setting(
        "job submission executable paths", TEXTS, "More folders for the submit command's PATH."
    ),
    Setting("max batch submit size", integer_from(1), "The most jobs to send at once.", 100),
    Setting("ssh forward environment variables", TEXTS, "Variables to pass to remote commands."),
    Setting(
        "ssh transport",
        one_of("auto", "paramiko", "openssh"),
        "`auto` is paramiko unless the SSH settings need OpenSSH. Weir's own.",
        "auto",
    ),
    Setting(
        "minimum query interval",
        DURATION,
        "The least time between two queries of its batch system. Weir's own.",
        5.0,
    ),
    Setting("job arrays", BOOLEAN, "Whether like jobs may go as one array. Weir's own.", False),
    Setting(
        "policy",
        one_of("backfill", "fifo"),
        "Whether a short job may pass one that waits for nodes. Weir's own.",
        "backfill",
    ),
    Setting("prolog", TEXT, "Shell code for each granted node, before the job. Weir's own.", ""),
    Setting("epilog", TEXT, "The same after the job, however it ended. Weir's own.", ""),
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
        Setting("method", SELECTION_METHODS, "Which host is tried first.", "random"),
    ),
    Section(
        "directives",
        "Options for the batch system, beneath each task's own.",
        Setting("<directive>", TEXT, "Its value, which may be empty."),
    ),
    _NODES,
    _PARTITIONS,
)
