"""Putting the cells of a column of dates in order, where they leave no doubt of it."""

import contextlib
import datetime
import functools
import re
from typing import Any

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._tables.column import Column

_UNIX = re.compile(r"^([12]\d{9})(?:\d{3}){0,3}(?:\.\d+)?$", re.MULTILINE)
_TIME = re.compile(
    r"(?<=\d)(?:T(?=\d{4})|,?[ T:](?=\d\d?:\d\d))(\d\d?):?(\d\d)(?::?(\d\d(?:\.\d+)?))?"
    r"[^\S\n]*([ap]m)?.*",
    re.IGNORECASE,
)
_FORMATS = ["%Y %m %d", "%Y%m%d", "%y %m %d"] + [
    f"{start} {year}"
    for month in ("%m", "%b", "%B")
    for start in (f"%d {month}", f"{month} %d")
    for year in ("%Y", "%y")
]


def days_of(cells: list[str]) -> Column:
    """Return each cell without any time of day. Unix times are taken in UTC."""
    text = "\n".join(cell[:200].replace("\n", " ") for cell in cells)  # one pass is quicker
    text = _UNIX.sub(lambda found: _day_of(int(found[1]) // 86400), _TIME.sub("", text))
    return Column.of(text.split("\n"))


def _seconds_of(cell: str) -> float:
    if found := _UNIX.fullmatch(cell):
        return int(found[1]) % 86400 + float("0." + cell[10:].replace(".", "") + "0")
    if not (found := _TIME.search(cell[:200])):
        return 0
    hour, minute, second, half = found.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return 3600 * hours + 60 * int(minute) + float(second or 0)


@functools.cache
def _day_of(number: int) -> str:
    return str(datetime.date(1970, 1, 1) + datetime.timedelta(number))


def ranks_in_time(days: list[str]) -> Any:
    """Return each one's place in time, or None if that is in doubt. Equal days share a place."""
    words = [" ".join(re.findall(r"[^\W_]+", day[:200])) for day in days]
    readings: list[list[Any]] = []
    for form in _FORMATS:
        with contextlib.suppress(ValueError):
            readings.append([datetime.datetime.strptime(day, form) for day in words])
    # Labels such as "week 9" or "2026-11" differ only in a number, or start with the year.
    numbers = [tuple(map(int, re.findall(r"\d{1,18}", day))) for day in words]
    shapes = {re.sub(r"\d+", "0", day[:200]) for day in days}
    if not readings and len(shapes) == 1 and "-0" not in shapes and numbers[0]:
        readings = [numbers] if len(numbers[0]) == 1 or min(numbers)[0] > 999 else []
    orders = set()
    for keys in readings:
        places = {key: place for place, key in enumerate(sorted(set(keys)))}
        orders.add(tuple(map(places.__getitem__, keys)))
    return np.array(orders.pop()) if len(orders) == 1 else None


def moments_of(cells: list[str]) -> Floats | None:
    """Return a number for each cell that rises with its time, or None if that is in doubt."""
    days = days_of(cells)
    if (ranks := ranks_in_time(days.cells)) is None:
        return None
    seconds = np.array([_seconds_of(cell) for cell in cells])
    return np.asarray(400_000 * ranks[days.places] + seconds)
