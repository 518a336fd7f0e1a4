"""The `--flow` options of trigger, set and remove."""

from collections.abc import Sequence

from workflow.base.errors import WeirError
from workflow.pool.answers import Answer
from workflow.pool.state import FLOW, State
from workflow.pool.task import NOTHING, Flows

_WORDS = ("all", "new", "none")


def check(given: Sequence[str], wait: bool = False) -> None:
    for text in given:
        if text not in _WORDS and not (text.isdecimal() and len(text) < 10):
            raise WeirError(f'"{text}" is not a flow: give a number, "new" or "none"')
        if text in _WORDS and len(set(given)) > 1:
            raise WeirError(f"--flow={text} cannot be combined with other flows")
        if wait and text in ("new", "none"):
            raise WeirError(f"--wait cannot be combined with --flow={text}")


def choose(state: State, given: Sequence[str], description: str, answer: Answer) -> Flows | None:
    """The flows that were named, started if need be; None for the default."""
    if not given:
        return None
    if "all" in given:
        return state.active_flows()
    if "none" in given:
        return NOTHING
    last = state.controls.last_flow
    numbers = [last + 1] if "new" in given else sorted(map(int, given))
    for number in numbers:
        if number > last:
            context = {"flow": number, "description": description}
            state.change(last_flow=number)
            state.journal.remember(FLOW, str(number), context)
            state.journal.event("flow", context=context)
            answer.data["flow"] = number
            answer.notes.append(f"flow {number} has started")
    return frozenset(numbers)
