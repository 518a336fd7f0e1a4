"""The `--flow` options of trigger, set and remove."""

from collections.abc import Sequence

from workflow.base.errors import WeirError
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.model.record import NO_FLOWS, Flows
from workflow.pool.parts import Parts

_WORDS = ("all", "new", "none")


def check(given: Sequence[str], wait: bool = False) -> None:
    for text in given:
        if text not in _WORDS and not (text.isdecimal() and len(text) < 10):
            raise WeirError(f'"{text}" is not a flow: give a number, "new" or "none"')
        if text in _WORDS and len(set(given)) > 1:
            raise WeirError(f"--flow={text} cannot be combined with other flows")
        if wait and text in ("new", "none"):
            raise WeirError(f"--wait cannot be combined with --flow={text}")


def foresee(pool: Parts, given: Sequence[str]) -> Flows:
    """The flows that were named, or else the active ones. None of them is started."""
    if not given or "all" in given:
        return pool.flows.active()
    if "none" in given:
        return NO_FLOWS
    return frozenset([pool.flows.last_flow + 1] if "new" in given else map(int, given))


def choose(
    pool: Parts, given: Sequence[str], description: str, reply: ReplyBuilder
) -> Flows | None:
    """The flows that were named, started if need be; None for the default."""
    if not given:
        return None
    flows, last = foresee(pool, given), pool.flows.last_flow
    for number in sorted(flows):
        if number > last:
            pool.flows.start(number, description)
            reply.data["flow"] = number
            reply.notes.append(f"flow {number} has started")
    return flows
