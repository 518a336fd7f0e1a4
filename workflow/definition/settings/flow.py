"""The settings of `flow.cylc`."""

from workflow.definition import limits
from workflow.definition.settings.kinds import (
    BOOLEAN,
    GRAPH,
    INTERVAL,
    PARAMETER,
    POINT,
    PROSE,
    TEXT,
    TEXTS,
    integer_from,
    one_of,
)
from workflow.definition.settings.runtime import NAMESPACE
from workflow.definition.settings.scheduler import SCHEDULER
from workflow.definition.settings.schema import Section, Setting

META = Section(
    "meta",
    "Words about the workflow, for people and for handlers.",
    Setting("description", PROSE, "What the workflow does.", ""),
    Setting("title", PROSE, "The same in one line.", ""),
    Setting("URL", TEXT, "Where its documentation is.", ""),
    Setting("<name>", PROSE, "Anything else."),
)

PARAMETERS = Section(
    "task parameters",
    "Values over which names such as `model<member>` expand.",
    Setting("<parameter>", PARAMETER, "Its values, like `1..9..2` or `north, south`."),
    Section(
        "templates",
        "How values appear in task names.",
        Setting("<parameter>", TEXT, "The suffix, like `_m%(member)02d`."),
    ),
    Section(
        "<parameter>",
        "A parameter whose values a task's job lists. Weir's own.",
        Setting("from", TEXT, "That task; `task[^]` if one list serves the whole run."),
        Setting("limit", integer_from(1, limits.ITEMS), "The most keys in one list.", 10_000),
    ),
)

SCHEDULING = Section(
    "scheduling",
    "Which tasks run, and when.",
    Setting("initial cycle point", POINT, "The first point; also `now`, `next()`, `previous()`."),
    Setting("final cycle point", POINT, "The last point, or an offset from the first."),
    Setting("initial cycle point constraints", TEXTS, "The first point must fit one, like `T00`."),
    Setting("final cycle point constraints", TEXTS, "The last point must fit one."),
    Setting("hold after cycle point", POINT, "Hold every task beyond this point."),
    Setting("stop after cycle point", POINT, "Stop once every task up to this point is done."),
    Setting(
        "cycling mode",
        one_of(
            "gregorian",
            "360day",
            "365day",
            "366day",
            "integer",
            aliases=("360_day", "365_day", "366_day"),
        ),
        "The calendar.",
        "gregorian",
    ),
    Setting("runahead limit", INTERVAL, "How far tasks may run ahead: cycles, or a span.", "P4"),
    Setting("sequential xtriggers", BOOLEAN, "Check xtriggers one cycle at a time.", False),
    Section(
        "queues",
        "Limits on how many tasks are active at once.",
        Section(
            "default",
            "The queue of every task that is in no other.",
            Setting("limit", integer_from(0), "How many may be active; 0 is no limit.", 100),
            Setting("members", TEXTS, "Its members are always all remaining tasks."),
        ),
        Section(
            "<queue>",
            "One queue.",
            Setting("limit", integer_from(0), "How many may be active; 0 is no limit.", 0),
            Setting("members", TEXTS, "Its tasks and families."),
        ),
    ),
    Section(
        "special tasks",
        "Tasks and families with extra conditions.",
        Setting("clock-trigger", TEXTS, "`task(offset)` waits until that long after its point."),
        Setting("external-trigger", TEXTS, '`task("message")` waits for `weir ext-trigger`.'),
        Setting("clock-expire", TEXTS, "`task(offset)` expires that long after its point."),
        Setting("sequential", TEXTS, "Each waits for its previous instance to succeed."),
    ),
    Section(
        "xtriggers",
        "Functions that tasks wait for, written `@label` in the graph.",
        Setting("<label>", TEXT, "`function(arguments):interval`."),
    ),
    Section(
        "graph",
        "The dependencies.",
        Setting("<recurrence>", GRAPH, "The graph at these points. Repeats add up."),
    ),
)

FLOW = Section(
    "flow.cylc",
    "A workflow's definition.",
    META,
    SCHEDULER,
    PARAMETERS,
    SCHEDULING,
    Section("runtime", "What tasks do, where and how.", NAMESPACE),
)
