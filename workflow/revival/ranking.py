"""`[run hosts]ranking`: what a host measures of itself, by one expression a line."""

from __future__ import annotations

from functools import partial

from workflow.base.errors import WeirError

FUNCTIONS = (
    *("cpu_count", "cpu_freq", "cpu_percent", "cpu_stats", "cpu_times", "cpu_times_percent"),
    *("disk_usage", "getloadavg", "swap_memory", "virtual_memory"),
)
# With no interval, these compare with their last call, and there has been none.
_SAMPLED = ("cpu_percent", "cpu_times_percent")
_SAMPLE_SECONDS = 0.5


def score(ranking: str) -> tuple[float, ...]:
    """The numbers, of which the lowest wins. Raises WeirError if a condition is false here."""
    lines = [line for each in ranking.splitlines() if (line := each.partition("#")[0].strip())]
    numbers = []
    for line in lines:
        value = _evaluate(line)
        if value is False:
            raise WeirError(f"it does not meet `{line}`")
        if value is not True:
            numbers.append(value)
    return tuple(numbers)


def _evaluate(line: str) -> float:
    import psutil
    from simpleeval import InvalidExpression, simple_eval

    def sampled(name: str, interval: float = _SAMPLE_SECONDS, percpu: bool = False) -> object:
        return getattr(psutil, name)(interval, percpu)

    functions = {
        name: partial(sampled, name) if name in _SAMPLED else getattr(psutil, name)
        for name in FUNCTIONS
    }
    try:
        value = simple_eval(line, functions=functions, names={})
        if not isinstance(value, int | float):
            raise TypeError("it is neither a number nor a condition")
    except (
        *(InvalidExpression, SyntaxError, ArithmeticError, LookupError),
        *(AttributeError, TypeError, ValueError, OSError),
    ) as error:
        raise WeirError(
            f"cannot work out `{line}` of [scheduler][run hosts]ranking: {error}"
            f" (the functions are {', '.join(FUNCTIONS)})"
        ) from None
    return value
