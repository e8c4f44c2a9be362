"""A column as its distinct cells, so that each is looked at once."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from klucb._tables.numbering import number

Marks = NDArray[np.bool_]
Ints = NDArray[np.int64]


def repeats(keys: NDArray[Any]) -> int:
    """Count the keys that have come before."""
    return int(np.count_nonzero((ordered := np.sort(keys))[1:] == ordered[:-1]))


class Column(NamedTuple):
    """Row i holds `cells[places[i]]`. The cells are in order of first appearance."""

    cells: list[Any]
    places: NDArray[np.int32]

    @classmethod
    def of(cls, cells: Iterable[Any]) -> "Column":
        """Return the column with these rows."""
        number(list(cells), -1, known := dict[Any, int](), places := bytearray())
        return cls(list(known), np.frombuffer(places, np.int32))

    @classmethod
    def numbered(cls, places: NDArray[Any]) -> "Column":
        """Return the column whose cells are these numbers, which count from 0."""
        return cls([*range(places.max() + 1)], places)

    def at(self, row: Any) -> Any:
        """Return one row's cell."""
        return self.cells[self.places[row]]

    def where(self, test: Callable[[str], Any]) -> Marks:
        """Mark the rows whose cell passes a test."""
        return np.fromiter(map(test, self.cells), bool, len(self.cells))[self.places]

    def only(self, rows: Any, afresh: bool = False) -> "Column":
        """Return the rows that an index or a mask picks, in order, with only their own cells."""
        if (places := self.places[rows]).size == self.places.size and not afresh:
            return self
        kept = Column.of(places.tolist())
        return Column(list(map(self.cells.__getitem__, kept.cells)), kept.places)


def joint(*columns: Column) -> Ints:
    """Return a key for each row, by its cells in these columns. Past 64 bits it is a hash."""
    keys = np.zeros(columns[0].places.size, np.int64)
    for column in columns:
        keys = keys * (len(column.cells) | 1) + column.places  # odd, so overflow loses no column
    return keys
