"""The settings of `global.cylc`."""

from workflow.definition.settings.events import TASK_EVENTS, WORKFLOW_MAIL, workflow_events
from workflow.definition.settings.kinds import (
    BOOLEAN,
    DURATION,
    INTEGER,
    PORTS,
    TEXT,
    TEXTS,
    Kind,
    integer_from,
    one_of,
)
from workflow.definition.settings.platform import PLATFORM, SELECTION_METHODS
from workflow.definition.settings.schema import Section, Setting

_EVENT_DEFAULTS = {
    "abort on workflow timeout": False,
    "stall timeout": 3600.0,
    "abort on stall timeout": True,
    "abort on inactivity timeout": False,
    "restart timeout": 300.0,
}

_SCHEDULER = Section(
    "scheduler",
    "Defaults for every run.",
    Setting("UTC mode", BOOLEAN, "Whether to keep time in UTC.", False),
    Setting("process pool size", integer_from(1), "Handlers and xtriggers that run at once.", 4),
    Setting("process pool timeout", DURATION, "How long one of them may run.", 600.0),
    Setting("auto restart delay", DURATION, "Schedulers do not move between hosts.", unused=True),
    Section(
        "run hosts",
        "A scheduler runs where it is started, and listens on no port.",
        Setting("available", TEXTS, "Hosts for schedulers."),
        Setting("ports", PORTS, "Ports for schedulers.", tuple(range(43001, 43102))),
        Setting("condemned", TEXTS, "Hosts that schedulers should leave."),
        Setting("ranking", TEXT, "How to choose a host."),
        Setting("process check timeout", DURATION, "How long to wait for a check.", 10.0),
        unused=True,
    ),
    Section(
        "host self-identification",
        "Jobs never connect to the scheduler.",
        Setting("method", one_of("name", "address", "hardwired"), "How it names itself.", "name"),
        Setting("target", TEXT, "A host by which to find its own address."),
        Setting("host", TEXT, "Its fixed name."),
        unused=True,
    ),
    Section("events", "Defaults for `[scheduler][events]`.", *workflow_events(_EVENT_DEFAULTS)),
    Section(
        "mail",
        "Defaults for `[scheduler][mail]`.",
        *WORKFLOW_MAIL,
        Setting("smtp", TEXT, "The mail server, as `host` or `host:port`."),
        Setting("task event batch interval", DURATION, "Gather task events for this long.", 300.0),
    ),
    Section(
        "main loop",
        "Weir's main loop has no plugins.",
        Setting("plugins", TEXTS, "The plugins to run."),
        Section("<plugin>", "One plugin.", Setting("interval", DURATION, "How often it runs.")),
        unused=True,
    ),
    Section(
        "logging",
        "The scheduler's log.",
        Setting("rolling archive length", INTEGER, "How many old files to keep.", 15),
        Setting("maximum size in bytes", INTEGER, "Start a new file at this size.", 1_000_000),
    ),
)

_INSTALL = Section(
    "install",
    "Where workflows come from and go to.",
    Setting("max depth", integer_from(1), "The most folders in a workflow's ID.", 4),
    Setting("source dirs", TEXTS, "Where to look for a source by name.", ("~/cylc-src",)),
    Section(
        "symlink dirs",
        "Parts of the run directory that live on other disks.",
        Section(
            "<install target>",
            "One file system, or several with commas between them.",
            *(
                Setting(part, TEXT, f"The folder under which `{part}` really is.")
                for part in ("run", "log", "log/job", "share", "share/cycle", "work")
            ),
        ),
    ),
)

SITE = Section(
    "global.cylc",
    "A site's or a user's settings for all workflows.",
    Section(
        "hub",
        "Weir has no web interface.",
        Setting("url", TEXT, "Where the hub is."),
        unused=True,
    ),
    _SCHEDULER,
    _INSTALL,
    Section(
        "template variables",
        "Jinja2 variables for every workflow, beneath those from Rose and from options.",
        Setting("<variable>", Kind("Python literal", str.strip), "Its value."),
    ),
    Section("platforms", "Where jobs run.", PLATFORM),
    Section(
        "platform groups",
        "Platforms that can stand in for one another.",
        Section(
            "<group>",
            "A name or a regular expression, or several with commas between them.",
            Setting("platforms", TEXTS, "Its members."),
            Section(
                "selection",
                "Choosing among the members.",
                Setting("method", SELECTION_METHODS, "Which is tried first.", "random"),
            ),
        ),
    ),
    Section("task events", "Defaults for every task's `[events]`.", *TASK_EVENTS),
)
