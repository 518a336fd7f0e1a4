"""Small facts from a run's database, live or stopped. A run that has not started has none."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from workflow.base.errors import WeirError
from workflow.base.states import FINAL_STATES
from workflow.pool.model.rows import JobRow
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted
from workflow.store.reader import Reader, columns

if TYPE_CHECKING:
    from workflow.cycling.model import Cycling

_JOBS = f"SELECT {columns(JobRow, 'jobs')} FROM jobs"
PLATFORMS_OF_JOBS = (
    "SELECT DISTINCT platform FROM jobs WHERE platform NOT NULL AND mode IN ('live', 'dummy')"
)
# With those of the jobs that housekeeping has dropped.
PLATFORMS_USED = f"""{PLATFORMS_OF_JOBS}
    UNION SELECT each.value FROM facts, json_each(facts.value) AS each
    WHERE kind = 'run' AND facts.key = 'dropped_platforms'"""


def _select(run: RunDir, query: str, *values: object) -> list[Any]:
    if run.made_by_cylc:
        return []
    try:
        with Reader(run.database) as reader:
            return reader.select(query, *values)
    except NeverStarted:
        return []


def pool_task_ids(run: RunDir) -> list[str]:
    rows = _select(run, "SELECT cycle, name FROM main.tasks INDEXED BY pool WHERE in_pool")
    return [f"{cycle}/{name}" for cycle, name in rows]


def task_counts(run: RunDir) -> dict[str, int]:
    """How many tasks of the pool are in each state."""
    query = "SELECT state, count(*) FROM main.tasks INDEXED BY pool WHERE in_pool GROUP BY state"
    return dict(_select(run, query))


def stuck_counts(run: RunDir) -> tuple[int, int]:
    """How many tasks of the pool have ended incomplete, and how many are held."""
    query = (
        "SELECT total(state IN (?, ?, ?, ?)), total(held)"
        " FROM main.tasks INDEXED BY pool WHERE in_pool"
    )
    [(ended, held)] = _select(run, query, *FINAL_STATES) or [(0, 0)]
    return int(ended), int(held)


def title(run: RunDir) -> str | None:
    """The `[meta]title` of the definition that was last applied."""
    from workflow.definition.files import split_lines
    from workflow.definition.settings.convert import convert
    from workflow.definition.settings.flow import FLOW
    from workflow.definition.text import ini as syntax
    from workflow.definition.text.source import plain_source

    rows = _select(run, "SELECT text FROM definitions ORDER BY version DESC LIMIT 1")
    if not rows:
        return None
    source = plain_source(split_lines(rows[0][0]), run.definition.name)
    tree = syntax.parse(source)
    for name in tree.keys() - {"meta"}:
        del tree[name]
    found: str | None = convert(tree, FLOW, source, []).get("meta", {}).get("title")
    return found


def cycling_of(info: Mapping[str, str]) -> Cycling:
    """From `Reader.run_info`, which is far quicker than reading the definition."""
    from workflow.cycling.factory import make_cycling

    return make_cycling(
        info.get("cycling_mode", "gregorian"),
        info.get("cycle_point_tz"),
        info.get("cycle_point_format"),
        int(info.get("expanded_year_digits") or 0),
    )


def cycle_as_written(run: RunDir, text: str) -> str:
    """The run's own spelling of a point. Text that is no point comes back unchanged."""
    info = dict(_select(run, "SELECT key, value FROM run"))
    try:
        cycling = cycling_of(info)
        return cycling.format_point(cycling.parse_point(text))
    except WeirError:
        return text


def jobs_of(run: RunDir, cycle: str, task: str) -> list[JobRow]:
    """A task's jobs, oldest first."""
    query = f"{_JOBS} JOIN cycles USING (point) WHERE cycles.cycle = ? AND name = ?"
    return list(map(JobRow._make, _select(run, f"{query} ORDER BY submit", cycle, task)))


def task_ids_near(run: RunDir, cycle: str, task: str) -> list[str]:
    """The tasks that the run has touched in that cycle, or with that name."""
    rows = _select(run, "SELECT cycle, name FROM tasks WHERE cycle = ? OR name = ?", cycle, task)
    return ["/".join(row) for row in rows]


def platforms_used(run: RunDir) -> list[str]:
    return sorted(name for (name,) in _select(run, PLATFORMS_USED))


def platforms_with_grants(run: RunDir) -> list[str]:
    """Where the run, by its own record, still holds a grant."""
    query = (
        "SELECT DISTINCT platform FROM main.jobs INDEXED BY open_jobs WHERE open AND mode = 'live'"
        " AND platform NOT NULL AND json_extract(resources, '$.granted') NOT NULL"
    )
    return sorted(name for (name,) in _select(run, query))


def stored_site_text(run: RunDir) -> str:
    """The site files as they were when the definition was last applied."""
    rows = _select(run, "SELECT site FROM definitions ORDER BY version DESC LIMIT 1")
    return str(rows[0][0]) if rows else ""


def job_counts(run: RunDir) -> dict[str, int]:
    """How many of all its jobs are in each state."""
    return dict(_select(run, "SELECT state, count(*) FROM jobs GROUP BY state"))


def last_jobs_that_failed(run: RunDir) -> list[JobRow]:
    """Failures that no later job has made good; first those that still hold up the run."""
    query = (
        f"{_JOBS} JOIN tasks USING (point, name, submit)"
        " WHERE jobs.state IN ('failed', 'submit-failed') ORDER BY NOT in_pool, point, name"
    )
    return list(map(JobRow._make, _select(run, query)))


def unfinished_jobs(run: RunDir) -> list[str]:
    """Real jobs whose end no scheduler has seen."""
    query = (
        "SELECT printf('%s/%s/%02d', cycle, name, submit) FROM main.jobs INDEXED BY open_jobs"
        " WHERE open AND state IN ('submitted', 'running') AND mode IN ('live', 'dummy')"
    )
    return [job for (job,) in _select(run, query)]
