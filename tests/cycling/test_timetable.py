"""A timetable, against asking every sequence."""

import random

import pytest

from workflow.cycling.factory import make_cycling
from workflow.cycling.timetable import Timetable


@pytest.mark.parametrize("seed", range(20))
def test_a_timetable_agrees_with_its_sequences(seed):
    chance, cycling = random.Random(seed), make_cycling("integer")
    forms = ("R1/{}", "R3/{}/P{}", "R/{}/P{}", "R/{}/P{} ! P3")
    texts = [
        chance.choice(forms).format(chance.randint(1, 300), chance.randint(1, 40))
        for _ in range(chance.choice((3, 12, 40)))
    ]
    sequences = [cycling.parse_sequence(text, 1, 900) for text in (*texts, texts[0])]
    table = Timetable((sequence, place) for place, sequence in enumerate(sequences))
    points = [point for point in range(1, 901) if any(point in each for each in sequences)]
    assert list(table.points(1)) == points
    for point in chance.choices(range(-5, 910), k=100):
        assert table.at(point) == [at for at, each in enumerate(sequences) if point in each]
        assert table.next_after(point) == next((p for p in points if p > point), None)
        assert table.previous_before(point) == max((p for p in points if p < point), default=None)
