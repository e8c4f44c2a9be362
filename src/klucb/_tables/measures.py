"""Finding the columns that hold the rewards and the trials."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from klucb._tables import words
from klucb._tables.column import joint, repeats
from klucb._tables.field import Field
from klucb._tables.grid import Grid
from klucb._tables.request import MEASURES
from klucb._tables.words import UNNAMED
from klucb.families import Bounded, Family

Roles = dict[str, Field]  # a reading: two of the `MEASURES`, or the outcome alone


def paired(grid: Grid, fields: list[Field], value: Field, count: Field) -> bool:
    """Say whether rows come as counts of outcomes do: alike but for the outcome, once each."""
    others = [f for f in fields if f not in (value, count) and not words.is_rate(f.header)]
    fields = [value, *(field for field in others if field.header and not field.numbering)]
    columns = [field.sample for field in fields]
    if len(value.sample.cells) == 1 and not (value.dull or repeats(joint(*columns))):
        columns = grid.read([field.place for field in fields])  # it is sorted by outcome
    return bool(columns[1:] and repeats(joint(*columns[1:])) and not repeats(joint(*columns)))


class Measures:
    """The readings of the `fields`, of which flags have `given` some their roles.

    `arm` is the likeliest column of arms, if there is one.
    """

    def __init__(
        self, grid: Grid, fields: list[Field], given: Roles, arm: Field | None, family: Family
    ) -> None:
        self.grid, self.fields, self.given, self.family = grid, fields, given, family
        self.free = [field for field in fields if field not in given.values()]
        # A guess takes no column that is constant, or that a header calls the arms.
        taken = arm if arm and arm.ranks["arm"] < UNNAMED else None
        self.spare = [x for x in self.free if not (x is taken or x.dull)]
        labels = [field.sample for field in (arm, given.get("group")) if field]
        self.repeated = bool(arm and repeats(joint(*labels))) or not grid.short
        self.successes, self.trials, self.rates, self.failures = map(self._named, words.ROLES[1:])
        self.trials = [] if "visitor" in given else self.trials

    def _named(self, role: str) -> list[Field]:
        """Return a flag's column, or those whose headers name a role best."""
        if role in self.given:
            return [self.given[role]]
        found = [field for field in self.free if field.ranks[role] < UNNAMED]
        found = [field for field in found if field.kind != "empty"] or found
        best = min((field.ranks[role] for field in found if not field.dull), default=UNNAMED)
        return [field for field in found if field.ranks[role] <= best]

    def named(self) -> list[Roles]:
        """Return the readings that flags and headers speak for. If there is one, it is taken."""
        said = {role: self.given[role] for role in MEASURES if role in self.given}
        if len(said) == 2 or "outcome" in said:
            return [said]
        if said.keys() & {"rate", "failures"}:
            return [said | {"trials": count} for count in self.trials] or self._sums("failures")
        values = self.successes + self._rivals()
        if not self.trials:
            return self._sums("") or [x for value in values for x in self._logs(value)]
        if values:
            pairs = itertools.product(values, self.trials)
            return [x for pair in pairs if pair[0] is not pair[1] for x in self._shapes(*pair)]
        pairs = itertools.product((x for x in self.spare if x.binary and not x.key), self.trials)
        return [{"outcome": x, "trials": n} for x, n in pairs if self._paired(x, n)] + (
            self._ratios("successes", self.free, self.trials, self.rates)
            or [{"rate": rate, "trials": n} for rate in self.rates for n in self.trials]
        )

    def _rivals(self) -> list[Field]:
        """Return the columns that could be meant, though a header names the successes."""
        if "successes" in self.given or not self.successes:
            return []
        others = [x for x in self.spare if x not in self.successes + self.trials]
        if isinstance(self.family, Bounded) and self.family.range != (0, 1):
            return [x for x in others if x.measure and not x.constant]  # headers name conversions
        return [x for x in others if x.binary and self.successes[0].dull and not self.trials]

    def _sums(self, needed: str) -> list[Roles]:
        """Return the readings of successes beside failures, if a flag gave what is `needed`."""
        if "visitor" in self.given or (needed and needed not in self.given):
            return []
        pairs = itertools.product(self.successes, (x for x in self.failures if x.kind != "empty"))
        return [{"successes": x, "failures": y} for x, y in pairs if not (x.binary and y.binary)]

    def _logs(self, value: Field) -> list[Roles]:
        """A header such as "clicks" may be over totals that happen to be 0 or 1."""
        counts = [x for x in self.spare if x.count and not x.binary and "visitor" not in self.given]
        totals = [{"successes": value, "trials": n} for n in counts if _counts_things(value)]
        if value.binary or value.failures or "visitor" in self.given or self._rivals():
            return [{"outcome": value}, *totals]
        return []

    def _paired(self, value: Field, count: Field) -> bool:
        return value is not count and paired(self.grid, self.fields, value, count)

    def _shapes(self, value: Field, count: Field) -> Iterator[Roles]:
        """Cells of 0 and 1 may be totals, outcomes with their counts, or the outcomes of a log."""
        if not (self.repeated and (value.binary or value.failures)):
            yield {"successes": value, "trials": count}
            return
        plural, plain = _counts_things(value), count.ranks["trials"] == 1  # such as "n"
        # A column of trials may be a visitor's own visits, or only number the rows.
        own = any(x.key and words.is_id(x.header) and x.variety > 0.5 for x in self.free)
        own |= words.fold(count.header) in ("trial", "impression")
        if own and not plural and count in self.free:
            yield {"outcome": value}
        pairs = (plain or not plural) and self._paired(value, count)
        if pairs or (not (plural or value.dull) and (plain or value.kind == "yes/no")):
            yield {"outcome": value, "trials": count}
        if value.kind == "0/1" and (plural or not pairs):
            yield {"successes": value, "trials": count}

    def _ratios(
        self, role: str, parts: list[Field], wholes: list[Field], rates: list[Field]
    ) -> list[Roles]:
        """Return the readings whose share of successes is one of the rates, to its last digit."""
        found = []
        rates = [rate for rate in rates if rate.values.max() > 5 * rate.step]
        values, steps = np.array([x.values for x in rates]), np.array([[x.step] for x in rates])
        for part, whole in itertools.product(parts if rates else (), wholes):
            if part is whole or not part.measure or (part.values > whole.values).mean() > 0.5:
                continue
            share = part.values / np.maximum(whole.values, 1e-100)
            shares = np.array([[[1]], [[100]]]) * (share if role == "successes" else 1 - share)
            fits = (np.abs(shares - values) <= steps).all(axis=2).any(axis=0)
            if any(rates[i] not in (part, whole) for i in np.flatnonzero(fits)):
                found.append({role: part, "trials": whole})
        return found

    def confirmed(self) -> list[Roles]:
        """Return the readings that a column of rates bears out."""
        counts = [field for field in self.free if field.count]
        fine = [x for x in self.free if x.measure and x.values.max() > 50 * x.step and x.step < 1]
        rates = self.rates
        if "rate" not in self.given and len(self.grid.sample) > 1:
            rates = rates + fine
        wholes = [self.given["trials"]] if "trials" in self.given else counts
        found = self._ratios("successes", self.successes or counts, wholes, rates)
        if not self.successes:
            found += self._ratios("failures", self.failures or counts, wholes, rates)
        if "rate" in self.given:
            return [{"rate": rates[0], "trials": reading["trials"]} for reading in found]
        return found or [  # the trials are then worked out, so no other column can be them
            {"successes": value, "rate": rate}
            for value, rate in itertools.product(self.successes, self.rates)
            if not self.trials and words.is_rate_of(rate.header, value.header)
        ]

    def guessed(self) -> list[Roles]:
        """Return the readings in which one column has a role that its header does not name."""
        amounts = self.family.range != (0, 1)
        spare = [x for x in self.spare if x not in self.trials + self.rates]
        known = [{"successes": x} for x in self.successes] or [{"rate": x} for x in self.rates]
        found: list[Roles] = []
        for count, field in itertools.product(self.trials, spare):
            if field.failures and self._paired(field, count):
                found.append({"outcome": field, "trials": count})
            elif role := _guessed_role(field, amounts):
                found.append({role: field, "trials": count})
        for reading in () if self.trials else known or [{"failures": x} for x in self.failures]:
            for field in (
                x for x in spare if x.count and not x.binary and x not in reading.values()
            ):
                if not words.may_be_failures(field.header):
                    found.append(reading | {"trials": field})
                elif "successes" in reading:
                    found.append(reading | {"failures": field})
        if self.repeated and not self.given.keys() & {"trials", "rate", "failures"}:
            outcomes = [x for x in spare if x.binary or (x.measure and amounts and not self.trials)]
            outcomes += [x for x in spare if x.failures and not self.trials]
            outcomes = [x for x in outcomes if not words.is_segment(x.header)]
            found += [{"outcome": x} for x in self.successes or outcomes]
        return found

    def lone_outcome(self, arms_for: Callable[[Roles], list[Field]]) -> list[Roles]:
        """Return a log's reading, if only one column could be its outcome and that is 0 or 1."""
        able = {x for x in self.spare if not x.constant and (x.measure or len(x.failures) == 2)}
        if not any(field.binary for field in able):  # no trial may have succeeded yet
            able |= {field for field in self.free if field.binary and field.ranks["arm"] == UNNAMED}
        found = [{"outcome": x} for x in able if x.binary]
        if self.successes or self.trials or self.rates or len(found) != 1:
            return []
        return found if len(able - {*arms_for(found[0])[:1]}) == 1 else []


def _counts_things(field: Field) -> bool:
    return field.kind == "0/1" and words.is_plural(field.header)


def _guessed_role(field: Field, amounts: bool) -> str | None:
    """Return what a column could be beside the trials, if rewards may be `amounts` or not."""
    if not field.measure or (words.is_amount(field.header) and not amounts):
        return None
    if field.kind == "percent" or words.is_rate(field.header) or not (field.whole or amounts):
        return "rate"
    return "failures" if words.may_be_failures(field.header) else "successes"
