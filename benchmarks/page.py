"""Figures as text: lines for the terminal, and the table of docs/performance.md."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from benchmarks.bench import Figure, rounded

_TABLE = re.compile(r"(?<=<!-- figures -->\n).*?(?=<!-- end of figures -->)", re.DOTALL)


def line(figure: Figure) -> str:
    work, weir, beside, result = _cells(figure)
    targets = {"must reach": figure.must, "the best peer's": figure.rival, "aim for": figure.aim}
    verdicts = [result]
    verdicts += [f"{name} {_verdict(figure, each)}" for name, each in targets.items() if each]
    parts = [
        work,
        "; ".join(filter(None, [f"Weir {weir}", beside])),
        "; ".join(filter(None, verdicts)),
    ]
    return "\n    ".join(filter(None, parts)).replace("`", "")


def write(
    docs: Path, order: Iterable[str], measured: Mapping[str, Sequence[Figure]], conditions: str
) -> None:
    """Rows that were not measured this time keep their figures, and their own conditions."""
    record = docs / "performance.json"
    known = json.loads(record.read_text()) if record.exists() else {}
    for name, figures in measured.items():
        known[name] = {"conditions": conditions, "figures": [asdict(each) for each in figures]}
    known = {name: known[name] for name in order if name in known}
    record.write_text(json.dumps(known, indent=1) + "\n")

    figures = [Figure(**each) for row in known.values() for each in row["figures"]]
    lines = ["| Work | Weir | Beside it | Result |", "|---" * 4 + "|"]
    lines += [f"| {' | '.join(_cells(figure))} |" for figure in figures if not figure.is_detail]
    rows_by_conditions: dict[str, list[str]] = {}
    for name, row in known.items():
        rows_by_conditions.setdefault(row["conditions"], []).append(f"`{name}`")
    for text, names in rows_by_conditions.items():
        lines += ["", f"{', '.join(names)}: {text}" if len(rows_by_conditions) > 1 else text]
    page = docs / "performance.md"
    page.write_text(_TABLE.sub(lambda _: "\n".join([*lines, ""]), page.read_text()))


def _cells(figure: Figure) -> list[str]:
    result = "" if figure.value is None else figure.form.format(rounded(figure.value))
    # A target may be about Weir's own figure, which then stands once.
    return [figure.work, figure.weir, figure.beside, "" if result == figure.weir else result]


def _verdict(figure: Figure, target: float) -> str:
    if figure.value is None:
        return f"{rounded(target)}: not compared"
    return f"{rounded(target)}: {'met' if figure.meets(target) else 'missed'}"
