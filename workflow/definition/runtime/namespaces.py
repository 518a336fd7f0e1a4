"""`[runtime]` with its headings expanded and its inheritance applied.

Names that come from the same sections and have the same parents are resolved once, so the
50,000 members of `[[map<i>]]` cost one merge.
"""

from collections.abc import Iterable, Mapping
from functools import partial

from workflow.definition import limits
from workflow.definition.document import Document
from workflow.definition.errors import DefinitionError, Origin, located
from workflow.definition.items_by_name import ItemsByName
from workflow.definition.limits import LimitedCount
from workflow.definition.model import Namespace
from workflow.definition.parameters import Parameters, ParameterValues, Reference, split_names
from workflow.definition.runtime.inheritance import ROOT, Hierarchy, Lineage, ParentNames
from workflow.definition.runtime.platform_choice import overruled, without
from workflow.definition.settings.lookup import overlay
from workflow.definition.settings.runtime import TaskSettings
from workflow.definition.settings.schema import SettingValues
from workflow.definition.settings.typed import from_values
from workflow.definition.text.item_names import mark_in, unshifted
from workflow.definition.text.names import first_bad_task_name


class Namespaces:
    def __init__(self, document: Document, parameters: Parameters, beneath: SettingValues) -> None:
        """`beneath` holds the site's settings, which even `root` overrides."""
        self._document = document
        self._parameters = parameters
        self._beneath = beneath
        self._sections: SettingValues = document.settings.get("runtime", {})
        self._written_parents: dict[str, ParentNames] = {ROOT: ()}
        self.parameter_values: dict[str, ParameterValues] = {}
        self._headings = self._expand_headings()
        # Not a bound method: a reference cycle would keep all of this alive after loading.
        origin_of = partial(_origin, document, self._headings, ("inherit",))
        self._hierarchy = Hierarchy(self._written_parents, origin_of)
        self._inherited: dict[ParentNames, SettingValues] = {(): {}}
        self._settings: dict[str, tuple[SettingValues, TaskSettings]] = {}
        self._alike: dict[tuple[Lineage, int], Namespace] = {}
        self.resolved: dict[str, Namespace] = {}
        # Each distinct namespace, with one of its names.
        self.examples: dict[Namespace, str] = {}
        # Each inherited way to choose a platform that is not used, with a name that replaces it.
        self.overruled: dict[tuple[str, ...], str] = {}
        self.families = self._resolve_all()

    def add_implicit(self, names: Iterable[str]) -> None:
        """Give tasks that have no section the settings of `root`."""
        self.resolved.update(dict.fromkeys(names, self._resolve("")))

    def origin(self, name: str, *path: str) -> Origin | None:
        """Where the setting that this name has or inherits is written."""
        known = self.resolved.get(name)
        holders = (name, *(known.ancestors if known else ()))
        holder = next((each for each in holders if self.states(each, *path)), name)
        return _origin(self._document, self._headings, path, holder)

    def states(self, name: str, *path: str) -> bool:
        """Whether the setting is in one of the name's own sections."""
        return any(_has(self._sections[heading], path) for heading in self._headings.get(name, ()))

    def _expand_headings(self) -> dict[str, tuple[str, ...]]:
        by_name: ItemsByName[str] = ItemsByName()
        count = LimitedCount("names in the expanded [runtime] headings", limits.EXPANDED_NAMES)
        heading = ""
        with located(lambda: self._document.origin(("runtime", heading))):
            for heading, section in self._sections.items():
                for pattern in split_names(heading):
                    names = self._expand_pattern(pattern)
                    count.add(len(names))
                    by_name.add(names, heading)
                    if section.get("inherit"):
                        self._note_parents(heading, pattern, names, section["inherit"])
                    else:
                        for name in names:
                            self._written_parents.setdefault(name, ())
                    if len(self._written_parents) > limits.TASKS:
                        raise limits.exceeded("tasks", limits.TASKS)
        headings = by_name.finish()
        if fault := first_bad_task_name(headings):
            raise DefinitionError(
                f'"{fault[0]}" cannot be the name of a task or family',
                self._document.origin(("runtime", headings[fault[0]][0])),
                fault[1],
            )
        return headings

    def _expand_pattern(self, pattern: str) -> list[str]:
        if "<" not in pattern:
            return [pattern]
        self._refuse_shift(pattern)
        names = self._parameters.expand(pattern, self._parameters.free_in(pattern))
        self._note_values(dict(zip(names, self._parameters.assignments(pattern), strict=True)))
        return names

    def _refuse_shift(self, pattern: str) -> None:
        parsed = self._parameters.pattern(pattern)
        texts = (piece for piece in parsed.pieces if isinstance(piece, str))
        if parsed.shifted or any(unshifted(text) != text for text in texts):
            raise DefinitionError(f'the parameter offset in "{pattern}" works only in the graph')

    def _note_values(self, values: dict[str, ParameterValues]) -> None:
        known = self.parameter_values
        for name in known.keys() & values.keys():
            if known[name] != values[name]:
                values[name] = {**known[name], **values[name]}
        known.update(values)

    def _note_parents(
        self, heading: str, pattern: str, names: list[str], written: ParentNames
    ) -> None:
        text = ",".join(written)
        if "<" not in text:
            self._written_parents.update(dict.fromkeys(names, tuple(written)))
            return
        parameters = self._parameters
        over = parameters.free_in(pattern)
        columns = []
        with located(self._document.origin, ("runtime", heading, "inherit")):
            for parent in split_names(text):
                self._refuse_shift(parent)
                columns.append(parameters.expand(self._pin(parent, pattern), over))
                pinned = parameters.pinned_in(parent)
                if pinned:
                    self._note_values(dict.fromkeys(names, pinned))
        self._written_parents.update(zip(names, zip(*columns, strict=True), strict=True))

    def _pin(self, parent: str, pattern: str) -> str:
        """Under `[[a<i=1>]]`, `FAMILY<i>` is `FAMILY<i=1>`."""
        parameters = self._parameters
        pinned, over = parameters.pinned_in(pattern), parameters.free_in(pattern)
        pieces = []
        for piece in parameters.pattern(parent).pieces:
            if not isinstance(piece, Reference):
                mark = mark_in(piece)
                if mark and piece not in parameters.pattern(pattern).pieces:
                    raise DefinitionError(
                        f'"{parent}" uses the parameter "{mark.parameter}", '
                        f'which "{pattern}" does not have',
                        hint=f"add {piece} to the heading",
                    )
                pieces.append(piece)
                continue
            name = piece.parameter
            if piece.position is not None:
                pieces.append(f"<{name}={parameters.values[name][piece.position]}>")
            elif name in over or name in pinned:
                pieces.append(f"<{name}>" if name in over else f"<{name}={pinned[name]}>")
            else:
                raise DefinitionError(
                    f'"{parent}" uses the parameter "{name}", which "{pattern}" does not have',
                    hint=f"add <{name}> to the heading, or name a value: <{name}=...>",
                )
        return "".join(pieces)

    def _resolve_all(self) -> dict[str, tuple[str, ...]]:
        """Resolve every name, and give each family but `root` with the tasks beneath it."""
        groups: dict[tuple[tuple[str, ...], ParentNames], list[str]] = {}
        for name, headings in self._headings.items():
            if name != ROOT:
                groups.setdefault((headings, self._written_parents[name]), []).append(name)
        self.resolved[ROOT] = self._resolve(ROOT)
        members: dict[str, list[str]] = {}
        count = LimitedCount("family members", limits.EXPANDED_NAMES)
        in_families = []
        for names in groups.values():
            namespace = self._resolve(names[0])
            self.resolved.update(dict.fromkeys(names, namespace))
            if families := namespace.ancestors[:-1]:
                count.add(len(names) * len(families))
                members |= {each: [] for each in families if each not in members}
                in_families.append((names, families))
        for names, families in in_families:
            tasks = [name for name in names if name not in members]
            for family in families if tasks else ():
                members[family] += tasks
        return {family: tuple(tasks) for family, tasks in members.items()}

    def _resolve(self, name: str) -> Namespace:
        lineage = self._hierarchy.lineage(name)
        merged = self._with_own(self._inherited_from(lineage.ancestors), name)
        written = self._written_parents.get(name, ())
        if written and merged["inherit"] != written:
            merged = {**merged, "inherit": written}
        # The text of the settings is an order-keeping key that costs no walk in Python.
        key = repr(merged)
        if key not in self._settings:
            sparse = _filter_environment(merged)
            settings = from_values(TaskSettings, overlay(self._beneath, sparse))
            self._settings[key] = (sparse, settings)
        made = Namespace(*lineage, *self._settings[key])
        namespace = self._alike.setdefault((lineage, id(made.settings)), made)
        self.examples.setdefault(namespace, name or ROOT)
        return namespace

    def _inherited_from(self, ancestors: ParentNames) -> SettingValues:
        if ancestors not in self._inherited:
            above = self._inherited_from(ancestors[1:])
            self._inherited[ancestors] = self._with_own(above, ancestors[0])
        return self._inherited[ancestors]

    def _with_own(self, settings: SettingValues, name: str) -> SettingValues:
        headings = self._headings.get(name, ())
        for heading in headings:
            for path in overruled(settings, self._sections[heading]):
                self.overruled.setdefault(path, name)
                settings = without(settings, path)
        for heading in headings:
            settings = overlay(settings, self._sections[heading])
        return settings


def _origin(
    document: Document, headings: Mapping[str, tuple[str, ...]], path: tuple[str, ...], name: str
) -> Origin | None:
    own = headings.get(name, ())
    for heading in reversed(own):
        if _has(document.settings["runtime"][heading], path):
            return document.origin(("runtime", heading, *path))
    return document.origin(("runtime", *own[:1]))


def _has(section: SettingValues, path: tuple[str, ...]) -> bool:
    for key in path:
        if key not in section:
            return False
        section = section[key]
    return True


def _filter_environment(settings: SettingValues) -> SettingValues:
    rules = settings.get("environment filter")
    if not rules or "environment" not in settings:
        return settings
    include, exclude = set(rules.get("include") or ()), set(rules.get("exclude") or ())
    kept = {
        name: value
        for name, value in settings["environment"].items()
        if name not in exclude and (not include or name in include)
    }
    return {**settings, "environment": kept}
