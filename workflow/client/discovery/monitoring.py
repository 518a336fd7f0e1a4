"""The user's runs as Prometheus metrics. They need no scheduler, so a dead one shows too."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from workflow.base.concerns import ConcernKind
from workflow.base.errors import WeirError
from workflow.base.escapes import ESCAPES
from workflow.base.states import Ending, RunState, TaskState
from workflow.client.discovery.health import Problem, problems_of
from workflow.client.discovery.scan import TIMEOUT_SECONDS, ScannedRun, survey, with_attention
from workflow.client.discovery.targets import find_targets
from workflow.client.forecast.deadlines import read_deadlines
from workflow.rundir.locate import all_runs
from workflow.rundir.sources import max_depth
from workflow.store import history, watching
from workflow.store.errors import NeverStarted
from workflow.store.reader import Reader

# The help of each, and its label besides `run`.
_GAUGES = {
    "weir_run_state": ("1 for the state that the run is in.", "state"),
    "weir_scheduler_up": ("1 if the run's scheduler answers.", None),
    "weir_run_problem": ("1 for each reason why `weir scan --check` would fail.", "problem"),
    "weir_run_ending": ("1 for how the run last ended, until it starts again.", "ending"),
    "weir_tasks": ("Tasks in the pool.", "state"),
    "weir_attention": ("How many things need attention, as `weir status` lists them.", "kind"),
    "weir_last_event_timestamp_seconds": ("When the run last logged an event.", None),
    "weir_next_deadline_timestamp_seconds": ("The next deadline that the run knows of.", None),
}
_SILENT_STATES = (RunState.STOPPED, RunState.DISCONNECTED, RunState.PRIVATE)

# The gauge, the value of its own label, and the figure.
_Reading = tuple[str, str | None, float]


def metrics(*workflows: str, timeout: float = TIMEOUT_SECONDS) -> str:
    """Prometheus text about the runs of these IDs or globs, by default all, live or stopped.

    `timeout` is how long to wait for schedulers to answer, in seconds.
    """
    registry = CollectorRegistry(auto_describe=False)
    registry.register(_Fixed(gauges(workflows, timeout)))
    return generate_latest(registry).decode()


def gauges(workflows: Sequence[str], timeout: float) -> list[GaugeMetricFamily]:
    targets = find_targets(workflows)
    if any(tasks for _, tasks in targets):
        raise WeirError("give workflow IDs, without tasks")
    runs = [run for run, _ in targets] if workflows else all_runs(max_depth=max_depth())
    families = {
        name: GaugeMetricFamily(name, text, labels=["run", label] if label else ["run"])
        for name, (text, label) in _GAUGES.items()
    }
    for found in survey([run for run in runs if not run.made_by_cylc], timeout=timeout):
        run = found.run.id.translate(ESCAPES)
        for name, label, value in _readings(found):
            families[name].add_metric([run, str(label)] if label else [run], value)
    return list(families.values())


@dataclass(eq=False)
class _Fixed(Collector):
    families: Sequence[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def _each(name: str, labels: Iterable[str], values: Mapping[str, int]) -> list[_Reading]:
    """Zeros too, so that a series never vanishes from under an alert rule."""
    return [(name, label, values.get(label, 0)) for label in labels]


def _readings(found: ScannedRun) -> Iterator[_Reading]:
    yield from _each("weir_run_state", RunState, {found.state: 1})
    if found.state is RunState.PRIVATE:
        return
    yield "weir_scheduler_up", None, found.state not in _SILENT_STATES
    problems = set[str](problems_of(found))
    try:
        with suppress(NeverStarted):
            yield from list(_stored_readings(with_attention(found)))
    except (WeirError, OSError):
        problems.add(Problem.UNREADABLE)
    yield from _each("weir_run_problem", Problem, dict.fromkeys(problems, 1))


def _stored_readings(found: ScannedRun) -> Iterator[_Reading]:
    run = found.run
    with Reader(run.database) as reader:
        position = watching.position(reader)
    yield from _each("weir_run_ending", Ending, {position.ending[0]: 1} if position.ending else {})
    yield from _each("weir_tasks", TaskState, history.task_counts(run))
    concerns = Counter[str]()
    for concern in found.attention:
        concerns[concern.kind] += concern.count
    concerns[ConcernKind.FAILED], concerns[ConcernKind.HELD] = history.stuck_counts(run)
    yield from _each("weir_attention", ConcernKind, concerns)
    if position.last_event_at is not None:
        yield "weir_last_event_timestamp_seconds", None, position.last_event_at
    if upcoming := read_deadlines(run).next:
        yield "weir_next_deadline_timestamp_seconds", None, upcoming.deadline
