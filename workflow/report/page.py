"""The page. Its policy lets it load nothing, and run no script but its own."""

from __future__ import annotations

import shlex
from base64 import b64encode
from hashlib import sha256
from heapq import nlargest
from importlib.resources import files

from platforms.wording import counted, first_few, utc_text
from workflow.base.states import FAILED_STATES, Ending
from workflow.base.why_text import reason_lines
from workflow.report.critical import PathStep
from workflow.report.facts import Report
from workflow.report.failures import MOST_READ, Failure
from workflow.report.markup import Child, Html, data_block, join, tag
from workflow.report.timeline import timeline_data
from workflow.report.totals import Total, load
from workflow.report.widgets import PHASES, bar, duration, key, load_chart, shares, table

_MOST_ROWS = 25
_MOST_JOBS_NAMED = 12
_LOAD_BINS = 400
_START_TIMELINE = 'mountTimeline()(JSON.parse(document.getElementById("jobs").textContent));\n'


def render(report: Report) -> str:
    style, script = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "timeline.js")
    )
    script += _START_TIMELINE
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{report.workflow}: Weir report"),
        tag("style", Html(style)),
    )
    parts = [_heading(report), _standing(report)]
    if report.drawn:
        parts += [_timeline(report), _path(report), _waits(report), _failures(report)]
        data = timeline_data(report.drawn, report.path, _drawn_from(report), report.end)
        parts += [data_block("jobs", data), tag("script", Html(script), type="module")]
    else:
        parts.append(
            tag("p", f"{'Those cycles have' if report.cycles else 'The run has'} had no jobs yet.")
        )
    if report.allocations:
        parts.append(_allocations(report))
    return f"<!DOCTYPE html>\n{tag('html', head, tag('body', parts), lang='en')}\n"


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _section(name: str, title: str, lead: str, *children: Child) -> Html:
    return tag("section", tag("h2", title), tag("p", lead, class_="lead"), *children, id=name)


def _heading(report: Report) -> Html:
    overall = report.overall
    waiting = overall.held + overall.submitted
    standing = sum(len(each.jobs) for each in report.failures if not each.recovered)
    recovered = overall.failed - standing
    failed = f"{recovered:,} made good by a later job" if recovered else ""
    states = ", ".join(f"{count:,} {state}" for state, count in report.counts.items())
    states += f"; {report.skipped:,} of them skipped" * bool(report.skipped)
    cards = [
        (
            "timeline",
            "Elapsed",
            duration(report.end - report.start),
            "to the end of the last job",
        ),
        ("timeline", "Jobs", f"{overall.jobs:,}", states),
        ("waits", "Running", duration(overall.running), "summed over jobs"),
        ("waits", "Waiting", duration(waiting), "summed over jobs"),
        ("failures", "Failed jobs", f"{overall.failed:,}", failed),
    ]
    links = (
        tag("a", tag("span", name), tag("b", value), tag("small", note), href=f"#{target}")
        for target, name, value, note in cards
    )
    dates = f"Started {utc_text(report.start)}. Report made {utc_text(report.made_at)}."
    if report.cycles:
        dates = f"Only the cycles {report.cycles}. {dates}"
    return tag(
        "header",
        tag("h1", report.workflow, tag("span", report.state, class_=f"state is-{report.state}")),
        tag("p", dates, class_="lead"),
        tag("nav", links),
    )


def _standing(report: Report) -> Html:
    if report.state == Ending.COMPLETED:
        return Html()
    attention = (f"! {each['message']}" for each in report.why.get("attention", ()))
    lines = tag("pre", "\n".join((*reason_lines(report.why), *attention)))
    return _section("standing", "Where it stands", report.why["summary"], lines)


def _timeline(report: Report) -> Html:
    def check(name: str, label: str) -> Html:
        return tag("label", tag("input", type="checkbox", id=name), label)

    controls = tag(
        "div",
        tag("input", type="search", id="filter", placeholder="Filter tasks", aria_label="Filter"),
        check("only-critical", "Critical path"),
        check("only-failed", "Failures"),
        check("fit", "Fit all rows"),
        tag("button", "Reset zoom", id="reset"),
        tag("span", id="shown"),
        class_="controls",
    )
    keys = [key(phase, PHASES[phase]) for phase in ("held", "submitted", "running")]
    keys += [
        key("failed", "Failed (\N{MULTIPLICATION SIGN})"),
        key("critical", "Critical path"),
    ]
    scroller = tag(
        "div", tag("div", tag("canvas", id="canvas"), id="rows"), id="scroller", tabindex=0
    )
    return _section(
        "timeline",
        "Timeline",
        "A row for each task, against UTC; a dashed line marks where a cycle began. Point at a job"
        f" for its details, and drag across to zoom in.{_left_out(report)}",
        tag("noscript", "The timeline needs JavaScript."),
        controls,
        scroller,
        tag("div", keys, class_="keys"),
        tag("div", id="tip", hidden=""),
    )


def _left_out(report: Report) -> str:
    if len(report.drawn) == report.overall.jobs:
        return ""
    return (
        f" Only the latest {len(report.drawn):,} of {report.overall.jobs:,} jobs are drawn;"
        f" for others give a range, as in {report.workflow}//FIRST..LAST."
    )


def _drawn_from(report: Report) -> float:
    return min(job.ready for job in report.drawn) if _left_out(report) else report.start


def _phases(part: PathStep | Total) -> dict[str, float]:
    return {phase: getattr(part, phase) for phase in PHASES if hasattr(part, phase)}


def _length(part: PathStep | Total) -> float:
    return sum(_phases(part).values())


def _path(report: Report) -> Html:
    path = report.path
    longest = {step.job for step in nlargest(_MOST_ROWS, reversed(path), key=_length)}
    widest = max(map(_length, path))
    rows = (
        [
            f"{number:,}",
            join(step.job, tag("em", step.state) if step.state in FAILED_STATES else None),
            step.after,
            *map(duration, _phases(step).values()),
            bar(_phases(step), widest),
        ]
        for number, step in enumerate(reversed(path), 1)
        if step.job in longest
    )
    lead = (
        f"The chain of {counted(len(path), 'job')} that set the run's length: each was the last"
        " thing that the next waited for. Other waits are xtriggers, the clock, operators,"
        " and time without a scheduler."
    )
    if len(path) > _MOST_ROWS:
        lead += f" The table has the {_MOST_ROWS} longest steps."
    return _section(
        "path",
        "Critical path",
        lead,
        shares({phase: sum(getattr(step, phase) for step in path) for phase in PHASES}),
        table(["Step", "Job", "Waited for", *PHASES.values(), ""], rows, texts=3),
    )


def _waits(report: Report) -> Html:
    groups, jobs, start = report.groups, report.drawn, _drawn_from(report)
    window = (start, report.end, _LOAD_BINS)
    charts = (
        load_chart("held", load(((job.ready, job.prepared) for job in jobs), *window)),
        load_chart("submitted", load(((job.prepared, job.started) for job in jobs), *window)),
        load_chart("running", load(((job.started, job.ended) for job in jobs), *window)),
    )
    moments = (utc_text(start + (report.end - start) * n / 4) for n in range(5))
    axis = tag("div", (tag("span", moment) for moment in moments), class_="axis")
    rows = (
        [
            each.name,
            f"{each.jobs:,}",
            f"{each.failed:,}",
            *(duration(seconds / each.jobs) for seconds in _phases(each).values()),
            duration(each.longest),
            bar(_phases(each), _length(each)),
        ]
        for each in groups[:_MOST_ROWS]
    )
    headings = ["Family or task", "Jobs", "Failed", "Mean held back", "Mean submitted"]
    more = f": the {_MOST_ROWS} of {len(groups):,} with the most time" * (len(groups) > _MOST_ROWS)
    return _section(
        "waits",
        "Waiting against running",
        "Summed over all jobs. A ready task is held back by its queue, the runahead limit,"
        " resources, a hold, a pause or a retry delay. A submitted job is on its way to its host,"
        " or in a batch system's queue.",
        shares(_phases(report.overall)),
        tag("h3", "Jobs at a time" + ", of those in the timeline" * bool(_left_out(report))),
        charts,
        axis,
        tag("h3", f"By family or task{more}"),
        table([*headings, "Mean run", "Longest run", ""], rows),
    )


def _allocations(report: Report) -> Html:
    found, now = report.allocations, report.made_at
    rows = (
        [
            each.runner_id or "",
            each.platform,
            each.reason or each.state,
            f"{len(each.nodes):,}",
            f"{each.cores:,}",
            duration((each.started_at or each.ended_at or now) - (each.asked_at or now)),
            duration((each.ended_at or now) - each.started_at) if each.started_at else "",
            f"{each.jobs_run:,}",
            "" if each.used is None else f"{each.used:.0%}",
        ]
        for each in found[-_MOST_ROWS:]
    )
    more = f" These are the last {_MOST_ROWS} of {len(found):,}." * (len(found) > _MOST_ROWS)
    headings = ["Slurm job", "Platform", "State", "Nodes", "Cores", "Queued", "Lasted", "Jobs"]
    return _section(
        "allocations",
        "Allocations",
        f"Used is the share of an allocation's core time in which jobs ran.{more}",
        table([*headings, "Used"], rows, texts=3),
    )


def _failures(report: Report) -> Html:
    found = report.failures
    lead = "By family or task, and by cause." if found else "No job has failed."
    rest = found[MOST_READ:]
    rows = (
        [each.group, each.cause, each.last.id, _outcome(each), f"{len(each.jobs):,}"]
        for each in rest
    )
    others = tag(
        "details",
        tag("summary", f"{len(rest):,} more"),
        table(["Family or task", "Cause", "Last job", "Outcome", "Jobs"], rows, texts=4),
    )
    cards = (_failure(report, each) for each in found[:MOST_READ])
    return _section("failures", "Failures", lead, cards, others if rest else None)


def _outcome(failure: Failure) -> str:
    return "a later job succeeded" if failure.recovered else "no later job has succeeded"


def _failure(report: Report, failure: Failure) -> Html:
    jobs, last = failure.jobs, failure.last
    names = first_few(jobs, _MOST_JOBS_NAMED)
    command = shlex.join(["weir", "cat-log", f"{report.workflow}//{last.id}", "-f", "e"])
    stderr: Child = None
    if failure.stderr:
        source = tag("p", "The end of ", tag("code", command), class_="lead")
        stderr = (source, tag("pre", "\n".join(failure.stderr)))
    elif failure.unreadable:
        stderr = tag("p", f"Its stderr cannot be read: {failure.unreadable}", class_="lead")
    return tag(
        "article",
        tag("h3", f"{failure.group}: {failure.cause}"),
        tag("p", tag("b", f"{counted(len(jobs), 'job')}; {_outcome(failure)}. "), names),
        stderr,
        class_="recovered" if failure.recovered else "standing",
    )
