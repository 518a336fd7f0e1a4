"""What a template's own Python sees. The last rendering, which is the scheduler's, counts."""

from probe_python import look


def probe_template(variables: dict[str, object]) -> str:
    look("template", {f"template {name}": value for name, value in variables.items()})
    return ""
