"""Which columns to read, and how."""

from typing import NamedTuple


class Reading(NamedTuple):
    """The columns' places. A "rate" or an "outcome" is multiplied by any trials."""

    holds: str  # "successes", "rate" or "outcome"
    arm: int
    value: int
    trials: int | None
    group: int | None

    def flags(self, headers: list[str]) -> list[str]:
        """Return the flags that ask for this reading."""
        places = {"arm": self.arm, self.holds: self.value, "trials": self.trials}
        return [x for role, i in places.items() if i is not None for x in (f"--{role}", headers[i])]

    def described(self, headers: list[str]) -> str:
        """Return a line that says how the table was read."""
        value = {"successes": "successes", "rate": "the rate", "outcome": "each trial's outcome"}
        trials = (
            "a row for each trial"
            if self.trials is None
            else f"trials from {headers[self.trials]!r}"
        )
        return (
            f"read arms from {headers[self.arm]!r}, "
            f"{value[self.holds]} from {headers[self.value]!r} and {trials}"
        )
