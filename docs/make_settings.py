"""Write docs/settings.md from the tables of settings: `python docs/make_settings.py`."""

from collections.abc import Iterator
from pathlib import Path

from workflow.definition.settings import upgrades
from workflow.definition.settings.dump import format_value
from workflow.definition.settings.flow import FLOW
from workflow.definition.settings.schema import Section, Setting, format_path
from workflow.definition.settings.site import SITE

PAGE = Path(__file__).with_name("settings.md")

INTRODUCTION = """\
# Settings

Every setting of [`flow.cylc`](#flowcylc) and [`global.cylc`](#globalcylc), and their
[older spellings](#older-spellings). `python docs/make_settings.py` writes this page from the tables
in `workflow/definition/settings/`. [Templating](templating.md) has the syntax of the files.

A name in angle brackets is one that you choose. A setting marked **No effect** is Cylc's and means
nothing in Weir: it is accepted, and `weir validate` says so once.

| Type | Written |
|---|---|
| text | `echo hello`, `"a # b"`, or lines between `\"\"\"` and `\"\"\"` |
| boolean | `True` or `False` |
| duration | ISO 8601: `PT30S`, `PT6H`, `P1D` |
| list | `a, b`. If an item holds a comma, quote it and the first item too: `'a', 'b, c'` |
| list of durations | `PT1M, 3*PT5M` |
| memory | `500M`, `16G`, in powers of 1,024 |
| cycle point, cycle interval | See [cycling](cycling.md) |
"""

SITE_FILES = """\
The files that exist are read in this order, and each overrides those before it.
`weir config --print-hierarchy` lists them.

1. `global.cylc` in `/etc/cylc/flow/` (or `$CYLC_SITE_CONF_PATH/flow/`), then in its subfolders
   `8`, `8.7` and `8.7.0`.
2. The same under `~/.cylc/flow/`.
3. `~/.weir/global.cylc`. Weir's own settings go here, since Cylc refuses them.

`$CYLC_CONF_PATH/global.cylc` takes the place of 1 and 2 if that variable is set.
"""


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _meaning(entry: Section | Setting) -> str:
    return f"**No effect.** {entry.help}" if entry.unused else entry.help


def _section(section: Section, path: tuple[str, ...]) -> Iterator[str]:
    entries = [*section.children.values(), *filter(None, [section.others, section.other_sections])]
    if path:
        yield f"### `{format_path(path, is_section=True)}`\n\n{_meaning(section)}\n"
    if settings := [entry for entry in entries if isinstance(entry, Setting)]:
        yield "| Setting | Type | Default | Meaning |\n|---|---|---|---|"
        for setting in settings:
            default = format_value(setting.default, setting)
            shown = f"`{default}`" if default else ""
            yield _row(f"`{setting.name}`", setting.kind.name, shown, _meaning(setting))
        yield ""
    for entry in entries:
        if isinstance(entry, Section):
            yield from _section(entry, (*path, entry.name))


def _older_spellings() -> Iterator[str]:
    yield "## Older spellings\n\nThese are read, with one warning that lists all of them.\n"
    yield "| Older | Now |\n|---|---|"
    tables = (((), upgrades.WORKFLOW_RULES), (("runtime", "<namespace>"), upgrades.RUNTIME_RULES))
    for prefix, rules in tables:
        for old, new in rules:
            now = f"`{format_path(prefix + new)}`" if new else "Obsolete, and ignored"
            yield _row(f"`{format_path(prefix + old)}`", now)
    yield _row("`[[[<recurrence>]]]` with `graph = ...`", "`<recurrence> = ...`")
    yield _row("A lone `graph = ...`", "`R1 = ...`")


def page() -> str:
    parts = [INTRODUCTION, f"## {FLOW.name}\n\n{FLOW.help}\n", *_section(FLOW, ())]
    parts += [f"## {SITE.name}\n\n{SITE.help}\n", SITE_FILES, *_section(SITE, ())]
    return "\n".join([*parts, *_older_spellings(), ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
