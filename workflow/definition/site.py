"""The site file, `global.cylc`: reading it, and finding platforms in it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from itertools import takewhile
from typing import TYPE_CHECKING, Literal, overload

from platforms.settings import PlatformSettings
from workflow.base.site_files import site_files
from workflow.definition.errors import DefinitionError
from workflow.definition.files import split_lines
from workflow.definition.literals import parse_literal
from workflow.definition.settings.convert import convert
from workflow.definition.settings.lookup import overlay, with_defaults
from workflow.definition.settings.schema import SettingValues
from workflow.definition.settings.site import SITE, InstallSettings, SiteScheduler
from workflow.definition.settings.typed import from_values
from workflow.definition.text import ini
from workflow.definition.text.rendering import is_template, render_template
from workflow.definition.text.source import (
    Source,
    inline_includes,
    join_continuations,
    plain_source,
    read_source,
)

if TYPE_CHECKING:
    from platforms.model import Platform, PlatformGroup

LOCALHOST = "localhost"

# The comma of `node\d{1,3}` belongs to the pattern.
_NAME_SEPARATOR = re.compile(r",(?![\s\d]*\})")
_PLAIN_NAME = re.compile(r"[\w-]+")
_LISTED_HEADINGS = (("platforms",), ("platform groups",), ("install", "symlink dirs"))


class Site:
    """All site files as one. Looking things up does no I/O."""

    def __init__(self, text: str, sparse: SettingValues, warnings: tuple[str, ...]) -> None:
        # After includes and Jinja2; `site_from_text` makes the same site of it.
        self.text = text
        # Only what is written.
        self.sparse = sparse
        local = {"hosts": (LOCALHOST,), "selection": {"method": "definition order"}}
        self.settings: SettingValues = with_defaults(
            (), overlay({"platforms": {LOCALHOST: local}}, sparse), SITE
        )
        self.scheduler = from_values(SiteScheduler, sparse.get("scheduler", {}))
        self.install = from_values(InstallSettings, sparse.get("install", {}))
        # What every task has unless it, or a family of it, says otherwise.
        self.beneath_tasks: SettingValues = {"events": sparse.get("task events", {})}
        self.warnings = warnings
        self._found: dict[str, Platform | PlatformGroup | None] = {}
        self._platforms = _Headings(self.settings["platforms"])
        self._groups = _Headings(self.settings["platform groups"])

    @overload
    def platform(self, name: Literal["localhost"]) -> Platform: ...
    @overload
    def platform(self, name: str) -> Platform | PlatformGroup | None: ...
    def platform(self, name: str) -> Platform | PlatformGroup | None:
        """The last group that matches the name, or else the last platform that does."""
        if name not in self._found:
            self._found[name] = self._find_group(name) or self._find_platform(name)
        return self._found[name]

    def platform_names(self) -> list[str]:
        """The names and patterns of platforms, then of groups."""
        return [*self.settings["platforms"], *self.settings["platform groups"]]

    def symlink_dirs(self, install_target: str) -> dict[str, str]:
        links = self.settings["install"]["symlink dirs"].get(install_target, {})
        return {part: folder for part, folder in links.items() if folder}

    def with_nodes(self) -> list[Platform]:
        """The platforms that declare `[[[nodes]]]`."""
        return [
            self._resolve(name, settings)
            for name, settings in self.settings["platforms"].items()
            if settings["nodes"]
        ]

    def in_ledger(self) -> list[Platform]:
        """Those whose nodes the ledger lists: this machine, too."""
        return [self.platform("localhost"), *self.with_nodes()]

    def platform_for_cylc7(
        self, host: str | None, batch_system: str | None, submit_command: str | None = None
    ) -> str | None:
        """The name of the last platform that fits a task's `[remote]` and `[job]` settings."""
        host = host or LOCALHOST
        runner = batch_system or "background"
        if host == LOCALHOST and runner == "background" and not submit_command:
            return LOCALHOST
        for pattern, settings in reversed(self.settings["platforms"].items()):
            if settings["job runner"] != runner:
                continue
            if submit_command and submit_command != settings["job runner command template"]:
                continue
            if host in settings["hosts"]:
                return str(pattern)
            if re.fullmatch(pattern, host):
                return host
        return None

    def _find_group(self, name: str) -> PlatformGroup | None:
        from platforms.model import PlatformGroup

        settings = self._groups.last_match(name)
        if settings is None or name == LOCALHOST:
            return None
        return PlatformGroup(name, settings["platforms"], settings["selection"]["method"])

    def _find_platform(self, name: str) -> Platform | None:
        platforms = self.settings["platforms"]
        # A broad pattern never takes this machine's place.
        settings = platforms[name] if name == LOCALHOST else self._platforms.last_match(name)
        return None if settings is None else self._resolve(name, settings)

    def _resolve(self, name: str, settings: SettingValues) -> Platform:
        # Imported late: checking a definition that names no platform has no need of it.
        from platforms.model import Platform

        hosts = settings["hosts"] or (name,)
        target = settings["install target"] or name
        return Platform(
            name=name,
            hosts=hosts,
            install_target=target,
            job_runner=settings["job runner"] or PlatformSettings().job_runner,
            settings={**settings, "hosts": hosts, "install target": target},
            symlink_dirs=self.symlink_dirs(target),
        )


def load_site() -> Site:
    warnings: list[str] = []
    sources = []
    for file in site_files():
        if os.path.exists(file):
            source = inline_includes(read_source(file, str(file)), file.parent)
            if is_template(source):
                source = render_template(source, file.parent, {}, {}, {})
            sources.append(join_continuations(source, warnings))
    return _combine(sources, warnings)


def site_from_text(text: str) -> Site:
    """The site that a `Site.text`, or any site file without includes and Jinja2, describes."""
    warnings: list[str] = []
    source = join_continuations(plain_source(split_lines(text), "global.cylc"), warnings)
    return _combine([source], warnings)


def site_template_variables() -> dict[str, object]:
    written = load_site().settings["template variables"]
    return {name: parse_literal(name, text) for name, text in written.items()}


def _combine(sources: Iterable[Source], warnings: list[str]) -> Site:
    """Parse all files as one text, which is how they are stored and read again."""
    parts = [(source, index) for source in sources for index in range(len(source.lines))]
    whole = Source(
        [source.lines[index] for source, index in parts],
        lambda index: parts[index][0].origin(parts[index][1]),
    )
    tree = ini.parse(whole)
    _split_headings(tree, whole)
    sparse = convert(tree, SITE, whole, warnings)
    return Site("".join(f"{line}\n" for line in whole.lines), sparse, tuple(warnings))


def _split_headings(tree: ini.IniSection, source: Source) -> None:
    """Give each name of `[[a, b]]` a section of its own, merged with its other sections."""
    for path in _LISTED_HEADINGS:
        section = ini.find(tree, path)
        if not isinstance(section, ini.IniSection):
            continue
        entries = list(section.items())
        section.clear()
        for heading, entry in entries:
            for name in filter(None, map(str.strip, _NAME_SEPARATOR.split(heading))):
                try:
                    re.compile(name)
                except (re.error, ValueError, OverflowError, RecursionError) as error:
                    raise DefinitionError(
                        f'"{name}" is not a regular expression: {error}', source.origin(entry.index)
                    ) from None
                section[name] = _merge(section.get(name), entry)


def _merge(
    base: ini.IniSection | ini.IniValue | None, top: ini.IniSection | ini.IniValue
) -> ini.IniSection | ini.IniValue:
    """The value that is written last wins, under whichever heading it is."""
    if isinstance(base, ini.IniSection) and isinstance(top, ini.IniSection):
        merged = ini.IniSection(base.index)
        merged.update(base)
        merged.update({name: _merge(base.get(name), entry) for name, entry in top.items()})
        return merged
    return top if base is None or top.index > base.index else base


class _Headings:
    """Sections whose headings are names or patterns. Only the patterns are tried in turn."""

    def __init__(self, sections: SettingValues) -> None:
        self._sections = sections
        self._places = {heading: place for place, heading in enumerate(sections)}
        self._patterns = [each for each in sections if not _PLAIN_NAME.fullmatch(each)][::-1]

    def last_match(self, name: str) -> SettingValues | None:
        own = self._places.get(name, -1)
        later = takewhile(lambda pattern: self._places[pattern] > own, self._patterns)
        heading = next((pattern for pattern in later if re.fullmatch(pattern, name)), name)
        return self._sections.get(heading)
