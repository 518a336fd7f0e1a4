"""The files in a job's folder that hold lists of items. docs/items.md says how jobs use them."""

from __future__ import annotations

from platforms.model import JobSpec

MOST_BYTES = 32_000_000


def made_file(parameter: str) -> str:
    return f"items.{parameter}"


def given_file(parameter: str) -> str:
    return f"given-items.{parameter}"


def list_variables(spec: JobSpec, folder: str) -> dict[str, str]:
    files = {name: given_file(name) for name in spec.given_lists}
    files.update({name: made_file(name) for name in spec.makes_lists})
    return {f"WEIR_ITEMS_{name}": f"{folder}/{file}" for name, file in files.items()}
