"""A column as its distinct cells, so that each is looked at once."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Marks = NDArray[np.bool_]


def numbering() -> dict[Any, int]:
    """Return a dict that gives each new key the next number."""
    return defaultdict(itertools.count().__next__)


class Column(NamedTuple):
    """Row i holds `cells[places[i]]`. The cells are in order of first appearance."""

    cells: list[Any]
    places: NDArray[np.int32]

    @classmethod
    def of(cls, cells: Iterable[Any]) -> Column:
        """Return the column with these rows."""
        numbers = numbering()
        places = np.fromiter(map(numbers.__getitem__, cells), np.int32)
        return cls(list(numbers), places)

    @classmethod
    def of_unique(cls, cells: list[str]) -> Column:
        """The same, but sooner if no cell repeats."""
        if (np.diff(np.sort(np.fromiter(map(hash, cells), np.intp, len(cells)))) == 0).any():
            return cls.of(cells)
        return cls(cells, np.arange(len(cells), dtype=np.int32))

    @classmethod
    def constant(cls, cell: str, rows: int) -> Column:
        """Return a column of one cell."""
        return cls([cell], np.zeros(rows, np.int32))

    def at(self, row: int) -> Any:
        """Return one row's cell."""
        return self.cells[self.places[row]]

    def where(self, test: Callable[[str], Any]) -> Marks:
        """Mark the rows whose cell passes a test."""
        return np.fromiter(map(test, self.cells), bool, len(self.cells))[self.places]

    def mapped(self, change: Callable[[str], str]) -> Column:
        """Return the column with each cell changed."""
        cells = list(map(change, self.cells))
        if cells == self.cells:
            return self
        merged = Column.of(cells)
        return Column(merged.cells, merged.places[self.places])

    def only(self, rows: Marks) -> Column:
        """Return the marked rows."""
        if rows.all():
            return self
        kept = Column.of(self.places[rows].tolist())
        return Column(list(map(self.cells.__getitem__, kept.cells)), kept.places)
