"""The small pieces of the page: durations, tables, bars and the chart of load."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from workflow.base.time_text import span
from workflow.report.markup import Html, join, tag

# Each is also a class in the style sheet.
PHASES = {
    "outside": "Other waits",
    "held": "Ready, held back",
    "submitted": "Submitted",
    "running": "Running",
}


def duration(seconds: float) -> str:
    if seconds < 0.0005:
        return "0"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else span(seconds)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], texts: int = 1) -> Html:
    """The first `texts` columns are words, and the rest figures."""

    def line(name: str, cells: Sequence[str]) -> Html:
        return tag(
            "tr",
            (
                tag(name, c, class_="text") if n < texts else tag(name, c)
                for n, c in enumerate(cells)
            ),
        )

    body = tag("tbody", (line("td", row) for row in rows))
    return tag("div", tag("table", tag("thead", line("th", headings)), body), class_="table")


def bar(seconds: Mapping[str, float], whole: float) -> Html:
    """By phase, as parts of `whole`."""
    parts = (
        tag(
            "rect",
            class_=phase,
            x=f"{before / whole:.2%}",
            width=f"{own / whole:.2%}",
            height="100%",
        )
        for phase, before, own in _stacked(seconds)
        if own > 0
    )
    return tag("svg", parts, class_="bar", aria_hidden="true")


def shares(seconds: Mapping[str, float]) -> Html:
    """One wide bar, and its key with the figures."""
    whole = sum(seconds.values())
    keys = (
        key(
            phase,
            join(f"{PHASES[phase]} ", tag("b", duration(own)), f" ({own / (whole or 1):.0%})"),
        )
        for phase, own in seconds.items()
    )
    return tag("div", bar(seconds, whole), tag("div", keys, class_="keys"), class_="shares")


def key(colour: str, label: str) -> Html:
    return tag("span", tag("i", class_=colour), label, class_="key")


def load_chart(phase: str, values: Sequence[float]) -> Html:
    """Each has its own scale: a thousand jobs may wait for every one that runs."""
    peak = max(values, default=0.0)
    steps = "".join(f"V{100 - 100 * value / (peak or 1):.1f}h1" for value in values)
    area = tag("path", d=f"M0 100{steps}V100z", class_=phase)
    view = {"viewBox": f"0 0 {len(values)} 100", "preserveAspectRatio": "none"}
    most = f"{peak:,.0f}" if peak >= 10 else f"{peak:.2g}"
    label = tag("div", PHASES[phase], tag("small", f"peak {most}"))
    chart = tag("svg", area, role="img", aria_label=f"{PHASES[phase]}: jobs over time", **view)
    return tag("div", label, chart, class_="load")


def _stacked(seconds: Mapping[str, float]) -> Iterable[tuple[str, float, float]]:
    before = 0.0
    for phase, own in seconds.items():
        yield phase, before, own
        before += own
