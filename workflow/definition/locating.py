"""Giving a file and line to errors raised by code that knows neither."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from workflow.cycling.model import CyclingError
from workflow.definition.errors import DefinitionError, Origin


@contextmanager
def located(origin_of: Callable[..., Origin | None], *args: object) -> Iterator[None]:
    """The origin is looked up, as `origin_of(*args)`, only if there is an error."""
    try:
        yield
    except DefinitionError as error:
        if error.origin is not None:
            raise
        raise DefinitionError(error.message, origin_of(*args), error.hint) from None
    except CyclingError as error:
        raise DefinitionError(str(error), origin_of(*args)) from None
