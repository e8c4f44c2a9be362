"""What a column's header and first cells say that it could be."""

import numpy as np

from klucb._tables import words
from klucb._tables.column import Column
from klucb._tables.grid import Grid
from klucb._tables.header import meant
from klucb._tables.numbers import ABSENT, column_kind, numbers_in
from klucb._tables.words import UNNAMED


class Field:
    """One column, judged by the sample or else the `whole` of it."""

    def __init__(self, grid: Grid, place: int, whole: Column | None = None) -> None:
        self.place, self.header = place, (header := grid.headers[place])
        name = "".join(char if char.isprintable() else " " for char in header)
        self.name = name if meant(grid.headers, name) == [place] else f"#{place + 1}"  # for a flag
        self.sample = Column.of(row[place] for row in grid.sample)
        self.variety = len(self.sample.cells) / len(grid.sample)
        self.kind = kind = column_kind(whole or self.sample)
        self.binary, counts = kind in ("0/1", "yes/no"), kind in ("0/1", "number")
        # The first rows, under the likelier decimal mark; and a unit in their last digit.
        numbers = numbers_in(self.sample.only(slice(200)), "outcome" if self.binary else "rate")
        numbers /= 100 if kind == "percent" or words.is_percent(header) else 1
        likelier = max(numbers, key=lambda x: ((x == x).sum(), (x == x.round()).sum()))
        self.values = x = np.where(np.abs(likelier) < 1e100, likelier, 0)
        self.step = 10.0 ** -next((d for d in range(9) if np.allclose(x, x.round(d), 1e-12, 0)), 9)
        # How surely the header names each role that the cells suit.
        self.ranks = ranks = {role: words.rank(role, header) for role in words.ROLES}
        if kind == "percent":
            ranks["rate"] = min(ranks["rate"], ranks["successes"])
        for role in () if counts else words.ROLES[1:]:
            usual = role == "rate" if kind == "percent" else words.is_usual(role, header)
            if not (usual or (self.binary and role == "successes")):
                ranks[role] = UNNAMED
        # An "Ad id" is no key, and equal counts are usual.
        rising = x.size > 2 and x[0] in (0, 1) and bool((np.diff(x) == 1).all())
        self.numbering = rising and min(ranks.values()) == UNNAMED
        keyed = words.is_key(header) and (ranks["arm"] == UNNAMED or words.fold(header) == "id")
        self.key = keyed or self.numbering
        self.constant = kind == "empty" or len((whole or self.sample).cells) == 1
        self.dull = self.constant and kind != "number"
        amounts = kind in ("number", "percent", "money") and not words.is_key(header)
        self.measure = self.binary or (
            amounts and not (self.numbering or words.is_statistic(header))
        )
        self.whole = counts and self.step == 1
        self.count = self.measure and self.whole and x.min() >= 0 and not words.is_amount(header)
        self.labels = kind == "text" or self.binary or (self.whole and self.variety <= 0.5)
        self.failures = _failures((whole or self.sample).cells) if kind in ("text", "date") else []


def _failures(cells: list[str]) -> list[str]:
    """Return the cells that may mean failure: either of two words, or a blank beside times."""
    texts, blanks = [x for x in cells if x not in ABSENT], [x for x in cells if x in ABSENT]
    times = len(texts) == 1 or all(x[:1].isdigit() for x in texts)
    if blanks == ["None"] or (times and len(blanks) == 1):
        return blanks
    return texts if len(texts) == 2 else []
