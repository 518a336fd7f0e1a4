"""Template variables, for a flow.py."""

from typing import Any, TypeVar, overload

from workflow.builder.places import refusal
from workflow.definition.text.python_flow import reading

_Value = TypeVar("_Value")
_REQUIRED = object()


@overload
def variable(name: str) -> Any: ...
@overload
def variable(name: str, default: None) -> Any: ...
@overload
def variable(name: str, default: _Value) -> _Value: ...
def variable(name: str, default: object = _REQUIRED) -> object:
    """The template variable from `-s`, `-z`, `--set-file`, Rose or the site file."""
    if current := reading.get():
        current.asked.add(name)
        if name in current.variables:
            return current.variables[name]
    if default is _REQUIRED:
        raise refusal(
            f"the template variable {name} is not set",
            f"set it with -s '{name}=VALUE', or give variable() a default",
        )
    return default
