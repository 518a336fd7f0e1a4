"""Sets of small numbers as the bits of an int: one `&` then filters a thousand nodes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice


def mask_of(numbers: Iterable[int]) -> int:
    mask = 0
    for number in numbers:
        mask |= 1 << number
    return mask


def members(mask: int) -> Iterator[int]:
    while mask:
        bit = mask & -mask
        yield bit.bit_length() - 1
        mask ^= bit


def lowest(mask: int, count: int) -> tuple[int, ...]:
    return tuple(islice(members(mask), count))
