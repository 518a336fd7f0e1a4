"""One bar for each figure that has a target: how far it is beyond that, on a log scale."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from math import log2

from benchmarks.bench import Figure, rounded

_WIDTH, _ROW, _TOP = 940, 22, 50
# Where the target stands, and the width of a doubling.
_TARGET, _DOUBLING = 560, 60
_FEWEST_DOUBLINGS, _MOST_DOUBLINGS = -2, 4
_MISSED, _MET, _AIM_MET = "#c0392b", "#7fb3d5", "#1f618d"


def plot(figures: Iterable[Figure]) -> str:
    shown = [each for each in figures if each.value is not None and (each.must or each.aim)]
    bottom = _TOP + _ROW * len(shown)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{bottom + 10}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(_WIDTH / 2, 16, "Times better than the target. A ring marks the aim.", "middle"),
    ]
    for doublings in range(_FEWEST_DOUBLINGS, _MOST_DOUBLINGS + 1):
        x, colour = _place(2**doublings), "#ddd" if doublings else "black"
        parts.append(f'<path d="M{x} {_TOP - 6}V{bottom}" stroke="{colour}"/>')
        parts.append(_text(x, _TOP - 10, f"{2**doublings:g}" if doublings else "target", "middle"))
    for number, figure in enumerate(shown):
        parts += _bar(figure, _TOP + _ROW * number + _ROW // 2)
    return "\n".join([*parts, "</svg>", ""])


def _bar(figure: Figure, y: int) -> list[str]:
    assert figure.value is not None
    margin = figure.margin(figure.value)
    colour = (
        _MISSED if margin < 1 else _AIM_MET if figure.aim and figure.meets(figure.aim) else _MET
    )
    parts = [
        _text(_place(2**_FEWEST_DOUBLINGS) - 8, y + 4, figure.work.replace("`", ""), "end"),
        f'<path d="M{_TARGET} {y}H{_place(margin)}" stroke="{colour}" stroke-width="14"/>',
        _text(_place(2**_MOST_DOUBLINGS) + 8, y + 4, figure.form.format(rounded(figure.value))),
    ]
    if figure.aim:
        x = _place(figure.margin(figure.aim))
        parts.append(f'<circle cx="{x}" cy="{y}" r="4" fill="white" stroke="black"/>')
    return parts


def _place(margin: float) -> int:
    return round(_TARGET + _DOUBLING * min(_MOST_DOUBLINGS, max(_FEWEST_DOUBLINGS, log2(margin))))


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
