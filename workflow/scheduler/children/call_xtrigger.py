"""Call one xtrigger function, once."""

import inspect
import logging
import re
import traceback
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.definition.text.own_modules import import_own
from workflow.definition.text.user_python import user_python
from workflow.scheduler.children.built_in_xtriggers import BUILT_IN
from workflow.scheduler.children.exchange import XtriggerAnswer, XtriggerOrder, answer_with

# Results become environment variables.
_KEY = re.compile(r"[A-Za-z0-9_]+")


def call(order: XtriggerOrder) -> XtriggerAnswer:
    logging.basicConfig(level=logging.INFO, format="%(levelname)s - %(message)s")
    try:
        with user_python(Path(order["folder"])):
            function = _find(order["function"])
            returned = function(*order["args"], **order["kwargs"])
            if inspect.iscoroutine(returned):
                import asyncio

                returned = asyncio.run(returned)
        return _checked(returned)
    except WeirError as error:
        return {"error": str(error)}
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return {"error": f"{type(error).__name__}: {error} ({place.filename}:{place.lineno})"}


def _find(name: str) -> Callable[..., object]:
    """The workflow's own function goes before a built-in one of its name."""
    if name in BUILT_IN and find_spec(name) is None:
        return BUILT_IN[name]
    function: Callable[..., object] = getattr(import_own(name), name)
    return function


def _checked(returned: object) -> XtriggerAnswer:
    match returned:
        case [satisfied, _] if not satisfied:
            return {"satisfied": False, "results": {}}
        case [_, Mapping() | None as results]:
            for key in results or ():
                if not _KEY.fullmatch(str(key)):
                    raise WeirError(f"the result {key!r} cannot be part of a variable's name")
            return {"satisfied": True, "results": dict(results or {})}
    raise WeirError(f"it must return (satisfied, results), and returned {returned!r:.200}")


if __name__ == "__main__":
    answer_with(call)
