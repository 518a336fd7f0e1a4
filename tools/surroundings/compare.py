"""The differences between what two engines showed, and which of them are intended."""

import re
from typing import NamedTuple

from tools.surroundings.intended import ABSENT, INTENDED
from tools.surroundings.observe import Seen


class Difference(NamedTuple):
    item: str
    cylc: str
    weir: str

    def __str__(self) -> str:
        return f"{self.item} | Cylc: {self.cylc} | Weir: {self.weir}"


def differences(on_cylc: Seen, on_weir: Seen) -> list[Difference]:
    items = sorted(on_cylc.keys() | on_weir.keys())
    pairs = (Difference(i, on_cylc.get(i, ABSENT), on_weir.get(i, ABSENT)) for i in items)
    return [each for each in pairs if each.cylc != each.weir]


def reason_for(difference: Difference) -> str | None:
    """None unless it is intended."""
    for rule in INTENDED:
        patterns = (rule.item, rule.cylc, rule.weir)
        if all(
            re.fullmatch(p, text, re.DOTALL) for p, text in zip(patterns, difference, strict=True)
        ):
            return rule.reason
    return None
