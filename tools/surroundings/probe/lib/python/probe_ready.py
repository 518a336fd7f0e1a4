"""The probe's xtrigger."""

from probe_python import look


def probe_ready(**templates: object) -> tuple[bool, dict[str, str]]:
    look("xtrigger", {f"template {name}": value for name, value in templates.items()})
    return True, {"answer": "yes"}
