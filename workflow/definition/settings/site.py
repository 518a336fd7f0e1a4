"""The settings of `global.cylc`."""

from workflow.definition.settings.events import RunMail, SiteRunEvents, SiteTaskEvents
from workflow.definition.settings.kinds import (
    BOOLEAN,
    DURATION,
    INTEGER,
    PORTS,
    TEXT,
    TEXTS,
    ValueKind,
    integer_from,
    one_of,
)
from workflow.definition.settings.platform import PLATFORM, SELECTION_METHODS
from workflow.definition.settings.schema import Section, Setting
from workflow.definition.settings.typed import (
    SettingsGroup,
    section_of,
    setting,
    subsection,
    unused_subsection,
)


class LogSettings(SettingsGroup):
    rolling_archive_length: int = setting(INTEGER, "How many old files to keep.", 15)
    maximum_size_in_bytes: int = setting(INTEGER, "Start a new file at this size.", 1_000_000)


class RunHosts(SettingsGroup):
    available: tuple[str, ...] = setting(TEXTS, "Hosts for schedulers; if none, where `play` is.")
    ports: tuple[int, ...] = setting(
        PORTS, "A scheduler listens on no port.", tuple(range(43001, 43102)), unused=True
    )
    condemned: tuple[str, ...] = setting(
        TEXTS, "Hosts that schedulers leave. With `!` after a name, they stop and stay stopped."
    )
    ranking: str | None = setting(TEXT, "Conditions on a host, and numbers whose lowest wins.")
    process_check_timeout: float = setting(DURATION, "How long to wait for a host's answer.", 10.0)


class SiteScheduler(SettingsGroup):
    utc_mode: bool = setting(BOOLEAN, "Whether to keep time in UTC.", False, name="UTC mode")
    process_pool_size: int = setting(integer_from(1), "Handlers and xtriggers that run at once.", 4)
    process_pool_timeout: float = setting(DURATION, "How long one of them may run.", 600.0)
    auto_restart_delay: float | None = setting(
        DURATION, "A run leaves a condemned host after a random wait of up to this."
    )
    run_hosts: RunHosts = subsection(RunHosts, "Where schedulers run.")
    host_self_identification: object = unused_subsection(
        "Jobs never connect to the scheduler.",
        Setting("method", one_of("name", "address", "hardwired"), "How it names itself.", "name"),
        Setting("target", TEXT, "A host by which to find its own address."),
        Setting("host", TEXT, "Its fixed name."),
        name="host self-identification",
    )
    events: SiteRunEvents = subsection(SiteRunEvents, "Defaults for `[scheduler][events]`.")
    mail: RunMail = subsection(RunMail, "Defaults for `[scheduler][mail]`.")
    main_loop: object = unused_subsection(
        "Weir's main loop has no plugins.",
        Setting("plugins", TEXTS, "The plugins to run."),
        Section("<plugin>", "One plugin.", Setting("interval", DURATION, "How often it runs.")),
    )
    logging: LogSettings = subsection(LogSettings, "The scheduler's log.")


class InstallSettings(SettingsGroup):
    max_depth: int = setting(integer_from(1), "The most folders in a workflow's ID.", 4)
    source_dirs: tuple[str, ...] = setting(
        TEXTS, "Where to look for a source by name.", ("~/cylc-src",)
    )
    run_root_name: str = setting(
        one_of("weir-run", "cylc-run"),
        "The folder of runs, in home folders and below symlink dirs. Weir's own.",
        "weir-run",
    )


_SYMLINK_DIRS = Section(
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
)

SITE = Section(
    "global.cylc",
    "A site's or a user's settings for all workflows.",
    Section(
        "hub",
        "Weir has no hub; `weir web` serves your own runs.",
        Setting("url", TEXT, "Where the hub is."),
        unused=True,
    ),
    section_of(SiteScheduler, "scheduler", "Defaults for every run."),
    section_of(InstallSettings, "install", "Where workflows come from and go to.", _SYMLINK_DIRS),
    Section(
        "template variables",
        "Jinja2 variables for every workflow, beneath those from Rose and from options.",
        Setting("<variable>", ValueKind("Python literal", str.strip), "Its value."),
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
    section_of(SiteTaskEvents, "task events", "Defaults for every task's `[events]`."),
)
