"""An A/B/n test that any number of servers can serve."""

from __future__ import annotations

import copy
import hashlib
import json
import math
import operator
import threading
from collections.abc import Iterable
from typing import Any, Generic

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.errors import outside, shown
from klucb._arguments.labelled import ByArm
from klucb._arguments.labels import Label, arm_labels, plain_label, unknown_arm
from klucb._arguments.numbers import check_flag, generator_from, probability, real
from klucb._experiment.judge import report_of
from klucb._experiment.observed import check_growth, period_row
from klucb._experiment.periods import ROWS, Periods, running
from klucb._experiment.question import Question
from klucb._experiment.report import Report
from klucb._experiment.shares import Shares, adaptive_shares, bounded, checked_shares
from klucb._experiment.split import Split
from klucb._policies.base import AnyL
from klucb._support.naming import public
from klucb._support.state import State, check_kind, field, header, numbers
from klucb.families import Family, _from_state

# Floors, times the arms. Under the second, shares may get so small as to kill every stake; such a
# test gives less weight to the periods in which a share is under the first.
_USUAL_FLOOR, _LOW_FLOOR = 0.2, 0.01


@public
class SplitTest(Generic[AnyL]):
    """An A/B/n test whose verdict survives peeking and drift. Threads may share one.

    It runs in periods. `split` opens one, `observe` gives it its totals, and `report` says what
    is proved so far. It bets on rewards that are weighted by their chances, as in [1]_, and its
    adaptive shares are close to KL Maillard sampling [2]_.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    control : str or int, optional
        The arm that the others are compared with: by default the first.
    shares : {"equal", "adaptive"} or mapping, default "equal"
        Each arm's chance. Adaptive shares favour the arms that may be the best.
    floor : float, optional
        The least adaptive share: by default 0.2 / K.
    minimize : bool, default False
        Whether lower rewards are better.
    family : Family, optional
        A bounded one: by default Bernoulli, which suits any rewards in [0, 1].
    seed : optional
        Anything that `numpy.random.default_rng` takes. Tests with the same seed and arms give
        each key the same arm, so leave it out except to repeat a test.

    See Also
    --------
    klucb.plan : How many visitors the test will take.
    klucb.plot_test : A picture of it, period by period.
    klucb.Experiment : To earn the most, rather than to learn which arm is better.

    References
    ----------
    .. [1] I. Waudby-Smith, L. Wu, A. Ramdas, N. Karampatziakis and P. Mineiro, "Anytime-Valid
       Off-Policy Inference for Contextual Bandits", ACM/IMS Journal of Data Science 2024.
    .. [2] H. Qin, K.-S. Jun and C. Zhang, "Kullback-Leibler Maillard Sampling for Multi-armed
       Bandits with Bounded Rewards", NeurIPS 2023.

    Examples
    --------
    >>> import klucb
    >>> test = klucb.SplitTest(["old", "new"])
    >>> test.observe(test.split(), {"old": 96, "new": 171}, {"old": 2400, "new": 2350})
    >>> test.report().best
    'new'
    """

    def __init__(
        self,
        arms: int | Iterable[AnyL],
        *,
        control: AnyL | None = None,
        shares: Shares = "equal",
        floor: float | None = None,
        minimize: bool = False,
        family: Family | None = None,
        seed: Any = None,
    ) -> None:
        labels, family = arm_labels(arms), bounded(family)
        control_label = labels[0] if control is None else plain_label("control", control)
        if control_label not in labels:
            raise unknown_arm("control", control_label, labels)
        check_flag("minimize", minimize)
        self._arms, self._family, self._control = labels, family, labels.index(control_label)
        self._minimize, size = bool(minimize), len(labels)
        self._set_shares(shares, floor, rests=False)
        named = generator_from(seed).bytes(16) + json.dumps(labels).encode()
        self._name = hashlib.sha256(named).hexdigest()[:16]
        self._periods = Periods(family, _full_weight(self._floor, size))
        self._lock = threading.Lock()

    def _set_shares(self, shares: Any, floor: float | None, rests: bool) -> None:
        size = len(self._arms)
        if not isinstance(shares, str):
            shares = checked_shares("shares", shares, self._arms, rests).tolist()
        elif shares not in ("equal", "adaptive"):
            raise ValueError(f"shares must be 'equal', 'adaptive' or a mapping, got {shares!r}")
        if shares == "adaptive":
            floor = _USUAL_FLOOR / size if floor is None else real("floor", floor)
            if not 0 <= floor <= 1 / size:
                raise outside("floor", floor, 0, 1 / size)
        elif floor is not None:
            raise ValueError(f"floor is only for shares='adaptive', got floor={floor!r}")
        self._shares: str | list[float] = shares
        self._floor = floor

    @property
    def arms(self) -> tuple[AnyL, ...]:
        """The labels."""
        return self._arms  # type: ignore[return-value]

    def add_arm(self, arm: Label) -> None:
        """Add an arm, which the next split gives 1 / K of the visitors unless it is told otherwise.

        Parameters
        ----------
        arm : str or int
            A new label. The arm is compared with the others only from now on.

        Examples
        --------
        >>> import klucb
        >>> test = klucb.SplitTest(["old"])
        >>> test.add_arm("new")
        >>> test.split().shares
        {'old': 0.5, 'new': 0.5}
        """
        label = plain_label("arm", arm)
        with self._lock:
            if label in self._arms:
                raise ValueError(f"arm must be a new label, got {label!r}")
            size = len(self._arms) + 1
            if self._floor == _USUAL_FLOOR / (size - 1):
                self._floor = _USUAL_FLOOR / size
            elif self._floor is not None and self._floor > 1 / size:
                raise ValueError(f"arm {label!r} leaves no room for the floor, {self._floor!r}")
            if isinstance(self._shares, list):
                self._shares = [*(share * (1 - 1 / size) for share in self._shares), 1 / size]
            self._arms = (*self._arms, label)

    def split(self, shares: Shares | None = None) -> Split[AnyL]:
        """Open the next period, and return its rule for giving arms to visitors.

        Parameters
        ----------
        shares : {"equal", "adaptive"} or mapping, optional
            The shares from now on. A share of 0 rests an arm.

        Returns
        -------
        Split
            Send it to the servers, and keep it for `observe`.

        Examples
        --------
        >>> import klucb
        >>> klucb.SplitTest(["old", "new"], shares={"old": 0.9, "new": 0.1}).split().shares
        {'old': 0.9, 'new': 0.1}
        """
        with self._lock:
            if shares is not None:
                stays = isinstance(shares, str) and shares == self._shares
                self._set_shares(shares, self._floor if stays else None, rests=True)
            period, row = len(self._periods.rows), np.zeros((len(ROWS), len(self._arms)))
            row[0], row[3] = self._next_shares(), math.nan
            self._periods.put(period, row)
            return self._split(period)

    def _split(self, period: int) -> Split[AnyL]:
        shares = self._periods.rows[period][0].tolist()
        return Split(self._name, period, dict(zip(self.arms, shares, strict=False)))

    def _next_shares(self) -> Any:
        size = len(self._arms)
        if self._floor is None:
            return 1 / size if self._shares == "equal" else self._shares
        totals, _ = self._periods.summary(size)
        return adaptive_shares(totals, self._family, self._minimize, self._floor)

    def observe(
        self,
        split: Split[Any],
        sums: ByArm,
        counts: ByArm,
        *,
        squares: ByArm | None = None,
        replace: bool = False,
    ) -> None:
        """Set a period's totals so far, in place of any that it had.

        Totals that fall are refused, since they may be an old retry that came after newer ones.

        Parameters
        ----------
        split : Split
            The period's.
        sums, counts : mapping or array_like
            Each arm's total reward and visitors, of those who first came in that period. An arm
            that both leave out had none.
        squares : mapping or array_like, optional
            Each arm's total of its squared rewards. They bring a verdict much sooner if rewards
            lie between the ends of the range, such as ratings or revenue.
        replace : bool, default False
            Whether this is a correction, whose totals may fall.

        Examples
        --------
        >>> import klucb
        >>> test = klucb.SplitTest(["old", "new"])
        >>> split = test.split()
        >>> test.observe(split, {"new": 1}, {"new": 2})
        >>> test.observe(split, {"new": 1, "old": 0}, {"new": 3, "old": 4})
        >>> test.report().counts
        array([4., 3.])
        """
        if not isinstance(split, Split):
            raise TypeError(f"split must be what split() returned, got {shown(split)}")
        check_flag("replace", replace)
        with self._lock:
            if split.period >= len(self._periods.rows) or split != self._split(split.period):
                raise ValueError(
                    f"split must be one of the {len(self._periods.rows)} that the test "
                    f"{self._name!r} has opened, got {shown(split)}"
                )
            earlier = self._periods.rows[split.period]
            shares = earlier[0]
            # The totals may list the arms that were added since, or not.
            later = operator.length_hint(sums) > shares.size
            arms = self._arms if later else self._arms[: shares.size]
            row = period_row(shares, sums, counts, squares, arms, self._family)
            if not replace:
                check_growth(earlier, row, arms, split.period, self._family)
                if squares is None and (row[1:3] == earlier[1:3]).all():
                    return  # a repeat keeps any squares that the period has
            self._periods.put(split.period, row)

    def report(self, delta: float = 0.05, *, margin: float | None = None) -> Report:
        """Return the verdict, and each arm's mean, and its difference and lift from the control.

        Parameters
        ----------
        delta : float, default 0.05
            The greatest chance of ever naming a wrong arm, however often you look.
        margin : float, optional
            A difference too small to matter, in the rewards' units, for `Report.equivalent`.

        Returns
        -------
        Report
            Its verdict, differences and lifts hold however the means drift. If the counts cast
            doubt on a claim, it is not made, and `withheld` says why.

        Examples
        --------
        >>> import klucb
        >>> test = klucb.SplitTest(["old", "new"], minimize=True)
        >>> test.observe(test.split(), [40, 120], [1000, 1000])
        >>> test.report().best
        'old'
        """
        with self._lock:
            arms, summary = self._arms, self._periods.summary(len(self._arms))
        return report_of(arms, *summary, self._question(len(arms), delta, margin))

    def _question(self, size: int, delta: float, margin: float | None = None) -> Question:
        return Question.of_one(size, self._control, self._family, delta, self._minimize, margin)

    def history(self, delta: float = 0.05) -> list[Report]:
        """Return a report for the end of each period, from the totals as they are now.

        Parameters
        ----------
        delta : float, default 0.05
            As for `report`. It covers all of them at once.

        Returns
        -------
        list of Report
            Each has the arms that there were in its period.

        Examples
        --------
        >>> import klucb
        >>> test = klucb.SplitTest(["old", "new"])
        >>> for _ in range(3):
        ...     test.observe(test.split(), [40, 70], [1000, 1000])
        >>> [report.best for report in test.history()]
        [None, 'new', 'new']
        """
        probability("delta", delta)  # even if there is no period
        with self._lock:
            arms, rows = self._arms, list(self._periods.rows)
        return [
            report_of(arms[: row.shape[1]], *summary, self._question(row.shape[1], delta))
            for row, summary in zip(
                rows, running(rows, self._family, self._periods.least), strict=True
            )
        ]

    def __getstate__(self) -> State:
        with self._lock:
            settings: State = {"shares": self._shares, "floor": self._floor}
            arms, rows = list(self._arms), [_saved(row) for row in self._periods.rows]
        settings |= {"minimize": self._minimize, "family": self._family._state()}
        settings |= {"control": arms[self._control]} if self._control else {}
        state: State = {"arms": arms, "settings": copy.deepcopy(settings), "test": self._name}
        if self._periods.least != _full_weight(settings["floor"], len(arms)):
            state["full_weight"] = self._periods.least
        return header("SplitTest") | state | {"periods": rows}

    def __setstate__(self, state: State) -> None:
        check_kind(state, "SplitTest")
        settings = field(state, "settings", dict)
        shares = field(settings, "shares", str, list)
        SplitTest.__init__(
            self,
            field(state, "arms", list),
            control=settings.get("control"),
            shares="adaptive" if shares == "adaptive" else "equal",
            floor=field(settings, "floor", float, int, type(None)),
            minimize=field(settings, "minimize", bool),
            family=_from_state(field(settings, "family", dict)),
        )
        self._set_shares(shares, self._floor, rests=True)
        if "full_weight" in state:
            least = self._periods.least = float(field(state, "full_weight", float, int))
            if not 0 <= least <= _USUAL_FLOOR:
                raise outside("full_weight", least, 0, _USUAL_FLOOR)
        self._name, size = field(state, "test", str), self._control + 1
        for period, saved in enumerate(field(state, "periods", list)):
            size = min(max(size, len(field(saved, "shares", list))), len(self._arms))
            self._periods.put(period, _loaded(saved, self._arms[:size], self._family))

    def __repr__(self) -> str:
        periods = len(self._periods.rows)
        arguments = f"{shown(list(self._arms))}, shares={shown(self._shares)}"
        return f"<SplitTest({arguments}) of {periods} periods>"


def _full_weight(floor: Any, size: int) -> float:
    """Return the least share at which a period counts in full."""
    return _USUAL_FLOOR / size if floor is not None and floor * size < _LOW_FLOOR else 0.0


def _saved(row: Floats) -> State:
    known = len(ROWS) - int(np.isnan(row[3]).any())
    return dict(zip(ROWS[:known], row.tolist(), strict=False))


def _loaded(saved: State, arms: tuple[Label, ...], family: Family) -> Floats:
    shares, sums, counts = (numbers(saved, x, len(arms), -math.inf, math.inf) for x in ROWS[:3])
    squares = numbers(saved, "squares", len(arms), 0, math.inf) if "squares" in saved else None
    shares = checked_shares("shares", shares, arms, rests=True)
    return period_row(shares, sums, counts, squares, arms, family)
