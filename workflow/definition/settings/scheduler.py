"""The `[scheduler]` settings of `flow.cylc`."""

from workflow.definition.settings.events import RunEvents, RunMail
from workflow.definition.settings.kinds import (
    BOOLEAN,
    DURATION,
    INTERVAL,
    TEXT,
    TEXTS,
    integer_from,
)
from workflow.definition.settings.schema import Section, Setting
from workflow.definition.settings.typed import (
    SettingsGroup,
    section_of,
    setting,
    subsection,
    unused_subsection,
)


class Experimental(SettingsGroup):
    all: bool = setting(BOOLEAN, "Turn on everything in this section.", False)
    expire_triggers: bool = setting(BOOLEAN, "Suicide triggers expire their tasks.", False)

    @property
    def expires_on_suicide(self) -> bool:
        return self.all or self.expire_triggers


class HousekeepingSettings(SettingsGroup):
    job_logs: str | None = setting(INTERVAL, "Beyond this, a cycle's job logs become one archive.")
    work: str | None = setting(INTERVAL, "Beyond this, a cycle's work folder is removed.")
    history: str | None = setting(INTERVAL, "Beyond this, events, rows and archives are removed.")


class SchedulerSettings(SettingsGroup):
    """A `Definition` has them with the site's beneath, in place of any that are unset."""

    utc_mode: bool | None = setting(
        BOOLEAN, "Whether to keep time in UTC; the site's setting if unset.", name="UTC mode"
    )
    allow_implicit_tasks: bool = setting(
        BOOLEAN, "Whether a task may lack a `[runtime]` section.", False
    )
    install: tuple[str, ...] = setting(
        TEXTS, "More files, and folders ending in `/`, to send to job hosts."
    )
    cycle_point_format: str | None = setting(
        TEXT, "How points are written, like `CCYYMMDDThhZ` or `%Y%m%d`."
    )
    cycle_point_num_expanded_year_digits: int = setting(
        integer_from(0), "Year digits beyond four.", 0
    )
    cycle_point_time_zone: str | None = setting(
        TEXT, "The zone of cycle points, like `+0530`; `Z` if unset."
    )
    experimental: Experimental = subsection(Experimental, "Behaviour that Cylc has on trial.")
    housekeeping: HousekeepingSettings = subsection(
        HousekeepingSettings, "What to keep behind the oldest active cycle. Unset keeps all."
    )
    main_loop: object = unused_subsection(
        "Weir's main loop has no plugins.",
        Section("<plugin>", "One plugin.", Setting("interval", DURATION, "How often it runs.")),
    )
    events: RunEvents = subsection(
        RunEvents,
        "What to do when something happens to the run. Unset values come from the site file.",
    )
    mail: RunMail = subsection(RunMail, "Mail about events. Unset values come from the site file.")


def _leave_to_site(section: Setting | Section, *omitted: str) -> Section:
    """Without its defaults, so that the site's values show where a workflow sets none."""
    assert isinstance(section, Section)
    settings = [
        Setting(each.name, each.kind, each.help)
        for each in section.children.values()
        if isinstance(each, Setting) and each.name not in omitted
    ]
    return Section(section.name, section.help, *settings)


SCHEDULER = section_of(SchedulerSettings, "scheduler", "The run as a whole.")
SCHEDULER.children["events"] = _leave_to_site(SCHEDULER.children["events"])
SCHEDULER.children["mail"] = _leave_to_site(SCHEDULER.children["mail"], "smtp")
