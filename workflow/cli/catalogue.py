"""The commands' names, aliases and one-line summaries, so that listing them imports none."""

GROUPS = {
    "Write a workflow": {
        "validate": "Check a definition",
        "list": "List its tasks",
        "graph": "Show its dependencies",
        "config": "Show its settings, or the site's",
        "view": "Show it with includes and Jinja2 expanded",
        "diff": "Compare the settings of two workflows",
        "cycle-point": "Do arithmetic on cycle points",
    },
    "Run it": {
        "run": "Validate, install and play in the foreground, with progress",
        "vip": "Validate, install and play in the background",
        "install": "Copy a source into a new run directory",
        "import": "Carry on from a stopped Cylc run",
        "play": "Start, restart or resume a run",
        "revive": "Restart runs whose schedulers have died",
        "pause": "Stop submitting jobs for now",
        "stop": "Shut the scheduler down",
        "prune": "Archive job logs, and remove work folders, of old cycles",
        "clean": "Delete a stopped run",
    },
    "Watch it": {
        "tui": "Watch and steer in the terminal",
        "web": "Watch and steer in a browser",
        "token": "Let colleagues use the web UI",
        "scan": "List runs and their states",
        "status": "Show what needs attention, and the active tasks",
        "why": "Explain why a task is not running",
        "eta": "Say when a task or the run should finish",
        "show": "Show a task's prerequisites and outputs",
        "jobs": "List every job so far",
        "cat-log": "Print or follow a log",
        "events": "Print or follow the event log",
        "attach": "Follow a job to its end",
        "wait": "Wait for an event",
        "report": "Write an HTML page about a run",
        "metrics": "Print Prometheus metrics",
        "dump": "Print the task pool as Cylc does",
        "ping": "Test whether a run is live",
        "workflow-state": "Query or poll for task states and outputs",
    },
    "Steer it": {
        "trigger": "Run tasks now",
        "set": "Complete outputs or satisfy prerequisites",
        "hold": "Keep tasks from running",
        "release": "Let held tasks run",
        "kill": "Kill jobs",
        "poll": "Ask job hosts about jobs",
        "remove": "Remove tasks and their history",
        "broadcast": "Override task settings in a live run",
        "ext-trigger": "Report an external event",
        "message": "Report from inside a job",
    },
    "Change it": {
        "plan": "Show what reloading from the source would change",
        "vr": "Validate, reinstall and reload",
        "reinstall": "Copy the source's edits into a run",
        "reload": "Apply the installed definition to a live run",
    },
    "Platforms": {
        "platforms": "List the platforms, or check them",
        "resources": "Show free, allocated and drained resources",
        "allocations": "Show the Slurm allocations that tasks run in",
        "drain": "Take nodes out of use",
        "undrain": "Put nodes back in use",
        "partition": "Pause or resume placement",
    },
    "About": {
        "help": "Show help on a command, or on IDs: weir help id",
        "version": "Print the version",
        "get-workflow-version": "Print the version that a live run uses",
        "get-workflow-contact": "Print where a live run's scheduler is",
        "completion": "Set up shell completion",
    },
}

ALIASES = {
    "bcast": "broadcast",
    "compare": "diff",
    "cycletime": "cycle-point",
    "cyclepoint": "cycle-point",
    "datetime": "cycle-point",
    "external-trigger": "ext-trigger",
    "get-config": "config",
    "get-contact": "get-workflow-contact",
    "get-cylc-version": "get-workflow-version",
    "gui": "web",
    "log": "cat-log",
    "ls": "list",
    "shutdown": "stop",
    "task-message": "message",
    "unhold": "release",
    "validate-install-play": "vip",
    "validate-reinstall": "vr",
}

# What other schedulers call a command. These are only suggested, never run.
GUESSES = {"cancel": "kill", "logs": "cat-log", "retry": "trigger", "rerun": "trigger"}
GUESSES |= dict.fromkeys(("restart", "resume", "start", "unpause"), "play")

# Commands of Cylc's that Weir lacks, and what to do without them.
ABSENT = {
    "check-versions": "job hosts need nothing installed; `weir platforms --check` tests them",
    "get-resources": "for shell completion, see `weir completion --help`",
    "hub": "`weir web` serves a team, and `weir token` lets each member in",
    "lint": "`weir validate` gives warnings, and Cylc's own `cylc lint` reads the same files",
    "report-timings": "see `weir report` and `weir jobs --json`",
    "review": "see `weir cat-log` and `weir report`",
    "verbosity": "the event log always has everything; see `weir events`",
}
