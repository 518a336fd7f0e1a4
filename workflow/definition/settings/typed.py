"""Frozen, typed settings whose fields are also their declarations.

A field gives a setting's type, default and help once. `section_of` makes the table of it that
parsing and the manual use, and `from_values` and `overridden` make instances. A setting is named
as its field is, with spaces for underscores, unless `name` says otherwise.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, NoReturn, TypeVar, cast, dataclass_transform, overload

from workflow.definition.settings.kinds import ValueKind
from workflow.definition.settings.schema import Section, Setting, SettingValues

_Value = TypeVar("_Value")
_Group = TypeVar("_Group", bound="SettingsGroup")


class _Declared(NamedTuple):
    """What a field holds: one setting, another group, or texts by name."""

    declare: Callable[[str], Setting | Section]
    name: str = ""
    group: type[SettingsGroup] | None = None
    default: object = None


@dataclass_transform(frozen_default=True, kw_only_default=True)
class SettingsGroup:
    """Works as a frozen dataclass. Real ones of this size add a fifth to a small `validate`."""

    # By its name in the file, each field's own name and its declaration.
    _members: ClassVar[dict[str, tuple[str, _Declared]]] = {}
    _defaults: ClassVar[dict[str, object]] = {}

    def __init_subclass__(cls) -> None:
        own = {key: value for key, value in vars(cls).items() if isinstance(value, _Declared)}
        named = {each.name or key.replace("_", " "): (key, each) for key, each in own.items()}
        cls._members = cls._members | named
        cls._defaults = cls._defaults | {key: each.default for key, each in own.items()}

    def __init__(self, **values: object) -> None:
        vars(self).update(self._defaults, **values)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"cannot set {name}: settings are frozen")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(**{vars(self)!r})"


@overload
def setting(
    kind: ValueKind[_Value], help: str, *, name: str = "", unused: bool = False
) -> _Value: ...
@overload
def setting(
    kind: ValueKind[tuple[_Value, ...]],
    help: str,
    default: tuple[_Value, ...],
    *,
    unused: bool = False,
) -> tuple[_Value, ...]: ...
@overload
def setting(
    kind: ValueKind[_Value | None],
    help: str,
    default: _Value,
    *,
    name: str = "",
    unused: bool = False,
) -> _Value: ...
def setting(
    kind: ValueKind[Any], help: str, default: object = None, *, name: str = "", unused: bool = False
) -> object:
    declared = _Declared(lambda name: Setting(name, kind, help, default, unused=unused), name)
    return _field(kind.unset if default is None else default, declared)


def subsection(group: type[_Group], help: str) -> _Group:
    return _field(group(), _Declared(lambda name: section_of(group, name, help), group=group))


def optional_subsection(group: type[_Group], help: str) -> _Group | None:
    """A subsection that is None until something is set in it."""
    declared = _Declared(lambda name: section_of(group, name, help, optional=True), group=group)
    return _field(None, declared)


def named_texts(help: str, *settings: Setting) -> Mapping[str, str]:
    """A subsection in which the user chooses names, such as `[environment]`."""
    defaults = {each.name: "" for each in settings if not each.name.startswith("<")}
    return _field(defaults, _Declared(lambda name: Section(name, help, *settings)))


def unused_subsection(help: str, *children: Setting | Section, name: str = "") -> object:
    """One of Cylc's that is checked and then ignored. The help says why."""
    return _field(None, _Declared(lambda name: Section(name, help, *children, unused=True), name))


def field_name(name: str) -> str:
    return name.replace(" ", "_")


def section_of(
    group: type[SettingsGroup], name: str, help: str, *more: Section, optional: bool = False
) -> Section:
    children = (declared.declare(name) for name, (_, declared) in group._members.items())
    return Section(name, help, *children, *more, optional=optional)


def from_values(group: type[_Group], values: SettingValues) -> _Group:
    """From parsed values by their names in the file. What is missing or empty has its default."""
    return overridden(group(), values)


def overridden(settings: _Group, values: SettingValues) -> _Group:
    """With these values in place of its own. An empty one stands for the default."""
    members = settings._members
    changes: dict[str, object] = {}
    for name, value in values.items():
        if name not in members:
            continue
        attribute, declared = members[name]
        present = getattr(settings, attribute)
        if not isinstance(value, dict):
            changes[attribute] = declared.default if value in (None, "") else value
        elif declared.group and value:
            changes[attribute] = overridden(present or declared.group(), value)
        elif isinstance(present, dict):
            # New names go first, so that a task's own variables can use a broadcast one.
            texts = {key: text or "" for key, text in value.items()}
            added = {key: "" for key in texts if key not in present}
            declared_names = cast(Mapping[str, str], declared.default)
            changes[attribute] = {**declared_names, **added, **present, **texts}
    return type(settings)(**vars(settings) | changes) if changes else settings


def _field(default: _Value, declared: _Declared) -> _Value:
    """To a type checker the field is its value; `SettingsGroup` finds the declaration in it."""
    return cast(_Value, declared._replace(default=default))
