"""What tasks, outputs, messages, xtriggers and variables may be called.

Each function gives the rule that a name breaks, or None.
"""

import re
from collections.abc import Collection

from workflow.definition.text.item_names import with_any_key
from workflow.definition.text.qualifiers import BUILT_IN

LONGEST_TASK_NAME = 255

_RESERVED_PREFIX = "_cylc"
_TASK = re.compile(r"\w[\w\-+%@]*")
_RESERVED_OUTPUTS = BUILT_IN | {
    *("required", "optional", "all", "and", "or"),
    *("waiting", "preparing", "running"),
}
_PREFIX_RULE = f'names that start with "{_RESERVED_PREFIX}" are reserved'


def first_bad_task_name(names: Collection[str]) -> tuple[str, str] | None:
    """The name and the rule."""
    return next(((name, rule) for name in names if (rule := task_name_fault(name))), None)


def task_name_fault(name: str) -> str | None:
    if not (_TASK.fullmatch(name) or _TASK.fullmatch(with_any_key(name))):
        return 'use letters, digits and "_", and after the first character "-", "+", "%" and "@"'
    if len(name) > LONGEST_TASK_NAME:
        return f"use at most {LONGEST_TASK_NAME} characters"
    return _PREFIX_RULE if name.startswith(_RESERVED_PREFIX) else None


def output_name_fault(name: str) -> str | None:
    if not re.fullmatch(r"[\w\-]+", name):
        return 'use letters, digits, "_" and "-"'
    if name in _RESERVED_OUTPUTS:
        return "that name is reserved"
    return _PREFIX_RULE if name.startswith(_RESERVED_PREFIX) else None


def message_fault(message: str) -> str | None:
    if not message:
        return "write the message that the job sends, as in `cylc message -- MESSAGE`"
    if ":" in message and not re.match(r"\w+:", message):
        return 'its first ":" must end its first word, as in "WARNING: disk is full"'
    if message in BUILT_IN:
        return "that word is a built-in output"
    return _PREFIX_RULE if message.startswith(_RESERVED_PREFIX) else None


def xtrigger_label_fault(label: str) -> str | None:
    if not re.fullmatch(r"[a-zA-Z0-9_]+", label):
        return 'use ASCII letters, digits and "_"'
    return _PREFIX_RULE if label.startswith(_RESERVED_PREFIX) else None


def variable_name_fault(name: str) -> str | None:
    if re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_]*", name):
        return None
    return 'use ASCII letters, digits and "_", and do not start with a digit'
