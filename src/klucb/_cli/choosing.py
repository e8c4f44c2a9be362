"""Finding the one fair reading of a table. docs/tables.md states these rules."""

from collections import Counter
from collections.abc import Callable
from typing import NoReturn

from klucb._cli import words
from klucb._cli.advice import MOST_GUESSES, likeliest
from klucb._cli.grid import Grid, Key
from klucb._cli.header import ROLES, Columns, named
from klucb._cli.reading import Reading
from klucb._cli.sources import UnclearError
from klucb._cli.summaries import says_total
from klucb._cli.words import BINARY, NUMERIC


class Chooser:
    """Finds the one fair reading of a table, or raises the one message that says why not."""

    def __init__(self, grid: Grid, columns: Columns) -> None:
        self.grid, self.headers, self.kinds, self.columns = grid, grid.headers, grid.kinds, columns
        self.given: dict[str, int] = {}
        self.faults: list[str] = []
        self.notes: list[str] = []
        for role in ROLES:
            if (name := getattr(columns, role)) is not None:
                self._take(role, name)

    def _take(self, role: str, name: str) -> None:
        places = named(self.headers, name)
        flag = self.columns.reading if role == "successes" else role
        if len(places) == 1 and places[0] in self.given.values():
            raise ValueError(
                f"line {self.grid.line}: --{flag} names a column already in use, {name!r}"
            )
        if len(places) == 1:
            self.given[role] = places[0]
        elif places or role == "group":
            raise ValueError(
                f"line {self.grid.line}: {len(places) or 'no'} columns named {name!r} among "
                f"{self._listed()}, for --{flag}"
            )
        else:
            self.faults.append(f"no column named {name!r}")

    def _listed(self) -> str:
        return ", ".join(repr(header[:100]) for header in self.headers)

    def _free(self, *kinds: str) -> list[int]:
        """Return the columns that no flag has taken: of these kinds, if any are named."""
        free = [i for i in range(len(self.headers)) if i not in self.given.values()]
        return [i for i in free if not kinds or self.kinds[i] in kinds]

    def _surest(self, role: str, places: list[int]) -> list[int]:
        if role in self.given:
            return [self.given[role]]
        ranks = {i: rank for i in places if (rank := words.rank(role, self.headers[i])) is not None}
        return [i for i in ranks if ranks[i] == min(ranks.values())]

    def _counting(self, role: str) -> list[int]:
        """A usual header is enough. One that only has a usual word also needs fitting cells."""
        kinds = (*NUMERIC, "yes/no") if role == "successes" else NUMERIC
        usual = [i for i in self._free() if words.usual_rank(role, self.headers[i]) is not None]
        fitting = {*usual, *self._free(*kinds)} - {*self._free("percent")}
        return self._surest(role, sorted(fitting))

    def _rates(self) -> list[int]:
        percents = self._surest("successes", self._free("percent"))
        return sorted({*self._surest("rate", self._free(*NUMERIC, "percent")), *percents})

    def _outcomes(self, trials: list[int]) -> list[int]:
        """Return the columns of yes and no, if they can be the outcomes whatever their headers."""
        taken = [*self._surest("arm", self._free()), *trials]
        binary = [i for i in self._free(*BINARY) if i not in taken]
        paired = (self._paired(i, trials[0], self._sampled) for i in binary[:MOST_GUESSES])
        return binary if not trials or any(paired) else []

    def _arms(self, others: list[int], repeating: bool) -> list[int]:
        places = [i for i in self._free() if i not in others]
        if repeating:  # a column that differs in every row names the visitors
            size = len(self.grid.sample)
            places = [i for i in places if len({row[i] for row in self.grid.sample}) < size]
        kinds = ("text", *BINARY) if repeating else ("text",)
        labels = [i for i in places if self.kinds[i] in kinds and not words.is_key(self.headers[i])]
        return self._surest("arm", places) or labels

    def choose(self) -> Reading:
        """Return the reading."""
        holds = self.columns.reading
        values, trials = self._counting("successes"), self._counting("trials")
        if holds == "outcome" and "trials" not in self.given:
            trials = []
        if not values and holds == "successes":
            values = self._outcomes(trials)
            if not values and trials and self._rates():
                holds, values = "rate", self._rates()
        binary = values and all(self.kinds[i] in BINARY for i in values)
        if holds == "successes" and binary and not trials:
            holds = "outcome"
        arms = self._arms([*values, *trials], holds == "outcome" and not trials)
        for role, places in (("arm", arms), (holds, values), ("trials", trials)):
            if len(places) > 1:
                shown = " and ".join(repr(self.headers[i]) for i in places)
                self.faults.append(f"{shown} could each be the {role} (--{role})")
            elif not places and (role != "trials" or holds != "outcome"):
                self.faults.append(f"no column of {role.replace('arm', 'arms')} (--{role})")
        if self.faults:
            advice, flags = likeliest(self.grid, self._free(), holds, arms, values, trials)
            faults = f"{'; '.join(self.faults)}; the headers are {self._listed()}"
            raise UnclearError(f"line {self.grid.line}: {faults}{advice}", *flags)
        reading = Reading(holds, arms[0], values[0], [*trials, None][0], self.given.get("group"))
        if self.columns.reading != "successes" or self.kinds[reading.value] not in BINARY:
            return reading
        if reading.trials is None:
            return self._as_visitors(reading)
        return self._as_counts(reading, reading.trials) if holds == "successes" else reading

    def _sampled(self, places: list[int]) -> Counter[Key]:
        return Counter(tuple(row[i] for i in places) for row in self.grid.sample)

    def _paired(self, value: int, count: int, tally: Callable[[list[int]], Counter[Key]]) -> bool:
        """Say whether rows come as counts of outcomes do: alike but for the outcome, once each."""
        others = [
            i
            for i, header in enumerate(self.headers)
            if header and i not in (value, count) and not words.is_rate(header)
        ]
        if not others:
            return False
        rows = tally([value, *others])
        keys = {key[1:] for key in rows if "".join(key).strip()}
        filled = [times for key, times in rows.items() if key[1:] in keys]
        return max(filled, default=0) == 1 and len(keys) < len(filled)

    def _as_visitors(self, reading: Reading) -> Reading:
        """A column of 0 and 1 may be totals, or counted outcomes, beside a header that we miss."""
        counts = self.kinds[reading.value] == "0/1" and words.is_plural(self.headers[reading.value])
        for i in self._free("number")[:MOST_GUESSES]:
            if i != reading.arm and not words.is_key(self.headers[i]):
                if self._paired(reading.value, i, self._sampled):
                    self._stop(
                        f"{self.headers[i]!r} may count each outcome", reading._replace(trials=i)
                    )
                if counts:
                    likely = reading._replace(holds="successes", trials=i)
                    self._stop(f"{self.headers[i]!r} may be the trials", likely)
        return reading

    def _as_counts(self, reading: Reading, trials: int) -> Reading:
        """Tell totals that happen to be 0 or 1 from a row for each arm and outcome."""
        header, long = self.headers[reading.value], reading._replace(holds="outcome")
        plural = words.is_plural(header)
        plain_count = words.usual_rank("trials", self.headers[trials]) == 1  # such as "n"
        if self.kinds[reading.value] == "0/1":
            if plural and not plain_count:
                return reading
            group = reading.arm if reading.group is None else reading.group
            rows = self.grid.tally([reading.arm, reading.value, group])
            ordinary = (key for key in rows if key[0].strip() and not says_total(key))
            if any(words.cell_kind(key[1]) == "number" for key in ordinary):
                return reading
            if len({key[::2] for key in rows}) == len(rows):
                return reading  # no arm has both
        paired = self._paired(reading.value, trials, self.grid.tally)
        doubt = f"{header!r} may be totals, or an outcome that {self.headers[trials]!r} counts"
        if "successes" in self.given and "trials" in self.given:
            if paired:
                self.notes.append(f"{doubt}; for that, give --outcome in place of --successes")
            return reading
        if paired and not plural:
            return long
        logged = words.fold(self.headers[trials]) in ("trial", "impression") or any(
            words.is_id(self.headers[i]) for i in self._free() if i != reading.arm
        )
        totals = plural or not (logged or plain_count)
        if totals and not paired and self.kinds[reading.value] == "0/1":
            return reading
        if paired or plain_count:
            self._stop(doubt, long)
        self._stop(
            f"a row may be one trial, or {self.headers[trials]!r} of them",
            long._replace(trials=None),
        )

    def _stop(self, doubt: str, likely: Reading) -> NoReturn:
        raise UnclearError(f"line {self.grid.line}: {doubt}", *likely.flags(self.headers))
