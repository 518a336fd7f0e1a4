"""What, besides its files, decides how a workflow is read."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from workflow.definition.literals import format_literal, parse_literal


@dataclass(frozen=True, slots=True)
class LoadOptions:
    # From `-s`, `-z` and `--set-file`, evaluated.
    template_variables: Mapping[str, object] = field(default_factory=dict)
    # `-O`, `-D` and `-S`, as typed.
    rose_opt_keys: tuple[str, ...] = ()
    rose_defines: tuple[str, ...] = ()
    rose_variables: tuple[str, ...] = ()
    # These three replace the definition's own settings.
    initial_point: str | None = None
    final_point: str | None = None
    time_zone: str | None = None
    # Known once the workflow is installed.
    workflow_id: str | None = None
    run_dir: str | None = None
    # What `now`, `next()` and `previous()` count from, in seconds since the epoch.
    now: float | None = None

    def to_json(self) -> str:
        data = {each.name: getattr(self, each.name) for each in fields(self)}
        # JSON has no tuples, sets or integer keys, and a template can tell the difference.
        data["template_variables"] = {
            name: format_literal(value) for name, value in self.template_variables.items()
        }
        return json.dumps(data)

    @classmethod
    def from_json(cls, text: str) -> LoadOptions:
        data: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in json.loads(text).items()
        }
        data["template_variables"] = {
            name: parse_literal(name, value)
            for name, value in data.get("template_variables", {}).items()
        }
        return cls(**data)
