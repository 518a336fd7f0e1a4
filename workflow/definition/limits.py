"""Every bound on a definition. Each is far above real use, and well within 2 GB of memory."""

from workflow.definition.errors import DefinitionError, Origin

# Of one file, and of the whole text after includes and after Jinja2.
CHARACTERS = 64_000_000
LINES = 2_000_000
INCLUDE_DEPTH = 50
SECTION_DEPTH = 10
# In one rendering. A turn of a loop or a piece of output is one; a macro or include is ten.
TEMPLATE_STEPS = 5_000_000
# Of a list that is made by repeating (`3*PT1M`) or from a range (`1..9`).
LIST_ITEMS = 1_000_000
ALL_LIST_ITEMS = 10_000_000
# Of what environment variables add to one value in a Rose file.
ROSE_VALUE_CHARACTERS = 1_000_000
# Cylc looks for loops only in graphs of up to this many tasks, so larger ones with one are in use.
LOOPS_REFUSED_UP_TO = 100
TASKS = 1_200_000
# Distinct conditions that tasks wait for. `A:succeed-all => B` is one.
DEPENDENCIES = 500_000
# Task names in the graph, and family members, once parameters and families are expanded.
EXPANDED_NAMES = 10_000_000
# The pool counts this many cycles off in one step, unless a final point ends the count.
ENDLESS_RUNAHEAD = 100_000

# Of one list that a job makes: its keys, and the bytes of one value, which a job has as a variable.
ITEMS = 100_000
ITEM_VALUE_BYTES = 100_000


def exceeded(what: str, limit: int, origin: Origin | None = None) -> DefinitionError:
    """The refusal for any of the limits; `what` is a plural such as "lines"."""
    return DefinitionError(f"too many {what}: the limit is {limit:,}", origin)


def runahead_exceeded() -> DefinitionError:
    return exceeded("cycles of runahead for a workflow with no final cycle point", ENDLESS_RUNAHEAD)


class LimitedCount:
    """Counts what loading is about to make, so that a limit is met before memory runs out."""

    def __init__(self, what: str, limit: int) -> None:
        self._what = what
        self._limit = limit
        self._count = 0

    def add(self, more: int) -> None:
        self._count += more
        if self._count > self._limit:
            raise exceeded(self._what, self._limit)
