"""Where a test stands, as an object, a table and a sentence."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._arguments.labels import Label
from klucb._experiment.periods import Places
from klucb._support.extras import require
from klucb._support.naming import public
from klucb._support.text import cell, text_table

Ints = NDArray[np.int64]
DIFFERENCES = ("difference", "difference_lower", "difference_upper")
LIFTS = ("lift", "lift_lower", "lift_upper")
CLAIMS = ("better", "beaten", "equivalent")
_MOST_NAMED = 10


def confidence(delta: float) -> str:
    """Return a chance of error as people say it."""
    return f"{100 * (1 - delta):.10g}% confidence"


def comparisons(control: Label, claims: Mapping[str, Any], margin: float | None) -> list[str]:
    """Return sentences that name the control, and what `CLAIMS` add to the verdict, `best`."""
    base, best = cell(control), claims["best"]
    sentences = [f"Differences are from the baseline, {base}."]
    implied = {"better": [best], "beaten": claims["beaten"]} if best is not None else {}
    words = f"Better than {base}", "Beaten", f"Within {cell(margin)} of {base}"
    for claim, name in zip(words, CLAIMS, strict=True):
        if (arms := claims[name]) and arms != implied.get(name):
            more = f" and {len(arms) - _MOST_NAMED} more" if len(arms) > _MOST_NAMED else ""
            sentences.append(f"{claim}: {', '.join(map(cell, arms[:_MOST_NAMED]))}{more}.")
    return sentences


def verdict(best: Label | None, delta: float, withheld: str | None) -> str:
    """Return a sentence that names the best arm, or says why there is none."""
    if best is not None:
        return f"{cell(best)} is the best at {confidence(delta)}."
    if withheld:
        return f"No verdict: {withheld}."
    return f"No arm is the best yet at {confidence(delta)}."


def loose_differences(own: Sequence[Floats], controls: Places) -> tuple[Floats, Floats, Floats]:
    """Return each arm's mean less its control's, bounded by their `own` means' intervals."""
    means, lower, upper = own
    return means - means[controls], lower - upper[controls], upper - lower[controls]


def against_controls(
    gaps: Sequence[Floats], bases: Sequence[Floats], controls: Places
) -> dict[str, Floats]:
    """Return `DIFFERENCES` and `LIFTS` by name. A control's own are 0, if it has a mean."""
    own, found = controls == np.arange(controls.size), {}
    for names, (value, *ends) in ((DIFFERENCES, gaps), (LIFTS, _lifts(gaps, bases))):
        found[names[0]] = np.where(own, gaps[0] * 0, value)
        found |= zip(names[1:], (np.where(own, 0, end) for end in ends), strict=True)
    return found


def _lifts(gaps: Sequence[Floats], bases: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
    """Divide an estimate and its bounds by another's size. A base of either sign bounds nothing."""
    (gap, *ends), (base, least, most) = gaps, bases
    with np.errstate(all="ignore"):
        ratios = [end / size for size in np.abs([least, most]) for end in ends]
        lower, upper, lift = np.fmin.reduce(ratios), np.fmax.reduce(ratios), gap / np.abs(base)
    unbounded = ((least < 0) & (most > 0)) | np.isnan(lower)
    return lift, np.where(unbounded, -np.inf, lower), np.where(unbounded, np.inf, upper)


@public
@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Report:
    """Where a test stands. The parameters are its attributes, and arrays follow `arms`.

    Parameters
    ----------
    arms : tuple of str or int
        The labels.
    counts, pending : ndarray
        The pulls with a reward, and those that await one.
    means, lower, upper : ndarray
        Each arm's observed mean, and bounds on the true one. They are for the arm's own visitors,
        who may have come at other times than the control's, so compare arms by `difference`.
    best : str or int or None
        The best arm, or None until one is clear.
    delta : float
        The greatest chance of ever being wrong.
    difference, difference_lower, difference_upper : ndarray
        Each arm's mean less the control's, and bounds on that.
    mismatch : str or None
        Why the verdict is withheld, if the counts do not fit a split's shares.
    control : str or int
        The arm that the others are compared with: by default the first.
    lift, lift_lower, lift_upper : ndarray
        Each difference over the size of the control's mean, and bounds on that.
    better, beaten, equivalent : list
        The arms that are proved better than the control; worse than some other arm, and so safe
        to drop; and within `margin` of the control.
    margin : float or None
        The difference that does not matter, in the rewards' units.
    withheld : str or None
        Why a claim is not made that the totals alone would suggest: a `mismatch`, uneven counts,
        drift, pending pulls, or a policy that forgets.
    advice : str or None
        What would give a verdict, if the test as it stands may never give one.

    See Also
    --------
    klucb.SplitTest.report : Makes one for a split test.
    klucb.Experiment.report : Makes one for a policy.

    Examples
    --------
    >>> import klucb
    >>> test = klucb.SplitTest(["old", "new"])
    >>> test.observe(test.split(), [40, 120], [1000, 1000])
    >>> test.report().difference
    array([0.  , 0.08])
    """

    arms: tuple[Label, ...]
    counts: Floats
    pending: Ints
    means: Floats
    lower: Floats
    upper: Floats
    best: Label | None
    delta: float
    difference: Floats
    difference_lower: Floats
    difference_upper: Floats
    mismatch: str | None
    control: Label
    lift: Floats
    lift_lower: Floats
    lift_upper: Floats
    better: list[Label]
    beaten: list[Label]
    equivalent: list[Label]
    margin: float | None
    withheld: str | None
    advice: str | None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Open a pickle. An old one has only the first fields, from which the rest follow."""
        vars(self).update(dict.fromkeys(self.__dataclass_fields__) | state)
        control = self.arms[0] if self.control is None else self.control
        beaten = [] if self.best is None else [arm for arm in self.arms if arm != self.best]
        usual: dict[str, Any] = {"control": control, "beaten": beaten, "equivalent": []}
        usual |= {"better": [self.best] if control in beaten else [], "withheld": self.mismatch}
        if self.difference is None or self.lift is None:
            own = [np.asarray(x) for x in (self.means, self.lower, self.upper)]
            controls = np.full(len(self.arms), list(self.arms).index(control))
            given = [np.asarray(getattr(self, name), float) for name in DIFFERENCES]
            gaps = loose_differences(own, controls) if self.difference is None else given
            usual |= against_controls(gaps, [x[controls] for x in own], controls)
        vars(self).update({name: x for name, x in usual.items() if getattr(self, name) is None})

    def _columns(self) -> dict[str, list[Any]]:
        fields = {"count": "counts", "pending": "pending", "mean": "means"}
        fields |= {name: name for name in ("lower", "upper", *DIFFERENCES, *LIFTS)}
        return {key: np.asarray(getattr(self, name)).tolist() for key, name in fields.items()}

    def __repr__(self) -> str:
        columns = self._columns()
        table = text_table(("arm", *columns), [list(map(str, self.arms)), *columns.values()])
        said = comparisons(self.control, vars(self), self.margin)
        lines = [" ".join(said)] if len(said) > 1 or self.control != self.arms[0] else []
        lines.append(verdict(self.best, self.delta, self.withheld))
        return "\n".join([table, *lines, self.advice] if self.advice else [table, *lines])

    def to_dataframe(self) -> Any:
        """Return the table, with columns that mark the best arm and each claim. Needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each arm.

        Examples
        --------
        >>> import klucb
        >>> test = klucb.SplitTest(["old", "new"])
        >>> test.observe(test.split(), [40, 120], [1000, 1000])
        >>> test.report().to_dataframe()["best"].tolist()
        [False, True]
        """
        named: dict[str, set[Any]] = {"best": {self.best}, "control": {self.control}}
        named |= {name: set(getattr(self, name)) for name in CLAIMS}
        marks = {name: [arm in arms for arm in self.arms] for name, arms in named.items()}
        columns = {"arm": self.arms} | self._columns()
        later = {name: columns.pop(name) for name in LIFTS}  # a column keeps its place
        columns |= {"best": marks["best"]} | later | marks
        return require("pandas", "pandas").DataFrame(columns)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain data.

        Returns
        -------
        dict
            Fit for strict JSON: what is missing or infinite is None.

        Examples
        --------
        >>> import klucb
        >>> test = klucb.SplitTest(["old", "new"])
        >>> test.observe(test.split(), [40, 120], [1000, 1000])
        >>> test.report().to_dict()["means"]
        [0.04, 0.12]
        """
        plain = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        for name, value in plain.items():
            if isinstance(value, np.ndarray):
                plain[name] = [x if math.isfinite(x) else None for x in value.tolist()]
        return plain | {name: list(plain[name]) for name in ("arms", *CLAIMS)}
