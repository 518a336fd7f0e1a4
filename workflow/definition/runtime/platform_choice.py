"""The two ways to say where a task runs: `platform`, and Cylc 7's host and batch system."""

from workflow.definition.settings.schema import SettingValues

PLATFORM = ("platform",)
CYLC7_PATHS = (
    ("remote", "host"),
    ("job", "batch system"),
    ("job", "batch submit command template"),
)
_FIRST_NAMES = frozenset(path[0] for path in (PLATFORM, *CYLC7_PATHS))


def rivals_of(path: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    """The settings that say the same in the other way."""
    return CYLC7_PATHS if path == PLATFORM else (PLATFORM,) if path in CYLC7_PATHS else ()


def overruled(inherited: SettingValues, own: SettingValues) -> list[tuple[str, ...]]:
    """The inherited settings that a namespace's own choice, made the other way, replaces."""
    if _FIRST_NAMES.isdisjoint(own):
        return []
    chosen = (path for path in (PLATFORM, *CYLC7_PATHS) if _is_set(own, path))
    rivals = dict.fromkeys(rival for path in chosen for rival in rivals_of(path))
    return [rival for rival in rivals if _is_set(inherited, rival)]


def without(settings: SettingValues, path: tuple[str, ...]) -> SettingValues:
    if len(path) > 1:
        return {**settings, path[0]: without(settings[path[0]], path[1:])}
    return {name: value for name, value in settings.items() if name != path[0]}


def _is_set(settings: SettingValues, path: tuple[str, ...]) -> bool:
    section = settings.get(path[0], {}) if len(path) > 1 else settings
    return bool(section.get(path[-1]))
