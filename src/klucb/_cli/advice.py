"""The flags to suggest for a table that the rules cannot read. These are only guesses."""

import itertools

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._cli import words
from klucb._cli.column import Column
from klucb._cli.grid import Grid
from klucb._cli.numbers import parse_column
from klucb._cli.reading import Reading

MOST_GUESSES = 30  # columns or rows that are tried


def likeliest(
    grid: Grid, free: list[int], holds: str, arms: list[int], values: list[int], trials: list[int]
) -> tuple[str, list[str]]:
    """Return a remark and some flags, given the free columns and each role's candidates."""
    headers, kinds = grid.headers, grid.kinds
    side = [row[0] for row in grid.sample[:MOST_GUESSES]]
    sideways = _names("trials", side) and (_names("successes", side) or _names("rate", side))
    if sideways and "text" not in kinds[1:]:
        return ". It seems to lie on its side", ["--transpose"]
    measured = [i for i in free if not words.is_key(headers[i])]
    binary = len(measured) > 1 and all(kinds[i] in words.BINARY for i in measured)
    if binary and not _names("successes", headers):
        return ". It may have a column for each arm", ["--wide"]

    arm = [*arms, *(i for i in free if kinds[i] == "text"), *free, 0][0]
    numeric = [i for i in measured[:MOST_GUESSES] if kinds[i] in words.NUMERIC and i != arm]
    numeric = [i for i in numeric if not words.is_rate(headers[i])]
    numbers = {i: _numbers(grid, i) for i in (*numeric, *values, *trials)}
    by_size = sorted(numeric, key=lambda i: -numbers[i].sum())
    for value, count in itertools.product(values or by_size, trials or by_size):
        fits = holds == "rate" or (numbers[value] <= numbers[count]).all()
        if value != count and fits and (holds != "outcome" or trials):
            return "", Reading(holds, arm, value, count, None).flags(headers)
    if (values or numeric) and len({row[arm] for row in grid.sample}) < len(grid.sample):
        return "", Reading("outcome", arm, (values or numeric)[0], None, None).flags(headers)
    return "", []


def _names(role: str, headers: list[str]) -> bool:
    return any(words.rank(role, header) is not None for header in headers)


def _numbers(grid: Grid, place: int) -> Floats:
    return np.nan_to_num(
        np.fmax(*parse_column(Column.of(row[place] for row in grid.sample)).values())
    )
