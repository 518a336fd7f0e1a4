"""What the user should know about an import, beyond the state that does not carry over."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from platforms.wording import first_few
from workflow.importing.source import Source
from workflow.rundir.cylc.runs import cylc_contact, cylc_root
from workflow.rundir.locate import MAX_DEPTH, walk
from workflow.rundir.paths import RunDir


def cautions(source: Source, name: str, with_data: bool, now: float) -> Iterator[str]:
    old, given = source.run, source.state.parameters
    if cylc_contact(old):
        yield "Cylc's scheduler died without stopping; this is the state that it last stored"
    if not with_data:
        yield "share and work are not copied, so tasks will not find what earlier ones left there"
    if given.stop_time and given.stop_time < now:
        yield "the run's stop time has passed, so the first `weir play` will stop at once"
    for variable, text in source.state.template_variables.items():
        if str(old.path) in text:
            yield f"the template variable {variable} names Cylc's run; change it with `play -s`"
    if (cylc_root() / name) == old.path and (old.path / "app").is_dir():
        yield (
            f"Rose would look for the new run inside {old.path}, so jobs cannot use it;"
            " choose another name with --workflow-name"
        )
    if waiting := sorted(_waiting_on_cylc(source.name)):
        yield (
            f"Cylc is running {first_few(waiting)}, which will go on reading {old.id} and never"
            " see the new run; import such workflows too"
        )


def _waiting_on_cylc(name: str) -> Iterator[str]:
    """Cylc's live runs whose rendered definitions ask about that workflow."""
    asks = re.compile(
        rf"(?:(?:workflow|suite)[_-]state\b.*[\s(=\"']|<){re.escape(name)}(?![\w.+@-])"
    )
    for folder in walk(cylc_root(), MAX_DEPTH):
        run = RunDir(str(folder.relative_to(cylc_root())), folder)
        with suppress(OSError):
            if run.made_by_cylc and (contact := cylc_contact(run)) and not contact.is_stale:
                text = (run.config_logs / "flow-processed.cylc").read_text(errors="replace")
                if asks.search(text):
                    yield run.id
