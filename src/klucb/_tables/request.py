"""What the user said of a table."""

from collections.abc import Iterable
from typing import NamedTuple

MEASURES = ("outcome", "successes", "rate", "failures", "trials")
ROLES = ("arm", *MEASURES, "squares", "group", "visitor", "period", "shares")


class Request(NamedTuple):
    """The flags for reading. A column that is None is left to be found."""

    sheet: str | None = None
    transpose: bool = False
    wide: bool = False
    arm: str | None = None
    outcome: str | None = None
    failure: str | None = None  # the cell that is an outcome of 0, among outcomes in words
    successes: str | None = None
    rate: str | None = None
    failures: str | None = None
    trials: str | None = None
    squares: str | None = None
    group: str | None = None
    visitor: str | None = None
    period: str | None = None
    shares: str | None = None
    dates: bool = False  # whether to look for a period that is not named
    decimal: str | None = None
    encoding: str | None = None
    exclude: tuple[str, ...] = ()
    cumulative: bool = False
    as_written: bool = False

    def names(self) -> dict[str, str]:
        """Return the header that was given for each role."""
        return {role: name for role in ROLES if (name := getattr(self, role)) is not None}

    def without(self, label: str) -> "Request":
        """Return it with one more label excluded."""
        return self._replace(exclude=(*self.exclude, label))


class UnclearError(ValueError):
    """The table cannot be read without more flags. Each of the `options` is one answer.

    `guide` is for the user who means none of them.
    """

    def __init__(self, message: str, options: Iterable[Request], guide: str = "") -> None:
        super().__init__(message)
        self.options, self.guide = list(options), guide
