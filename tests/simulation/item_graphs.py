"""The part of a random workflow that has items: `make => each<p> => then<p> => gather`."""

from dataclasses import dataclass

PRODUCER, FIRST, SECOND, GATHER = "make", "each", "then", "gather"
KEYS = ("k1", "k2", "k3", "k4")


@dataclass(frozen=True)
class ItemGraph:
    """It is on the calendar's usual recurrence, and shares only the run's limits with the rest."""

    # Whether the initial point's list serves the whole run.
    once: bool
    # Whether `each` waits for its key in the cycle before, and for the key before it in the list.
    follows_last_cycle: bool
    follows_neighbour: bool
    # Whether `then<p>` stands between `each<p>` and the gather.
    has_second: bool
    # The `[runtime]` settings of the producer, the items and the gather.
    runtime: tuple[str, str, str]

    @property
    def stems(self):
        return (FIRST, SECOND) if self.has_second else (FIRST,)

    def text(self, calendar):
        every, back = next(iter(calendar.recurrences)), next(iter(calendar.past))
        source = PRODUCER + "[^]" * self.once
        lines = [" => ".join([source, *(f"{stem}<p>" for stem in self.stems), GATHER])]
        lines += [f"{FIRST}<p>[{back}] => {FIRST}<p>"] * self.follows_last_cycle
        lines += [f"{FIRST}<p-1> => {FIRST}<p>"] * self.follows_neighbour
        text = ["[task parameters]", "[[p]]", f"from = {source}", "[scheduling]", "[[queues]]"]
        # A trigger may pass a queue's limit.
        text += ["[[[free]]]", "limit = 0", f"members = {PRODUCER}", "[[graph]]"]
        text += [f"R1 = {PRODUCER}", f'{every} = """', *lines, '"""', "[runtime]"]
        names = (PRODUCER, f"{FIRST}<p>, {SECOND}<p>", GATHER)
        for name, settings in zip(names, self.runtime, strict=True):
            text += [f"[[{name}]]", settings]
        return text


def invent(chance, runtime):
    """`runtime` makes up the settings of one task."""
    flags = (chance.random() < share for share in (0.25, 0.4, 0.25, 0.5))
    return ItemGraph(*flags, (runtime(), runtime(), runtime()))


def is_part(name):
    return name.partition("<")[0].partition("_")[0] in (PRODUCER, FIRST, SECOND, GATHER)


def some_list(chance):
    """Its keys come, go and change places. Now and then one has another value."""
    keys = chance.sample(KEYS, chance.choice((0, 1, 2, 2, 3, 4)))
    return "".join(f"{key}\tv{int(chance.random() < 0.15)}\n" for key in keys)


def some_name(chance):
    stem = chance.choice((FIRST, FIRST, SECOND))
    return chance.choice((PRODUCER, GATHER, f"{stem}<p>", f"{stem}_*", *[f"{stem}_k1"] * 2))
